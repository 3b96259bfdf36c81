"""One route of the teacher's, and what became of it."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..grids.grid import OCCUPANCY, Grid, feature_reach
from ..limits import MAX_PATH_METRES, MAX_PATH_POINTS, require_within
from .polyline import distances_along, length

FOLLOWED, CONFLICTING, SET_ASIDE, NOT_FOLLOWED = "followed", "conflicting", "set aside", "not followed"


@dataclass(frozen=True)
class Verdict:
    """What became of a demonstration, and why; and what the planner then does between its ends."""

    name: str
    outcome: Literal["used", "trimmed", "rejected"]
    reason: str = ""
    state: str = ""  # one of the four above; empty if it was not learned from
    distance: float | None = None  # metres between the route and the plan

    @property
    def followed(self) -> bool | None:
        return self.state == FOLLOWED if self.state else None

    def to_dict(self) -> dict[str, object]:
        return {**vars(self), "followed": self.followed}

    def __str__(self) -> str:
        summary = {None: self.outcome, True: FOLLOWED, False: NOT_FOLLOWED}[self.followed]
        return ": ".join(filter(None, [self.name, summary, self.reason]))


def by_kind(verdicts: Iterable[Verdict]) -> list[list[Verdict]]:
    """Groups whose reasons differ only in numbers and in the trips named, the largest first."""
    kinds = defaultdict(list)
    for verdict in verdicts:
        kinds[verdict.outcome, re.sub(r"conflicts with .*,|[-\d.]+", "", verdict.reason)].append(verdict)
    return sorted(kinds.values(), key=len, reverse=True)


@dataclass(frozen=True, eq=False)
class Demonstration:
    """A route as (n, 2) points in metres in the grid's frame, and the terrain that was known round it.

    Args:
        intent: A "trip" ran from stop to stop, a "route" was given whole, a "stretch" was cut from a drive.
        stamps: Each point's time in seconds, if known.
        site: A name that tells identical floors apart.
        date: When it was taught, in seconds since 1970, or 0. Dated demonstrations are learned in order.
        abandoned: For a takeover, the (n, 2) plan that Nav2 was following, from where it set off to its goal.
        obstacles: (n, 2) points that Nav2's costmaps showed as lethal at the time, and that the map lacks.
    """

    points: FloatArray
    grid: Grid
    name: str = "path"
    intent: Literal["trip", "route", "stretch"] = "route"
    stamps: FloatArray | None = None
    site: str = ""
    date: float = 0.0
    abandoned: FloatArray | None = None
    obstacles: FloatArray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", self._checked(self.points, "route"))
        require_within(f"metres in {self.name}", length(self.points), MAX_PATH_METRES)
        for field, what in (("abandoned", "plan"), ("obstacles", "list of obstacles")):
            given = getattr(self, field)
            is_empty = given is None or not np.size(given)
            object.__setattr__(self, field, None if is_empty else self._checked(given, what))

    def _checked(self, given: FloatArray, what: str) -> FloatArray:
        points = np.asarray(given, dtype=float)
        if points.ndim != 2 or points.shape[1] != 2 or not len(points):
            raise MmpError(
                f"{self.name}: a {what} needs points of x and y, not an array of shape {points.shape}"
            )
        if not np.isfinite(points).all():
            raise MmpError(f"{self.name}: the {what} has a point that is not a number")
        require_within(f"points in {self.name}", len(points), MAX_PATH_POINTS)
        return points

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
        window = self.grid.geometry.window(*needed_terrain(self.points, self.grid.layers, self.abandoned))
        return replace(self, grid=self.grid.crop(window))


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


def needed_terrain(
    points: FloatArray, layers: Collection[str], abandoned: FloatArray | None
) -> tuple[FloatArray, float]:
    """The points that a route's terrain must hold, and the metres of it needed round their bounding box."""
    routes = [points] if abandoned is None else [points, abandoned]
    return np.vstack(routes), max(context(route, layers) for route in routes)
