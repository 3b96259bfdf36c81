# Keep your planner, and add the learned cost to its costmap.
# 1. Merge these lines into your Nav2 parameter file.
# 2. Add "learned_layer" to the end of your global costmap's `plugins`, after inflation:
#        plugins: ["static_layer", "obstacle_layer", "inflation_layer", "learned_layer"]
#    This file sets no list, because a list would replace yours and remove your obstacle layers.
global_costmap:
  global_costmap:
    ros__parameters:
      learned_layer:
        plugin: "mmp_planner_ros::LearnedLayer"

# With their defaults, Smac's planners cut across expensive ground. Other planners ignore these.
planner_server:
  ros__parameters:
    GridBased:
      cost_travel_multiplier: 8.0  # Smac 2D
      cost_penalty: 8.0  # Smac Hybrid
      analytic_expansion_max_cost: 100.0  # Smac Hybrid, over the last 3 m
