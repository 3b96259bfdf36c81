"""What the teacher did: routes, cut from drives, each with the terrain round it."""
