"""Fields that many messages share. Decoders take rclpy's messages and rosbags' alike, and trust neither."""

from __future__ import annotations

import math
from typing import Any

from ..errors import MmpError
from ..grids import Geometry
from ..grids.rigid import Rigid


def decode_frame(frame_id: str) -> str:
    """Without ROS 1's leading slash, which tf2 drops too."""
    return frame_id.lstrip("/")


def decode_header(header: Any) -> tuple[str, float]:
    """The frame, and the stamp in seconds."""
    return decode_frame(header.frame_id), header.stamp.sec + header.stamp.nanosec * 1e-9


def decode_rigid(position: Any, orientation: Any) -> Rigid:
    """A quaternion of zeros, which is what an unfilled one is in ROS 1, means no rotation."""
    x, y, z = position.x, position.y, position.z
    quaternion = orientation.x, orientation.y, orientation.z, orientation.w
    norm = math.hypot(*quaternion)
    if not math.hypot(x, y, z) < 1e9:
        raise MmpError(f"the position is not a place on Earth: {[x, y, z]}")
    if not math.isfinite(norm):
        raise MmpError(f"the orientation is not a rotation: {list(quaternion)}")
    return Rigid(x, y, z, *(part / norm for part in quaternion)) if norm > 1e-9 else Rigid(x, y, z)


def decode_geometry(info: Any) -> Geometry:
    """From nav_msgs/MapMetaData."""
    origin = decode_rigid(info.origin.position, info.origin.orientation).flattened()
    return Geometry((info.height, info.width), info.resolution, origin)
