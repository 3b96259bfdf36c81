"""The trainer and costmap nodes. `learner` and `server` hold their logic, and need no ROS."""
