"""Teach on a robot: the trainer learns from driving, and the costmap node serves each new model at once."""

from launch import Action, LaunchDescription
from mmp_planner_ros.nodes.launching import Launch, describe


def processes(launch: Launch) -> list[Action]:
    return [launch.node("trainer", **launch.files("model")), launch.node("costmap")]


def generate_launch_description() -> LaunchDescription:
    return describe(processes, model="A model file to start from, if nothing has been taught yet")
