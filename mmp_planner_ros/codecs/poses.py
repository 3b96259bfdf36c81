"""TF, odometry and path messages → transforms and paths."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..demonstrations.paths import StampedPath
from ..errors import MmpError
from ..grids.transforms import Transform
from ..limits import MAX_PATH_POINTS, require_within
from .common import decode_frame, decode_header, decode_rigid


def decode_tf(message: Any) -> list[Transform]:
    """From tf2_msgs/TFMessage. As in tf2, a bad transform does not spoil the good ones beside it."""
    transforms, fault = [], None
    for stamped in message.transforms:
        (parent, stamp), child = decode_header(stamped.header), decode_frame(stamped.child_frame_id)
        try:
            if not parent or not child or parent == child:
                raise MmpError("it needs two different frames")
            pose = decode_rigid(stamped.transform.translation, stamped.transform.rotation)
            transforms.append(Transform(parent, child, stamp, pose))
        except MmpError as error:
            fault = MmpError(f'the transform from "{parent}" to "{child}": {error}')
    if fault and not transforms:
        raise fault
    return transforms


def decode_odometry(message: Any) -> Transform:
    """From nav_msgs/Odometry. Frames left empty get their usual names."""
    if not hasattr(message, "child_frame_id"):  # a pose topic that was chosen in place of odometry
        return decode_pose(message)
    parent, stamp = decode_header(message.header)
    pose = message.pose.pose
    child = decode_frame(message.child_frame_id)
    return Transform(
        parent or "odom", child or "base_link", stamp, decode_rigid(pose.position, pose.orientation)
    )


def decode_pose(message: Any) -> Transform:
    """From a PoseStamped or a PoseWithCovarianceStamped. These do not name the child frame."""
    parent, stamp = decode_header(message.header)
    pose = getattr(message.pose, "pose", message.pose)
    return Transform(parent or "map", "", stamp, decode_rigid(pose.position, pose.orientation))


def decode_path(message: Any) -> StampedPath:
    """From nav_msgs/Path. The path's frame holds for all its poses, as in RViz and Nav2."""
    require_within("poses in the path", len(message.poses), MAX_PATH_POINTS)
    if not len(message.poses):
        raise MmpError("the path has no poses")
    frame, stamp = decode_header(message.header)
    positions = (stamped.pose.position for stamped in message.poses)
    points = np.array([(position.x, position.y, position.z) for position in positions], dtype=float)
    if not (np.abs(points) < 1e9).all():
        raise MmpError("the path has a position that is not a number, or not a place on Earth")
    stamps = np.array([decode_header(stamped.header)[1] for stamped in message.poses])
    return StampedPath(points, frame or decode_frame(message.poses[0].header.frame_id), stamp, stamps)
