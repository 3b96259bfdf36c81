"""What the three launch files share: their arguments, and the processes that they start."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from ament_index_python import get_package_share_path
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import Action, LaunchContext, LaunchDescription

from ..errors import MmpError

PACKAGE = "mmp_planner_ros"
TF_IN_NAMESPACE = [("/tf", "tf"), ("/tf_static", "tf_static")]


class Launch:
    """One run of a launch file, with the arguments that it was given."""

    def __init__(self, context: LaunchContext) -> None:
        self._context = context

    def text(self, argument: str) -> str:
        return LaunchConfiguration(argument).perform(self._context)

    def flag(self, argument: str) -> bool:
        return IfCondition(LaunchConfiguration(argument)).evaluate(self._context)

    def path(self, argument: str, *, must_exist: bool = True) -> str:
        """An absolute path, or "" if none was given. launch itself only warns of a missing file."""
        if not self.text(argument):
            return ""
        path = Path(self.text(argument)).expanduser().absolute()
        if must_exist and not path.exists():
            raise MmpError(f"{argument}:={path} does not exist")
        return str(path)

    def node(self, executable: str, **settings: str | bool) -> Node:
        """One of our nodes. Settings override `params_file`, except for empty ones."""
        given = {"use_sim_time": self.flag("use_sim_time"), **settings}
        # Stating the type keeps launch from reading a file name as YAML.
        values = {key: ParameterValue(v, value_type=type(v)) for key, v in given.items() if v != ""}
        files = [self.path("params_file")] if self.text("params_file") else []
        return Node(
            package=PACKAGE,
            executable=executable,
            namespace=self.text("namespace"),
            parameters=[*files, values],
            output="screen",
        )

    def rviz(self) -> Node:
        view = get_package_share_path(PACKAGE) / "config" / "mmp.rviz"
        return Node(
            package="rviz2",
            executable="rviz2",
            namespace=self.text("namespace"),
            arguments=["--display-config", str(view), "--fixed-frame", self.text("frame")],
            parameters=[{"use_sim_time": self.flag("use_sim_time")}],
            remappings=TF_IN_NAMESPACE,
        )


def describe(
    processes: Callable[[Launch], list[Action]], *own: DeclareLaunchArgument, model: str, replay: bool = False
) -> LaunchDescription:
    """A launch file with the common arguments and its `own`. `model` says what that argument means there."""

    def start(context: LaunchContext) -> list[Action]:
        launch = Launch(context)
        return processes(launch) + ([launch.rviz()] if launch.flag("rviz") else [])

    common = [
        argument("model", "", model),
        argument("params_file", "", "A parameter file for the nodes, such as a copy of config/nodes.yaml"),
        argument("namespace", "", "The robot's namespace, which covers TF too"),
        argument("use_sim_time", str(replay).lower(), "Whether time comes from /clock"),
        argument("rviz", "false", "Whether to open RViz"),
        argument("frame", "map", "RViz's fixed frame"),
    ]
    return LaunchDescription([*own, *common, OpaqueFunction(function=start)])


def argument(name: str, default: str | None, meaning: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=meaning)
