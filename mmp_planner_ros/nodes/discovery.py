"""Keeping a replay, a simulation or a test away from the robots on the network."""

import os
import time
from collections.abc import Iterator

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ..errors import MmpError

# Seconds. DDS repeats lost announcements every 3 s, and a whole Nav2 stack takes several rounds to appear.
QUIET = 3.5
LONGEST_DISCOVERY = 20.0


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
        odom, cmd_vel = map(node.resolve_topic_name, ("odom", "cmd_vel"))
        for _ in _while_discovering(node):
            if node.count_publishers(odom) or node.count_subscribers(cmd_vel):
                raise MmpError(
                    f"a robot seems to be running here, since a node publishes {odom} or listens to "
                    f"{cmd_vel}; stop it, or set another ROS_DOMAIN_ID"
                )
    finally:
        node.destroy_node()
        context.shutdown()


def _while_discovering(node: Node) -> Iterator[None]:
    """Yield ten times a second, until no new node or topic has appeared for `QUIET` seconds."""
    started = changed = time.monotonic()
    known: set[str] = set()
    while (now := time.monotonic()) < min(changed + QUIET, started + LONGEST_DISCOVERY):
        time.sleep(0.1)
        names = {*node.get_node_names(), *(topic for topic, _ in node.get_topic_names_and_types())}
        if names - known:
            known, changed = known | names, now
        yield
