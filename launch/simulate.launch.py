"""Teach and navigate with no robot: Nav2's own bring-up and simulator, with our planner and nodes."""

from pathlib import Path

from ament_index_python import PackageNotFoundError, get_package_share_path
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from launch import Action, LaunchDescription
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.nodes.launching import (
    COMMON,
    CONFIG,
    PACKAGE,
    STORE,
    Launch,
    argument,
    describe,
    merged,
    read_yaml,
)

ROBOT = [
    {
        "Class": "rviz_default_plugins/Polygon",
        "Name": "Robot",
        "Enabled": True,
        "Topic": {"Value": "local_costmap/published_footprint"},
        "Color": "0; 0; 0",
    },
    {
        "Class": "rviz_default_plugins/Axes",
        "Name": "Heading",
        "Reference Frame": "base_link",
        "Length": 0.6,
        "Enabled": True,
    },
]
TOOLS = [
    {"Class": "rviz_default_plugins/SetInitialPose", "Topic": {"Value": "initialpose"}},
    {"Class": "rviz_default_plugins/SetGoal", "Topic": {"Value": "goal_pose"}},
]


def find_bringup() -> Path:
    try:
        get_package_share_path("nav2_loopback_sim")
        return get_package_share_path("nav2_bringup")
    except PackageNotFoundError as error:
        raise MmpError(
            "the simulation needs nav2_bringup and nav2_loopback_sim, of Jazzy or later"
        ) from error


def nav2(launch: Launch) -> Action:
    bringup = find_bringup()
    parameters = read_yaml(bringup / "params" / "nav2_params.yaml")
    for lines in (
        CONFIG / "nav2_planner.yaml",
        CONFIG / "nav2_simulation.yaml",
        *launch.files("nav2_params").values(),
    ):
        parameters = merged(parameters, read_yaml(Path(lines)))
    arguments = {
        "map": launch.path("map") or str(bringup / "maps" / "depot.yaml"),
        "params_file": launch.write("nav2.yaml", parameters),
        "use_composition": "False",  # the container can hang at Ctrl-C
        "use_rviz": "False",
    }
    (file,) = bringup.glob("launch/tb3_loopback_simulation[._]launch.py")  # Kilted renamed it
    source = PythonLaunchDescriptionSource(str(file))
    return GroupAction(
        [IncludeLaunchDescription(source, launch_arguments=arguments.items())], forwarding=False
    )


def processes(launch: Launch) -> list[Action]:
    place = Node(package=PACKAGE, executable="place", output="screen")
    return [nav2(launch), place, *launch.practice("simulation"), *launch.rviz(ROBOT, TOOLS)]


def generate_launch_description() -> LaunchDescription:
    return describe(
        processes,
        argument("map", "", "A map's YAML file; by default Nav2's depot"),
        argument("nav2_params", "", "Parameters for Nav2, laid over its stock ones and our planner's"),
        STORE,
        *(COMMON[name] for name in ("model", "params_file", "frame")),
        argument("rviz", "true", "Whether to open RViz"),
        use_sim_time=True,
    )
