# Keep your planner and let it feel the learned cost. Merge these lines into your Nav2 parameter file.
# For a controller such as MPPI, give local_costmap the same layer.
global_costmap:
  global_costmap:
    ros__parameters:
      # Your own layers, then this one last, after inflation.
      plugins: ["static_layer", "obstacle_layer", "inflation_layer", "learned_layer"]
      learned_layer:
        plugin: "mmp_planner_ros::LearnedLayer"

# By default Smac 2D goes at most twice as far to avoid any ground. This lets it go about seven times as far.
planner_server:
  ros__parameters:
    GridBased:
      plugin: "nav2_smac_planner::SmacPlanner2D"
      cost_travel_multiplier: 8.0
