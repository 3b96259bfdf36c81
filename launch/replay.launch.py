"""Replay a bag into both nodes, in teach mode, to watch a recorded drive being learned."""

import tempfile

from launch.actions import LogInfo, SetEnvironmentVariable, Shutdown
from launch_ros.actions import Node

from launch import Action, LaunchDescription
from mmp_planner_ros.nodes.launching import PACKAGE, Launch, argument, describe


def processes(launch: Launch) -> list[Action]:
    bag, model = launch.path("bag"), launch.path("model")
    # Never the robot's own store, unless it is asked for here.
    store = launch.path("store", must_exist=False) or tempfile.mkdtemp(prefix="mmp_replay_")
    return [
        # Recorded transforms and a half-taught costmap must not reach a robot on the same network.
        SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST"),
        LogInfo(msg=f"What this replay teaches is kept in {store}"),
        launch.node("trainer", model=model, store=store, teach=True),
        launch.node("costmap"),
        Node(
            package=PACKAGE,
            executable="play",
            namespace=launch.text("namespace"),
            arguments=[bag, "--rate", launch.text("rate")],
            output="screen",
            # After a good bag the nodes stay, so that the result can be looked at and saved.
            on_exit=lambda ended, _: (
                Shutdown(reason="the bag cannot be played") if ended.returncode else None
            ),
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
