# Plan on the learned cost. Merge these lines into your Nav2 parameter file; the costmaps stay as they are.
planner_server:
  ros__parameters:
    planner_plugins: ["GridBased"]
    GridBased:
      plugin: "mmp_planner_ros::MmpPlanner"
