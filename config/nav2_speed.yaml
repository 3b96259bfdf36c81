# Drive at the learned speed, with Nav2's stock SpeedFilter. See docs/driving-speed.md.
# 1. Merge these lines into your Nav2 parameter file.
# 2. Add "learned_speed" to your local costmap's `filters`. It updates more often than the global one.
# 3. Take any SpeedFilter of your own out of `filters`, but keep its two servers running. The costmap node
#    includes your mask in its own, whereas two filters would overwrite each other's limits.
local_costmap:
  local_costmap:
    ros__parameters:
      learned_speed:
        plugin: "nav2_costmap_2d::SpeedFilter"
        filter_info_topic: "/mmp/speed_filter_info"  # in a namespace, /<namespace>/mmp/speed_filter_info
        speed_limit_topic: "/speed_limit"  # in a namespace, /<namespace>/speed_limit
