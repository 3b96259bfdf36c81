"""Deploy a saved model: the costmap node alone, so nothing more is learned."""

from launch import Action, LaunchDescription
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.nodes.launching import COMMON, Launch, describe


def processes(launch: Launch) -> list[Action]:
    if not (launch.text("model") or launch.text("params_file")):
        raise MmpError("there is no model to deploy: give model:=FILE, or a params_file that names one")
    return [launch.node("costmap", **launch.files("model")), *launch.rviz()]


def generate_launch_description() -> LaunchDescription:
    return describe(processes, *COMMON.values())
