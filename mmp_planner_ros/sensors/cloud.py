"""A point cloud, and the part of it that is the robot's own body."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import BoolArray, FloatArray
from ..grids.rigid import Rigid

BODY_REACH = 4.0  # metres from the sensor
BODY_HEIGHT = 0.2  # metres above the ground
SECTORS = 36
PLANAR_POINTS = 5_000  # more than any 2-D laser gives in a turn


@dataclass(frozen=True, eq=False)
class Cloud:
    """`xyz` is (3, n) metres, NaN for a beam with no return. `colour` is (3, n) from 0 to 255."""

    frame: str
    stamp: float
    xyz: FloatArray
    intensity: FloatArray | None = None
    colour: FloatArray | None = None

    @property
    def is_planar_scan(self) -> bool:
        """Whether it is a LaserScan made into points, which shows no ground."""
        z = self.xyz[2][np.isfinite(self.xyz[2])]
        return 0 < len(z) < PLANAR_POINTS and bool(np.ptp(z) < 1e-3)


def moved(xyz: FloatArray, pose: Rigid) -> FloatArray:
    """(3, n) points of a frame at `pose`, as float32 in its parent."""
    rotation = np.array(pose._replace(x=0.0, y=0.0, z=0.0).apply(*np.eye(3)), xyz.dtype)
    with np.errstate(invalid="ignore", over="ignore"):  # einsum, since BLAS would start threads
        turned = np.einsum("ij,jn->in", rotation, xyz)
        turned += np.array(pose[:3], xyz.dtype)[:, None]
        return np.asarray(turned, np.float32)


def on_body(xyz: FloatArray) -> BoolArray:
    """Which points may be on the robot. They are relative to the sensor, along the robot's axes.

    The body hides the ground, so it is what stands nearer than the first ground in its direction. A wall
    that close is dropped too, and is seen from farther off.
    """
    x, y, z = xyz
    distance = np.sqrt(x * x + y * y)
    around = z[::8][distance[::8] < 2 * BODY_REACH]
    if not len(around):
        return np.asarray(distance < BODY_REACH)
    raised = z > min(np.percentile(around, 10), 0.0) + BODY_HEIGHT
    near = np.flatnonzero(distance < BODY_REACH)
    sector = ((np.arctan2(y[near], x[near]) / math.tau + 0.5) * SECTORS).astype(np.intp) % SECTORS
    ring = (distance[near] * 10).astype(np.intp)  # decimetres
    has_ground = np.zeros((SECTORS, round(BODY_REACH * 10) + 1), bool)
    has_ground[sector[~raised[near]], ring[~raised[near]]] = True
    beyond_ground = has_ground.cumsum(axis=1) > has_ground
    body = np.zeros(len(z), bool)
    body[near] = raised[near] & ~beyond_ground[sector, ring]
    return body
