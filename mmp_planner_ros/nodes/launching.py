"""What the launch files share: their arguments, and the processes that they start."""

from __future__ import annotations

import atexit
import json
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from ament_index_python import get_package_share_path
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription

from ..errors import MmpError
from .discovery import keep_discovery_local, require_no_robot

PACKAGE = "mmp_planner_ros"
CONFIG = get_package_share_path(PACKAGE) / "config"
TF_IN_NAMESPACE = [("/tf", "tf"), ("/tf_static", "tf_static")]
RESPAWN_DELAY = 1.0  # seconds


def argument(name: str, default: str | None, meaning: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=meaning)


COMMON = {
    each.name: each
    for each in (
        argument("model", "", "The model file to deploy, or to start from if nothing has been taught yet"),
        argument("params_file", "", "A parameter file for the nodes, such as a copy of config/nodes.yaml"),
        argument("namespace", "", "The robot's namespace, which covers TF too"),
        argument("use_sim_time", "", "Whether time comes from /clock"),
        argument("rviz", "false", "Whether to open RViz"),
        argument("frame", "map", "RViz's fixed frame"),
    )
}
STORE = argument("store", "", "The folder that keeps what is learned; by default a new temporary one")


class Launch:
    """One run of a launch file, with the arguments that it was given."""

    def __init__(self, context: LaunchContext, declared: set[str], use_sim_time: bool | None) -> None:
        self._context, self._declared = context, declared
        if self.text("use_sim_time"):
            use_sim_time = self.flag("use_sim_time")
        self._clock = {} if use_sim_time is None else {"use_sim_time": use_sim_time}

    def text(self, argument: str) -> str:
        return LaunchConfiguration(argument).perform(self._context) if argument in self._declared else ""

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

    def write(self, name: str, tree: dict[str, Any]) -> str:
        """The path of a temporary YAML file."""
        path = Path(self._scratch, name)
        path.write_text(yaml.safe_dump(tree, sort_keys=False))
        return str(path)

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
            arguments=["--overrides", json.dumps({**self._clock, **settings})],
            output="screen",
            respawn=True,
            respawn_delay=RESPAWN_DELAY,
            on_exit=on_exit,
        )

    def practice(self, name: str) -> list[Action]:
        """Both nodes in teach mode, apart from any robot, and from its store unless the argument names it."""
        keep_discovery_local()
        require_no_robot(self.text("namespace"))
        model = self.path("model")
        store = self.path("store", must_exist=False) or tempfile.mkdtemp(prefix=f"mmp_{name}_")
        return [
            LogInfo(msg=f"What this {name} teaches is kept in {store}"),
            self.node("trainer", model=model, store=store, teach=True, autostart=True),
            self.node("costmap", model="", autostart=True),
        ]

    def rviz(
        self, displays: Sequence[dict[str, Any]] = (), tools: Sequence[dict[str, Any]] = ()
    ) -> list[Action]:
        """RViz, if it was asked for, with the shipped view and any further displays and tools."""
        if not self.flag("rviz"):
            return []
        view = read_yaml(CONFIG / "mmp.rviz")
        manager = view["Visualization Manager"]
        manager["Displays"] += displays
        manager["Tools"] += tools
        # Given --fixed-frame instead, RViz's Map displays go on waiting for the file's frame.
        manager["Global Options"]["Fixed Frame"] = self.text("frame")
        rviz = Node(
            package="rviz2",
            executable="rviz2",
            namespace=self.text("namespace"),
            arguments=["--display-config", self.write("mmp.rviz", view)],
            parameters=[self._clock] if self._clock else [],
            remappings=TF_IN_NAMESPACE,
        )
        return [rviz]

    @cached_property
    def _scratch(self) -> str:
        folder = tempfile.mkdtemp(prefix="mmp_launch_")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return folder


def describe(
    processes: Callable[[Launch], list[Action]],
    *arguments: DeclareLaunchArgument,
    use_sim_time: bool | None = None,
) -> LaunchDescription:
    """A launch file. `use_sim_time` holds unless the argument of that name is given."""

    def start(context: LaunchContext) -> list[Action]:
        return processes(Launch(context, {each.name for each in arguments}, use_sim_time))

    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def read_yaml(path: Path) -> dict[str, Any]:
    return yaml.safe_load(path.read_text())


def merged(tree: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Parameters with `changes` laid over them, key by key."""
    return tree | {
        key: merged(tree.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }
