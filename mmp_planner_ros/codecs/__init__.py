"""ROS messages to and from the core's types, alike for live topics and bags."""
