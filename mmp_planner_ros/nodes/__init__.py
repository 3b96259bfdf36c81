"""The trainer and costmap nodes. `history`, `learner` and `server` hold their logic, and need no ROS."""
