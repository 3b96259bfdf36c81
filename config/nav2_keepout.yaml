# Use the learned grid in stock Nav2, with no plugin of ours.
# 1. Merge these lines into your Nav2 parameter file.
# 2. Add "learned_filter" to your global costmap's `filters`, and keep those that are there:
#        filters: ["keepout_filter", "learned_filter"]
#    This file sets no list, because a list would replace yours and remove your keep-out zones.
# The costmap node publishes both the mask and its filter info, so no map server is needed for them.
global_costmap:
  global_costmap:
    ros__parameters:
      learned_filter:
        plugin: "nav2_costmap_2d::KeepoutFilter"
        filter_info_topic: "/mmp/filter_info"  # in a namespace, /<namespace>/mmp/filter_info
