"""Replay a bag into both nodes, in teach mode, to watch a recorded drive being learned."""

from launch.events.process import ProcessExited
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.nodes.launching import COMMON, PACKAGE, STORE, Launch, argument, describe


def after_playing(ended: ProcessExited, context: LaunchContext) -> None:
    """After a good bag the nodes stay, so that the result can be looked at and saved."""
    if ended.returncode and not context.is_shutdown:
        raise MmpError("the bag cannot be played")


def processes(launch: Launch) -> list[Action]:
    play = Node(
        package=PACKAGE,
        executable="play",
        namespace=launch.text("namespace"),
        arguments=[launch.path("bag"), "--rate", launch.text("rate")],
        output="screen",
        on_exit=after_playing,
    )
    return [*launch.practice("replay"), play, *launch.rviz()]


def generate_launch_description() -> LaunchDescription:
    return describe(
        processes,
        argument("bag", None, "The bag to play"),
        argument("rate", "1.0", "Playback speed, as a multiple of real time"),
        STORE,
        *COMMON.values(),
        use_sim_time=True,
    )
