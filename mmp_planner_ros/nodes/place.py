"""Puts a simulated robot in the middle of the widest free space of `map`, and ends."""

from __future__ import annotations

from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.duration import Duration
from rclpy.signals import SignalHandlerOptions
from tf2_msgs.msg import TFMessage

from ..codecs.grids import decode_grid
from ..features.filters import distance_to
from ..grids import OCCUPANCY
from .managed import LATCHED
from .signals import catch_signals

# Nav2's simulator looks for its laser's frame only until it is placed, once for each message on `tf`.
WARM_UP = 20


def roomiest_pose(message: Any) -> PoseWithCovarianceStamped:
    grid, _ = decode_grid(message)
    room = distance_to(np.pad(grid.layers[OCCUPANCY] != 0, 1, constant_values=True), 1.0)[1:-1, 1:-1]
    pose = PoseWithCovarianceStamped(header=message.header)
    position = pose.pose.pose.position
    position.x, position.y = grid.geometry.centres(np.array([room.argmax()]))[0].tolist()
    return pose


def main() -> int:
    signals = catch_signals()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("place")
    maps: list[Any] = []
    transforms: list[Any] = []
    node.create_subscription(OccupancyGrid, "map", maps.append, LATCHED)
    node.create_subscription(TFMessage, "tf", transforms.append, 1)
    publisher = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
    while not signals and not (maps and len(transforms) >= WARM_UP and publisher.get_subscription_count()):
        rclpy.spin_once(node, timeout_sec=0.2)
    if not signals:
        publisher.publish(roomiest_pose(maps[0]))
        publisher.wait_for_all_acked(Duration(seconds=30))
    rclpy.shutdown()
    return 0
