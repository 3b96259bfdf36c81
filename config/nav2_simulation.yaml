# What simulate.launch.py changes so that a slow computer keeps up. A robot needs none of it.

# The simulator is Python, and slows the robot when it falls behind. Nav2's costmaps use only the first 3 m of a scan.
loopback_simulator:
  ros__parameters:
    update_duration: 0.05
    scan_publish_dur: 0.2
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
      # A wait that begins before /clock has come sees the time leap from 0 to today's date.
      initial_transform_timeout: 4.0e+9
      transform_tolerance: 2.0
global_costmap:
  global_costmap:
    ros__parameters:
      initial_transform_timeout: 4.0e+9
      transform_tolerance: 2.0
collision_monitor:
  ros__parameters:
    transform_tolerance: 2.0
