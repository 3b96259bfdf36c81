"""One route of the teacher's, and what became of it."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..grids.grid import OCCUPANCY, Grid, feature_reach
from ..limits import MAX_PATH_METRES, MAX_PATH_POINTS, require_within
from .polyline import distances_along, length


@dataclass(frozen=True)
class Verdict:
    """What became of a demonstration, and why. The last two say what the planner then does with its ends."""

    name: str
    outcome: Literal["used", "trimmed", "rejected"]
    reason: str = ""
    followed: bool | None = None  # None if it was not learned from
    distance: float | None = None  # metres between the route and the plan

    def __str__(self) -> str:
        state = self.outcome if self.followed is None else "followed" if self.followed else "not followed"
        return f"{self.name}: {state}" + (f": {self.reason}" if self.reason else "")


@dataclass(frozen=True, eq=False)
class Demonstration:
    """A route as (n, 2) points in metres in the grid's frame, and the terrain that was known round it.

    Args:
        intent: A "trip" ran from stop to stop, a "route" was given whole, a "stretch" was cut from a drive.
        stamps: Each point's time in seconds, if known.
        site: A name that tells identical floors apart.
        date: When it was taught, in seconds since 1970, or 0. Dated demonstrations are learned in order.
    """

    points: FloatArray
    grid: Grid
    name: str = "path"
    intent: Literal["trip", "route", "stretch"] = "route"
    stamps: FloatArray | None = None
    site: str = ""
    date: float = 0.0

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

    def between(self, first: float, last: float) -> Demonstration:
        """The part between two shares (0..1) of its length."""
        along = distances_along(self.points)
        low, high = first * along[-1], last * along[-1]
        kept = np.concatenate([[low], along[(along > low) & (along < high)], [high]])
        points = np.column_stack([np.interp(kept, along, axis) for axis in self.points.T])
        return replace(
            self, points=points, stamps=None if self.stamps is None else np.interp(kept, along, self.stamps)
        )

    def cropped(self) -> Demonstration:
        """The same demonstration with only the terrain that learning looks at, as a view."""
        reach = context(self.points, self.grid.layers)
        return replace(self, grid=self.grid.crop(self.grid.geometry.window(self.points, reach)))


def leeway(points: FloatArray, layers: Collection[str]) -> float:
    """How far outside a route's bounding box other plans are sought, in metres.

    Among walls the short cut may lie anywhere in the ellipse that a route of this length can reach.
    """
    open_ground = float(np.clip(0.2 * np.linalg.norm(np.ptp(points, axis=0)), 3.0, 15.0))
    ellipse = math.sqrt(max(length(points) ** 2 - math.dist(points[0], points[-1]) ** 2, 0)) / 2
    return min(max(open_ground, ellipse), 30.0) if OCCUPANCY in layers else open_ground


def context(points: FloatArray, layers: Collection[str]) -> float:
    """Metres of terrain needed outside a route's bounding box: its leeway, and what features there see."""
    return leeway(points, layers) + feature_reach(layers)
