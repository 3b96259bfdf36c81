# Plan on the learned cost. Merge these lines into your Nav2 parameter file; the costmaps stay as they are.
# GridBased is the stock name of the planner. If your `planner_plugins` has another, use that.
planner_server:
  ros__parameters:
    GridBased:
      plugin: "mmp_planner_ros::MmpPlanner"
