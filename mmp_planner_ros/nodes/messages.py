"""The core's types → rclpy's messages.

rclpy does not check fields, so every number is cast. Arrays go in as `array.array`, which it takes whole.
"""

from __future__ import annotations

import array
import math

import numpy as np
from geometry_msgs.msg import Point, PoseStamped, Quaternion
from geometry_msgs.msg import Pose as PoseMessage
from nav2_msgs.msg import Costmap as Nav2Costmap
from nav2_msgs.msg import CostmapMetaData
from nav_msgs.msg import MapMetaData, OccupancyGrid, Path
from numpy.typing import ArrayLike, NDArray
from std_msgs.msg import Header

from mmp_planner_ros.msg import FeatureGrid, LearnedCostmap

from ..arrays import FloatArray
from ..costs.costmap import Costmap
from ..costs.grades import CHEAPEST, COSTLIEST
from ..features.inflation import INSCRIBED
from ..grids import Geometry, Grid, Pose


def encode_learned(header: Header, costmap: Costmap, steps: int) -> LearnedCostmap:
    message = LearnedCostmap(
        header=header,
        info=_info(costmap.geometry),
        neutral_cost=float(costmap.neutral),
        cheap_cost=float(costmap.cheap),
        dear_cost=float(costmap.dear),
        model_steps=steps % 2**32,
    )
    _fill(message.cost, costmap.cost)
    _fill(message.drift, () if costmap.drift is None else costmap.drift)
    return message


def encode_nav2(header: Header, costmap: Costmap, graded: NDArray[np.int8]) -> Nav2Costmap:
    """The costmap's grades stretched over 0..252, or the map's own cost where that is higher."""
    stretch = np.float32((INSCRIBED - 1) / (COSTLIEST - CHEAPEST))
    levels = (np.maximum(graded - CHEAPEST, 0) * stretch + 0.5).astype(np.uint8)
    if costmap.nav2_cost is not None:
        np.maximum(levels, costmap.nav2_cost, out=levels)
    info = _info(costmap.geometry)
    metadata = CostmapMetaData(
        update_time=header.stamp,
        layer="learned",
        resolution=info.resolution,
        size_x=info.width,
        size_y=info.height,
        origin=info.origin,
    )
    return Nav2Costmap(header=header, metadata=metadata, data=_packed("B", levels))


def encode_occupancy(header: Header, geometry: Geometry, cells: ArrayLike) -> OccupancyGrid:
    """`cells` are 0..100, or -1 for unknown."""
    return OccupancyGrid(header=header, info=_info(geometry), data=_packed("b", cells))


def encode_view(header: Header, geometry: Geometry, values: FloatArray) -> OccupancyGrid:
    """Values in any unit, from 0 at the lowest to 100 at the highest."""
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    with np.errstate(all="ignore"):
        shades = (values - low) * (100 / (high - low) if high > low else 0) + 0.5
    return encode_occupancy(header, geometry, np.fmin(np.fmax(shades, -1), 100))


def encode_features(header: Header, grid: Grid) -> FeatureGrid:
    data = _packed("f", [*grid.layers.values()])
    return FeatureGrid(header=header, info=_info(grid.geometry), layers=[*grid.layers], data=data)


def encode_path(header: Header, points: FloatArray) -> Path:
    """Each pose faces the next."""
    dx, dy = np.diff(points, axis=0).T
    yaws = np.arctan2(dy, dx).tolist() or [0.0]
    poses = (_pose(Pose(x, y, yaw)) for (x, y), yaw in zip(points.tolist(), [*yaws, yaws[-1]]))
    return Path(header=header, poses=[PoseStamped(header=header, pose=pose) for pose in poses])


def _info(geometry: Geometry) -> MapMetaData:
    rows, cols = geometry.shape
    return MapMetaData(resolution=geometry.resolution, width=cols, height=rows, origin=_pose(geometry.origin))


def _pose(pose: Pose) -> PoseMessage:
    turn = Quaternion(z=math.sin(pose.yaw / 2), w=math.cos(pose.yaw / 2))
    return PoseMessage(position=Point(x=float(pose.x), y=float(pose.y)), orientation=turn)


def _packed(code: str, values: ArrayLike) -> array.array:
    return _fill(array.array(code), values)


def _fill(field: array.array, values: ArrayLike) -> array.array:
    """Filling a message's own array spares the two copies that assigning to it makes."""
    field.frombytes(np.ascontiguousarray(values, dtype=field.typecode).reshape(-1).view(np.uint8).data)
    return field
