"""Maximum Margin Planning: the loss-augmented plan, and the learners that are built on it."""
