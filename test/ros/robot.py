"""What the tests of the nodes share: a small world, and a robot's messages."""

import importlib

import numpy as np
from rclpy.serialization import deserialize_message

from mmp_planner_ros.bags.bag import typestore
from mmp_planner_ros.demo.recording import Messages
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids import Grid, Pose

WORLD = planted_world(5, (48, 64), origin=Pose(-3.0, 2.0), layers=4)
ROUTES = WORLD.routes(8)
FLOOR = Grid(WORLD.grid.geometry, {"occupancy": np.zeros((48, 64))})
MAKE = Messages()


def live(message):
    """A generated recording's message as rclpy's."""
    package, _, name = message.__msgtype__.split("/")
    kind = getattr(importlib.import_module(f"{package}.msg"), name)
    return deserialize_message(bytes(typestore().serialize_cdr(message, message.__msgtype__)), kind)


def says(session, node, words):
    """Wait until a node's diagnostic holds `words`."""
    return session.status(node, lambda status: words in status.message)


def points(path):
    return np.array([(each.pose.position.x, each.pose.position.y) for each in path.poses])
