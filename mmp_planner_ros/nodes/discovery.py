"""Keeping a replay, a simulation or a test away from the robots on the network."""

import os
import time

import rclpy
from rclpy.signals import SignalHandlerOptions

from ..errors import MmpError

DISCOVERY = 2.0  # seconds in which DDS finds the other processes of this machine


def keep_discovery_local() -> None:
    """Make ROS, in this process and in those that it starts, talk on loopback only."""
    for name in "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY":
        os.environ.pop(name, None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


def require_no_robot(namespace: str = "") -> None:
    """Refuse if a base is running within reach: it would get recorded transforms, or simulated commands."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("robot_check", namespace=namespace, context=context)
    try:
        time.sleep(DISCOVERY)
        odom, cmd_vel = map(node.resolve_topic_name, ("odom", "cmd_vel"))
        if node.count_publishers(odom) or node.count_subscribers(cmd_vel):
            raise MmpError(
                f"a robot seems to be running here, since a node publishes {odom} or listens to {cmd_vel}; "
                "stop it, or set another ROS_DOMAIN_ID"
            )
    finally:
        node.destroy_node()
        context.shutdown()
