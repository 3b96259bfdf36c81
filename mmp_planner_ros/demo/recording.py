"""Generated recordings: the messages that a robot would publish on a drive, and bags of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags import rosbag1, rosbag2

from ..arrays import FloatArray
from ..bags.bag import typestore
from ..demonstrations.polyline import length, points_at
from ..generated.world import World
from ..grids import OCCUPANCY, Geometry, Grid, Pose
from ..grids.resample import resample


class Event(NamedTuple):
    """A message, and the time in seconds at which it is recorded."""

    time: float
    topic: str
    message: Any


class Messages:
    """Builds messages of rosbags' types, for ROS 2 or for ROS 1."""

    def __init__(self, ros1: bool = False) -> None:
        self._ros1 = ros1

    def make(self, name: str, *fields: Any) -> Any:
        """A message of a type such as "nav_msgs/Path"."""
        return typestore(self._ros1).types[name.replace("/", "/msg/")](*fields)

    def header(self, frame: str, stamp: float) -> Any:
        time = self.make("builtin_interfaces/Time", *divmod(round(stamp * 1e9), 10**9))
        return self.make("std_msgs/Header", *[0] * self._ros1, time, frame)

    def pose(self, pose: Pose) -> Any:
        turn = self.make("geometry_msgs/Quaternion", 0.0, 0.0, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2))
        return self.make("geometry_msgs/Pose", self.make("geometry_msgs/Point", pose.x, pose.y, 0.0), turn)

    def twist(self, speed: float = 0.0, turn: float = 0.0) -> Any:
        return self.make(
            "geometry_msgs/Twist",
            *(self.make("geometry_msgs/Vector3", *xyz) for xyz in [(speed, 0, 0), (0, 0, turn)]),
        )

    def odometry(self, stamp: float, pose: Pose, frame: str = "odom", child: str = "base_link") -> Any:
        uncertain = self.make("geometry_msgs/PoseWithCovariance", self.pose(pose), np.zeros(36))
        twist = self.make("geometry_msgs/TwistWithCovariance", self.twist(), np.zeros(36))
        return self.make("nav_msgs/Odometry", self.header(frame, stamp), child, uncertain, twist)

    def stamped_pose(self, stamp: float, pose: Pose, frame: str = "map", covariance: bool = True) -> Any:
        header = self.header(frame, stamp)
        if not covariance:
            return self.make("geometry_msgs/PoseStamped", header, self.pose(pose))
        uncertain = self.make("geometry_msgs/PoseWithCovariance", self.pose(pose), np.zeros(36))
        return self.make("geometry_msgs/PoseWithCovarianceStamped", header, uncertain)

    def tf(self, stamp: float, *links: tuple[str, str, Pose]) -> Any:
        """Each link is a parent, a child, and the child's pose."""
        transforms = []
        for parent, child, pose in links:
            shift = self.make("geometry_msgs/Vector3", pose.x, pose.y, 0.0)
            transform = self.make("geometry_msgs/Transform", shift, self.pose(pose).orientation)
            transforms.append(
                self.make("geometry_msgs/TransformStamped", self.header(parent, stamp), child, transform)
            )
        return self.make("tf2_msgs/TFMessage", transforms)

    def path(self, stamp: float, points: FloatArray, frame: str = "map") -> Any:
        header = self.header(frame, stamp)
        poses = [self.make("geometry_msgs/PoseStamped", header, self.pose(Pose(x, y))) for x, y in points]
        return self.make("nav_msgs/Path", header, poses)

    def occupancy_grid(self, stamp: float, grid: Grid) -> Any:
        data = np.nan_to_num(grid.layers[OCCUPANCY], nan=-1).astype(np.int8).ravel()
        return self.make(
            "nav_msgs/OccupancyGrid", self.header(grid.frame, stamp), self._info(grid.geometry), data
        )

    def feature_grid(self, stamp: float, grid: Grid) -> Any:
        header = self.header(grid.frame, stamp)
        data = np.ravel(list(grid.layers.values()))
        return self.make(
            "mmp_planner_ros/FeatureGrid", header, self._info(grid.geometry), [*grid.layers], data
        )

    def grid_map(self, stamp: float, grid: Grid, start: tuple[int, int] = (0, 0)) -> Any:
        """`start` is the ring buffer's outer and inner start index."""
        (rows, cols), resolution = grid.geometry.shape, grid.geometry.resolution
        centre = self.pose(Pose(*grid.geometry.corners.mean(axis=0)))
        info = self.make(
            "grid_map_msgs/GridMapInfo", resolution, cols * resolution, rows * resolution, centre
        )
        sizes = ("column_index", rows, rows * cols), ("row_index", cols, cols)
        dimensions = [self.make("std_msgs/MultiArrayDimension", *size) for size in sizes]
        layout = self.make("std_msgs/MultiArrayLayout", dimensions, 0)
        rings = (np.roll(layer[::-1, ::-1], start[::-1], axis=(0, 1)) for layer in grid.layers.values())
        data = [self.make("std_msgs/Float32MultiArray", layout, ring.ravel()) for ring in rings]
        header = self.header(grid.frame, stamp)
        return self.make("grid_map_msgs/GridMap", header, info, [*grid.layers], [], data, *start)

    def _info(self, geometry: Geometry) -> Any:
        never = self.header("", 0).stamp
        rows, cols = geometry.shape
        return self.make(
            "nav_msgs/MapMetaData", never, geometry.resolution, cols, rows, self.pose(geometry.origin)
        )


def tour(world: World, metres: float, seed: int = 0) -> FloatArray:
    """The teacher's way from one errand to the next, `metres` long."""
    errands = iter(world.pairs(int(metres) + 2, seed)[:, 0])
    legs, driven = [next(errands)[None]], 0.0
    while driven < metres:
        legs.append(world.route(legs[-1][-1], next(errands)))
        driven += length(legs[-1])
    return points_at(np.vstack(legs), np.linspace(0, metres / driven, round(metres * 20)))


def rolling_drive(
    terrain: Grid,
    route: FloatArray,
    window: Sequence[int],
    *,
    speed: float = 1.0,
    start: float = 100.0,
    messages: Messages = Messages(),  # noqa: B008 (immutable)
) -> Iterator[Event]:
    """/odom at 10 Hz, and at 2 Hz a /grid_map of `window` (rows, cols) that scrolls as grid_map's does."""
    positions = points_at(route, np.linspace(0, 1, round(10 * length(route) / speed) + 1))
    rows, cols = window
    for tick, (x, y) in enumerate(positions.tolist()):
        stamp = start + tick / 10
        yield Event(stamp, "/odom", messages.odometry(stamp, Pose(x, y)))
        if tick % 5 == 0:
            row, col = map(int, terrain.geometry.to_cells((x, y)) - (rows / 2, cols / 2))
            seen = resample(terrain, terrain.geometry.crop((slice(row, row + rows), slice(col, col + cols))))
            message = messages.grid_map(
                stamp, Grid(seen.geometry, seen.layers, "odom"), (-col % cols, -row % rows)
            )
            yield Event(stamp, "/grid_map", message)


def write_bag(
    path: Path, events: Iterable[Event], storage: str = "mcap", compression: str | None = None
) -> Path:
    """Store as mcap, sqlite3 or ros1. `compression` is file, message or storage; in ROS 1, bz2 or lz4."""
    store = typestore(ros1 := storage == "ros1")
    writer: Any
    if ros1:
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        writer.set_compression(
            rosbag2.CompressionMode[(compression or "none").upper()], rosbag2.CompressionFormat.ZSTD
        )
    connections = {}
    with writer:
        for time, topic, message in events:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            data = (store.serialize_ros1 if ros1 else store.serialize_cdr)(message, message.__msgtype__)
            writer.write(connections[topic], round(time * 1e9), data)
    return path
