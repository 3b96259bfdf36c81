"""A generated spinning lidar, over a plane with boxes on it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import FloatArray
from ..grids import Pose


class Box(NamedTuple):
    """Two opposite corners, in metres."""

    low: tuple[float, float, float]
    high: tuple[float, float, float]


@dataclass(frozen=True)
class Lidar:
    """It stands `height` metres above the robot's origin. `body` is in the robot's frame."""

    height: float = 1.2
    beams: int = 32
    columns: int = 720
    view: tuple[float, float] = (-25.0, 10.0)  # degrees above the horizon
    noise: float = 0.02  # metres of range
    body: Sequence[Box] = (Box((-1.5, -0.6, 0.2), (1.5, 0.6, 0.7)), Box((-1.4, -0.1, 0.7), (-1.2, 0.1, 1.8)))

    def scan(
        self,
        pose: Pose,
        boxes: Sequence[Box],
        random: np.random.Generator,
        albedo: Callable[[FloatArray, FloatArray], FloatArray] | None = None,
    ) -> tuple[FloatArray, FloatArray]:
        """(3, n) points in the sensor's frame, NaN with no return; and intensities, which fall with range."""
        up, around = np.meshgrid(
            np.radians(np.linspace(*self.view, self.beams)),
            np.linspace(0, 2 * np.pi, self.columns, endpoint=False) + random.uniform(0, 0.01),
        )
        own, world = (
            np.array(
                [np.cos(up) * np.cos(around + yaw), np.cos(up) * np.sin(around + yaw), np.sin(up)]
            ).reshape(3, -1)
            for yaw in (0.0, pose.yaw)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            distance = np.where(own[2] < 0, -self.height / own[2], np.inf)
            for box in self.body:
                distance = np.minimum(distance, _hit(box, (0.0, 0.0, self.height), own))
            for box in boxes:
                distance = np.minimum(distance, _hit(box, (pose.x, pose.y, self.height), world))
        distance[distance > 100] = np.nan
        x, y = world[:2] * distance + [[pose.x], [pose.y]]
        intensity = (albedo(x, y) if albedo else 100.0) / (1 + distance / 10) * random.normal(1, 0.05, len(x))
        return (own * (distance + random.normal(0, self.noise, len(x)))).astype(np.float32), intensity


def _hit(box: Box, origin: tuple[float, float, float], directions: FloatArray) -> FloatArray:
    """Metres along each ray to the box; infinity for a miss."""
    a, b = (np.subtract(corner, origin)[:, None] / directions for corner in box)
    enters, leaves = np.minimum(a, b).max(axis=0), np.maximum(a, b).min(axis=0)
    return np.where((enters <= leaves) & (enters > 0), enters, np.inf)
