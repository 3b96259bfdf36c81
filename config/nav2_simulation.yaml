# What simulate.launch.py changes so that a slow computer keeps up. A robot needs none of it.

# The simulator traces its laser in Python, and Nav2's costmaps use only the first 3 m.
loopback_simulator:
  ros__parameters:
    scan_range_max: 3.0
    scan_angle_increment: 0.1

# By default a goal is aborted if a server takes 20 ms to acknowledge a request.
bt_navigator:
  ros__parameters:
    default_server_timeout: 10000

# By default a drive is aborted if a transform is 0.1 s late.
controller_server:
  ros__parameters:
    costmap_update_timeout: 2.0
    FollowPath:
      transform_tolerance: 2.0
      visualize: false
local_costmap:
  local_costmap:
    ros__parameters:
      transform_tolerance: 2.0
global_costmap:
  global_costmap:
    ros__parameters:
      transform_tolerance: 2.0
collision_monitor:
  ros__parameters:
    transform_tolerance: 2.0
