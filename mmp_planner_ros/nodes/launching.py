"""What the launch files share: their arguments, and the processes that they start."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

from ament_index_python import get_package_share_path
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription

from ..errors import MmpError

PACKAGE = "mmp_planner_ros"
TF_IN_NAMESPACE = [("/tf", "tf"), ("/tf_static", "tf_static")]
RESPAWN_DELAY = 1.0  # seconds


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

    def files(self, *arguments: str) -> dict[str, str]:
        """The paths of those arguments that were given."""
        return {argument: self.path(argument) for argument in arguments if self.text(argument)}

    def node(self, executable: str, **settings: str | bool) -> Node:
        """One of our nodes, restarted whenever it dies. `settings` override `params_file`.

        If it refuses to start the first time, the launch fails. Later failures end nothing else, since
        Nav2 may share the launch and be driving.
        """
        exits: list[int] = []

        def on_exit(ended: ProcessExited, context: LaunchContext) -> None:
            exits.append(ended.returncode)
            if exits == [1] and not context.is_shutdown:
                raise MmpError(f"the {executable} node could not start; its reason is above")

        return Node(
            package=PACKAGE,
            executable=executable,
            namespace=self.text("namespace"),
            parameters=[*self.files("params_file").values()],
            arguments=["--overrides", json.dumps(self._clock() | settings)],
            output="screen",
            respawn=True,
            respawn_delay=RESPAWN_DELAY,
            on_exit=on_exit,
        )

    def rviz(self) -> Node:
        view = get_package_share_path(PACKAGE) / "config" / "mmp.rviz"
        return Node(
            package="rviz2",
            executable="rviz2",
            namespace=self.text("namespace"),
            arguments=["--display-config", str(view), "--fixed-frame", self.text("frame")],
            parameters=[self._clock()],
            remappings=TF_IN_NAMESPACE,
        )

    def _clock(self) -> dict[str, str | bool]:
        return {"use_sim_time": self.flag("use_sim_time")} if self.text("use_sim_time") else {}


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
        argument("use_sim_time", "true" if replay else "", "Whether time comes from /clock"),
        argument("rviz", "false", "Whether to open RViz"),
        argument("frame", "map", "RViz's fixed frame"),
    ]
    return LaunchDescription([*own, *common, OpaqueFunction(function=start)])


def argument(name: str, default: str | None, meaning: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=meaning)
