# A parameter file to start from. The nodes need none: docs/nodes.md lists every parameter with its default.

/**:
  ros__parameters:
    grid_topics: [map, elevation_map]

/**/trainer:
  ros__parameters:
    teach_button: 3  # a button that nothing else uses
