"""The table from message to intake, which the trainer node, the bag reader and `play` all follow.

A new kind of message is one more row.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ..demonstrations.intake import Intake
from ..limits import MAX_QUEUED
from ..sensors.mapper import CloudMapper
from .costmaps import decode_costmap
from .grids import decode_grid
from .poses import decode_odometry, decode_path, decode_pose, decode_tf
from .sensors import decode_camera, decode_cloud, decode_fix, decode_image
from .topics import decode_twist, has_goal

POSES_QUEUED = 4000


@dataclass(frozen=True, eq=False)
class Input:
    """One kind of message: where it is found, how it is decoded, and what the intake does with it."""

    use: str  # as `mmp inspect` shows it
    types: tuple[str, ...]
    topics: tuple[str, ...]  # that the trainer subscribes to; none where a parameter names them
    decode: Callable[[Any], Any]
    feed: Callable[[Any, str, Any], list[Any]]  # takes the intake, the topic and the decoded message
    depth: int  # of the trainer's queue
    also_recorded: str | None = None  # a pattern for further topics that count in a bag
    latched: bool = False  # whether a message from before the trainer started is wanted

    def take(self, intake: Intake | CloudMapper, topic: str, message: Any) -> list[Any]:
        return self.feed(intake, topic, self.decode(message))

    def matches(self, topic: str, type_name: str) -> bool:
        """Whether a recorded topic, in any namespace, is of this kind. ROS 1 has types in other packages."""
        if _short(type_name) not in map(_short, self.types):
            return False
        return bool(self._named(topic) or (self.also_recorded and re.search(self.also_recorded, topic)))

    def played_as(self, topic: str, type_name: str) -> str | None:
        """The nodes' topic for a recorded one; None if it keeps its name."""
        if self is IMAGE:
            return _played_image("rect" if _is_rectified(topic) else "raw", "Compressed" in type_name)
        if harmless := [name for name in self.topics if name.startswith("mmp/recorded_")]:
            return harmless[0]  # the robot would obey a command under its recorded name
        return self._named(topic) or next(iter(self.topics), None)

    def _named(self, topic: str) -> str | None:
        return next((name for name in self.topics if f"/{topic}".endswith(f"/{name}")), None)


def _short(type_name: str) -> str:
    return type_name.rpartition("/")[2].lower()


def _is_rectified(image_topic: str) -> bool:
    return "rect" in re.split(r"[/_]", image_topic) or "rectified" in image_topic


def _played_image(kind: str, compressed: bool) -> str:
    return f"mmp/recorded_image_{kind}/compressed" if compressed else f"mmp/recorded_image_{kind}"


def _statuses(*actions: str) -> tuple[str, ...]:
    return tuple(f"{action}/_action/status" for action in actions)


_PATH = ("nav_msgs/msg/Path",)
_STATUS = ("action_msgs/msg/GoalStatusArray",)
_TF = ("tf2_msgs/msg/TFMessage",)
_TWIST = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
# Pose topics with these words are where the robot should go, or where something else is.
_NOT_THE_ROBOT = "goal|initial|target|setpoint|waypoint|lookahead|dock|marker|tag|aruco|object|person|detect"

GRID = Input(
    "grid",
    ("mmp_planner_ros/msg/FeatureGrid", "grid_map_msgs/msg/GridMap", "nav_msgs/msg/OccupancyGrid"),
    (),
    decode_grid,
    lambda intake, topic, stamped: intake.add_grid(topic, *stamped),
    depth=50,
    also_recorded=".",
    latched=True,
)
TF = Input(
    "transforms",
    _TF,
    ("tf",),
    decode_tf,
    lambda intake, _, transforms: intake.add_transforms(transforms),
    POSES_QUEUED,
)
STATIC_TF = Input(
    "static transforms",
    _TF,
    ("tf_static",),
    decode_tf,
    lambda intake, _, transforms: intake.add_transforms(transforms, static=True),
    POSES_QUEUED,
    latched=True,
)
ODOMETRY = Input(
    "odometry",
    ("nav_msgs/msg/Odometry",),
    ("odom",),
    decode_odometry,
    lambda intake, _, transform: intake.add_odometry(transform),
    POSES_QUEUED,
    also_recorded=".",
)
POSE = Input(
    "poses",
    ("geometry_msgs/msg/PoseWithCovarianceStamped", "geometry_msgs/msg/PoseStamped"),
    ("amcl_pose", "pose"),
    decode_pose,
    lambda intake, topic, transform: intake.add_odometry(transform, topic),
    POSES_QUEUED,
    also_recorded=f"(?i)^(?!.*(?<![a-z])(april)?({_NOT_THE_ROBOT}))",
)
DEMONSTRATION = Input(
    "demonstrations",
    _PATH,
    ("demonstration",),
    decode_path,
    lambda intake, _, path: intake.add_path(path),
    MAX_QUEUED,
    also_recorded=r"(^|/)demonstrations$",
)
GOAL = Input(
    "shows when Nav2 has a goal",
    _STATUS,
    _statuses("navigate_to_pose", "navigate_through_poses", "follow_waypoints", "follow_path", "dock_robot"),
    has_goal,
    lambda intake, topic, under_way: intake.set_autonomous(under_way, topic),
    depth=20,
    also_recorded=r"(^|/)move_base/status$",
    latched=True,
)
PLAN = Input(
    "shows when Nav2's plan is followed",
    _PATH,
    ("plan",),
    lambda message: decode_path(message) if len(message.poses) else None,
    lambda intake, _, plan: intake.add_plan(plan) if plan else [],
    depth=20,
    also_recorded=r"(^|/)(received_)?global_plan$",
)
COMMAND = Input(
    "shows when Nav2 steers",
    _TWIST,
    ("cmd_vel_nav", "mmp/recorded_cmd_vel_nav"),
    decode_twist,
    lambda intake, _, twist: intake.add_command(twist),
    depth=500,
)
TELEOP = Input(
    "shows when a person steers through Nav2",
    _TWIST,
    ("cmd_vel_teleop", "mmp/recorded_cmd_vel_teleop"),
    decode_twist,
    lambda intake, _, twist: intake.add_teleop(twist),
    depth=500,
)
MANUAL = Input(
    "shows when a person overrides Nav2",
    _TWIST,
    # twist_mux's own names, Clearpath's, and other usual ones
    (
        *("joy_vel", "key_vel", "tab_vel", "joy_teleop/cmd_vel", "rc_teleop/cmd_vel"),
        *("cmd_vel_joy", "cmd_vel_key", "mmp/recorded_joy_vel"),
    ),
    decode_twist,
    lambda intake, _, twist: intake.add_manual(twist),
    depth=500,
    also_recorded=r"(^|/)((joy|key)[a-z]*[_/](cmd_)?vel|cmd_vel[_/](joy|key)[a-z]*)(_stamped)?$",
)
COSTMAP = Input(
    "shows temporary obstacles",
    ("nav_msgs/msg/OccupancyGrid", "nav2_msgs/msg/Costmap"),
    tuple(f"{scope}_costmap/costmap{raw}" for scope in ("global", "local") for raw in ("", "_raw")),
    decode_costmap,
    lambda intake, topic, lethal: intake.add_costmap(topic.removesuffix("_updates"), lethal),
    depth=5,
    latched=True,
)
COSTMAP_UPDATE = replace(
    COSTMAP,
    types=("map_msgs/msg/OccupancyGridUpdate", "nav2_msgs/msg/CostmapUpdate"),
    topics=tuple(f"{topic}_updates" for topic in COSTMAP.topics),
    depth=20,
    latched=False,
)
ASSISTED = Input(
    "shows when AssistedTeleop runs",
    _STATUS,
    _statuses("assisted_teleop"),
    has_goal,
    lambda intake, _, under_way: intake.set_assisted(under_way),
    depth=20,
    latched=True,
)

# These go to a CloudMapper, whose grids go to the intake.
CLOUD = Input(
    "made into a grid",
    ("sensor_msgs/msg/PointCloud2",),
    ("mmp/recorded_points",),
    decode_cloud,
    lambda mapper, _, cloud: mapper.add_cloud(cloud),
    depth=50,
    also_recorded=".",
)
IMAGE = Input(
    "colours that grid",
    ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"),
    tuple(_played_image(kind, compressed) for kind in ("raw", "rect") for compressed in (False, True)),
    decode_image,
    lambda mapper, topic, image: mapper.add_image(replace(image, rectified=_is_rectified(topic))),
    depth=50,
    also_recorded=r"(?i)^(?!.*(depth|infra|mono|disparity|confidence|mask|segment|debug|theora))",
)
CAMERA = Input(
    "calibrates the camera",
    ("sensor_msgs/msg/CameraInfo",),
    ("mmp/camera_info",),
    decode_camera,
    lambda mapper, _, camera: mapper.add_camera(camera),
    depth=30,
    also_recorded=".",
)
# Fixes become poses in a bag, and live they place an aerial image. navsat_transform's own come first.
FIX = Input(
    "places the drive on the image",
    ("sensor_msgs/msg/NavSatFix",),
    ("gps/filtered", "gps/fix", "fix"),
    decode_fix,
    lambda *_: [],
    depth=100,
    also_recorded=".",
)

LOCATING = (TF, STATIC_TF, ODOMETRY, POSE)
SENSORS = (CLOUD, IMAGE, CAMERA)
WHO_DRIVES = (GOAL, PLAN, COMMAND, TELEOP, MANUAL, ASSISTED)
INPUTS = (GRID, *LOCATING, DEMONSTRATION, *WHO_DRIVES, COSTMAP, COSTMAP_UPDATE)
