"""Giving a route the terrain that was known round it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..arrays import BoolArray, FloatArray
from ..errors import MmpError
from ..grids.fusion import MapFusion
from .demonstration import Demonstration, Verdict, needed_terrain
from .polyline import points_at

Outcome = Demonstration | Verdict
SPOTS = 16  # along a route, that stand for all of it


def pair(
    name: str, points: FloatArray, fusion: MapFusion, stamp: float | None, abandoned: FloatArray | None = None
) -> Outcome:
    """`points` are in the terrain's frame. Frames are taken to lie as they did at `stamp`; None is now."""
    try:
        grid = fusion.around(*needed_terrain(points, fusion.layers, abandoned), stamp)
        if grid and grid.geometry.contains(points_at(points, np.linspace(0, 1, 1000))).any():
            return Demonstration(points, grid, name, abandoned=abandoned)
        x, y = points.mean(axis=0)
        where = f'({x:.1f}, {y:.1f}) in "{fusion.frame}"'
        return Verdict(
            name, "rejected", f"it is off the grid, with no overlap in space: it lies around {where}"
        )
    except MmpError as error:
        return Verdict(name, "rejected", str(error))


class GivenRoutes:
    """Routes from a file, to be laid over the terrain of a recording. Their `stamps` tell only their speed.

    Each is paired once a rolling window has passed over all of it and moved on, before that terrain is
    forgotten; the rest at the end.
    """

    def __init__(
        self, routes: Mapping[str, FloatArray], stamps: Mapping[str, FloatArray], fusion: MapFusion
    ) -> None:
        self._routes = list(routes.items())
        self._stamps = stamps
        self._fusion = fusion
        self._spots = np.array([points_at(points, np.linspace(0, 1, SPOTS)) for points in routes.values()])
        self._seen = np.zeros(self._spots.shape[:2], bool)
        self._open = np.ones(len(routes), bool)

    def passed(self) -> list[Outcome]:
        """Call after each grid."""
        try:
            in_view = self._fusion.in_view(self._spots)
        except MmpError:  # a transform is yet to come
            return []
        self._seen |= in_view
        return self._settle(self._open & self._seen.all(axis=1) & ~in_view.any(axis=1))

    def rest(self) -> list[Outcome]:
        return self._settle(self._open.copy())

    def _settle(self, chosen: BoolArray) -> list[Outcome]:
        self._open &= ~chosen
        return [self._paired(*self._routes[index]) for index in np.flatnonzero(chosen)]

    def _paired(self, name: str, points: FloatArray) -> Outcome:
        outcome = pair(name, points, self._fusion, None)
        return outcome if isinstance(outcome, Verdict) else replace(outcome, stamps=self._stamps.get(name))
