"""Rigid motions in space. Plain floats: a drive needs many single ones, where NumPy is slow."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..errors import MmpError
from .geometry import Pose


class Rigid(NamedTuple):
    """A frame's pose in its parent: metres, and a unit quaternion."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    qx: float = 0.0
    qy: float = 0.0
    qz: float = 0.0
    qw: float = 1.0

    def apply(self, px: float, py: float, pz: float) -> tuple[float, float, float]:
        """A point of this frame, in the parent. Arrays of coordinates work too."""
        x, y, z, qx, qy, qz, qw = self
        tx, ty, tz = 2 * (qy * pz - qz * py), 2 * (qz * px - qx * pz), 2 * (qx * py - qy * px)
        return (
            x + px + qw * tx + qy * tz - qz * ty,
            y + py + qw * ty + qz * tx - qx * tz,
            z + pz + qw * tz + qx * ty - qy * tx,
        )

    def compose(self, child: Rigid) -> Rigid:
        """The pose in the parent of a frame that lies at `child` in this one."""
        (ax, ay, az, aw), (bx, by, bz, bw) = self[3:], child[3:]
        return Rigid(
            *self.apply(child.x, child.y, child.z),
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
            aw * bw - ax * bx - ay * by - az * bz,
        )

    def inverse(self) -> Rigid:
        turned = Rigid(0.0, 0.0, 0.0, -self.qx, -self.qy, -self.qz, self.qw)
        return Rigid(*turned.apply(-self.x, -self.y, -self.z), *turned[3:])

    def toward(self, other: Rigid, share: float) -> Rigid:
        """`share` (0..1) of the way to `other`: straight, and turning the short way at a steady rate."""
        cosine = sum(a * b for a, b in zip(self[3:], other[3:]))
        angle = math.acos(min(abs(cosine), 1.0))
        mine, theirs = 1 - share, share
        if angle > 1e-6:
            mine, theirs = (math.sin(weight * angle) / math.sin(angle) for weight in (mine, theirs))
        theirs = math.copysign(theirs, cosine)
        return Rigid(
            *(a + share * (b - a) for a, b in zip(self[:3], other[:3])),
            *(mine * a + theirs * b for a, b in zip(self[3:], other[3:])),
        )

    def from_above(self) -> Pose:
        x, y, _, qx, qy, qz, qw = self
        return Pose(x, y, math.atan2(2 * (qw * qz + qx * qy), 1 - 2 * (qy * qy + qz * qz)))

    def flattened(self) -> Pose:
        """`from_above`, for a grid's frame, whose z must point roughly up."""
        tilt = math.degrees(math.acos(max(1 - 2 * (self.qx * self.qx + self.qy * self.qy), -1.0)))
        if tilt > 60:
            raise MmpError(f"the grid is tilted by {tilt:.0f}°, and must lie on the ground with z up")
        return self.from_above()
