"""One route of the teacher's, and what became of it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..grids.grid import Grid, feature_reach
from ..limits import MAX_PATH_METRES, MAX_PATH_POINTS, require_within
from .polyline import length


@dataclass(frozen=True)
class Verdict:
    """What became of a demonstration, and why."""

    name: str
    outcome: Literal["used", "trimmed", "rejected"]
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.name}: {self.outcome}" + (f": {self.reason}" if self.reason else "")


@dataclass(frozen=True, eq=False)
class Demonstration:
    """A route as (n, 2) points in metres in the grid's frame, and the ground that was known round it."""

    points: FloatArray
    grid: Grid
    name: str = "path"

    def __post_init__(self) -> None:
        points = np.asarray(self.points, dtype=float)
        if points.ndim != 2 or points.shape[1] != 2 or not len(points):
            raise MmpError(
                f"{self.name}: a route needs points of x and y, not an array of shape {points.shape}"
            )
        if not np.isfinite(points).all():
            raise MmpError(f"{self.name}: the route has a point that is not a number")
        require_within(f"points in {self.name}", len(points), MAX_PATH_POINTS)
        require_within(f"metres in {self.name}", length(points), MAX_PATH_METRES)
        object.__setattr__(self, "points", points)

    def cropped(self) -> Demonstration:
        """The same demonstration with only the ground that learning looks at, as a view."""
        reach = context(self.points, self.grid.layers)
        return replace(self, grid=self.grid.crop(self.grid.geometry.window(self.points, reach)))


def leeway(points: FloatArray) -> float:
    """How far outside a route's bounding box its rivals are sought, in metres."""
    return float(np.clip(0.2 * np.linalg.norm(np.ptp(points, axis=0)), 3.0, 15.0))


def context(points: FloatArray, layers: Iterable[str]) -> float:
    """Metres of ground needed outside a route's bounding box: its leeway, and what features there see."""
    return leeway(points) + feature_reach(layers)
