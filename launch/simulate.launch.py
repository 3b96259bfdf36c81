"""Teach and navigate with no robot: Nav2's own bring-up and simulator, with our planner and nodes."""

import json
from pathlib import Path

import numpy as np
from ament_index_python import PackageNotFoundError, get_package_share_path
from launch.actions import ExecuteProcess, GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from launch import Action, LaunchDescription
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.features.filters import distance_to
from mmp_planner_ros.files.maps import load_map
from mmp_planner_ros.grids import OCCUPANCY, Grid
from mmp_planner_ros.nodes.discovery import keep_discovery_local
from mmp_planner_ros.nodes.launching import (
    COMMON,
    CONFIG,
    STORE,
    Launch,
    argument,
    describe,
    merged,
    read_yaml,
)

# The simulator traces its laser in Python. Nav2's costmaps use only the first 3 m of it.
SHORT_LASER = {
    "loopback_simulator": {"ros__parameters": {"scan_range_max": 3.0, "scan_angle_increment": 0.1}}
}
ROBOT = {
    "Class": "rviz_default_plugins/Polygon",
    "Name": "Robot",
    "Enabled": True,
    "Topic": {"Value": "local_costmap/published_footprint"},
    "Color": "0; 0; 0",
}
HEADING = {
    "Class": "rviz_default_plugins/Axes",
    "Name": "Heading",
    "Enabled": True,
    "Reference Frame": "base_link",
}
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


def nav2(launch: Launch, bringup: Path, map_file: str) -> Action:
    ours = read_yaml(CONFIG / "nav2_planner.yaml") | SHORT_LASER
    stock = merged(read_yaml(bringup / "params" / "nav2_params.yaml"), ours)
    arguments = {
        "map": map_file,
        "params_file": launch.path("nav2_params") or launch.write("nav2.yaml", stock),
        "use_rviz": "False",
    }
    (file,) = bringup.glob("launch/tb3_loopback_simulation[._]launch.py")  # Kilted renamed it
    source = PythonLaunchDescriptionSource(str(file))
    return GroupAction(
        [IncludeLaunchDescription(source, launch_arguments=arguments.items())], forwarding=False
    )


def place_robot(site: Grid) -> Action:
    """In the middle of the widest free space."""
    room = distance_to(np.pad(site.layers[OCCUPANCY] != 0, 1, constant_values=True), 1.0)[1:-1, 1:-1]
    x, y = site.geometry.to_metres(np.unravel_index(room.argmax(), room.shape)).tolist()
    pose = json.dumps({"header": {"frame_id": "map"}, "pose": {"pose": {"position": {"x": x, "y": y}}}})
    kind = "geometry_msgs/msg/PoseWithCovarianceStamped"
    return ExecuteProcess(
        cmd=["ros2", "topic", "pub", "--times", "3", "initialpose", kind, pose], name="place"
    )


def view(launch: Launch) -> str:
    """The usual view with the robot in its middle, and with tools that move it."""
    config = read_yaml(CONFIG / "mmp.rviz")
    manager = config["Visualization Manager"]
    manager["Displays"] += [ROBOT, HEADING | {"Length": 0.6, "Radius": 0.1}]
    manager["Tools"] += TOOLS
    manager["Views"]["Current"] |= {"Target Frame": "base_link", "Scale": 35}
    return launch.write("simulation.rviz", config)


def processes(launch: Launch) -> list[Action]:
    keep_discovery_local()  # velocity commands and goals must not reach a robot
    bringup = find_bringup()
    map_file = launch.path("map") or str(bringup / "maps" / "depot.yaml")
    robot = place_robot(load_map(map_file))
    return [
        nav2(launch, bringup, map_file),
        robot,
        *launch.practice("simulation"),
        *launch.rviz(view(launch)),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe(
        processes,
        argument("map", "", "A map's YAML file; by default Nav2's depot"),
        argument("nav2_params", "", "A parameter file for Nav2; by default the stock one with our planner"),
        STORE,
        *(COMMON[name] for name in ("model", "params_file", "frame")),
        argument("rviz", "true", "Whether to open RViz"),
        use_sim_time=True,
    )
