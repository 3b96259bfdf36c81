# Use the learned grid in stock Nav2, with no plugin of ours. Merge these lines into your Nav2 parameter file.
# The costmap node publishes both the mask and its filter info, so no map server is needed for them.
global_costmap:
  global_costmap:
    ros__parameters:
      filters: ["learned_filter"]
      learned_filter:
        plugin: "nav2_costmap_2d::KeepoutFilter"
        filter_info_topic: "/mmp/filter_info"  # in a namespace, /<namespace>/mmp/filter_info
