"""Keeping a replay, a simulation or a test away from the robots on the network."""

import os


def keep_discovery_local() -> None:
    """Make ROS, in this process and in those that it starts, talk on loopback only."""
    for name in "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY":
        os.environ.pop(name, None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
