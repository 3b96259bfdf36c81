"""Teach on a robot: the trainer learns from driving, and the costmap node serves each new model at once."""

from launch import Action, LaunchDescription
from mmp_planner_ros.nodes.launching import COMMON, Launch, describe


def processes(launch: Launch) -> list[Action]:
    return [launch.node("trainer", **launch.files("model")), launch.node("costmap"), *launch.rviz()]


def generate_launch_description() -> LaunchDescription:
    return describe(processes, *COMMON.values())
