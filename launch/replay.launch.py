"""Replay a bag into both nodes, in teach mode, to watch a recorded drive being learned."""

import tempfile

from launch.actions import LogInfo
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.nodes.discovery import keep_discovery_local
from mmp_planner_ros.nodes.launching import PACKAGE, Launch, argument, describe


def after_playing(ended: ProcessExited, context: LaunchContext) -> None:
    """After a good bag the nodes stay, so that the result can be looked at and saved."""
    if ended.returncode and not context.is_shutdown:
        raise MmpError("the bag cannot be played")


def processes(launch: Launch) -> list[Action]:
    bag, model = launch.path("bag"), launch.path("model")
    # Never the robot's own store, unless it is asked for here.
    store = launch.path("store", must_exist=False) or tempfile.mkdtemp(prefix="mmp_replay_")
    keep_discovery_local()  # recorded transforms and a half-taught costmap must not reach a robot
    return [
        LogInfo(msg=f"What this replay teaches is kept in {store}"),
        launch.node("trainer", model=model, store=store, teach=True, autostart=True),
        launch.node("costmap", model="", autostart=True),
        Node(
            package=PACKAGE,
            executable="play",
            namespace=launch.text("namespace"),
            arguments=[bag, "--rate", launch.text("rate")],
            output="screen",
            on_exit=after_playing,
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe(
        processes,
        argument("bag", None, "The bag to play"),
        argument("rate", "1.0", "Playback speed, as a multiple of real time"),
        argument("store", "", "The folder that keeps what is learned; by default a new temporary one"),
        model="A model file to start from",
        replay=True,
    )
