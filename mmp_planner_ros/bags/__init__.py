"""Recordings of ROS 1 and ROS 2, read with no ROS."""
