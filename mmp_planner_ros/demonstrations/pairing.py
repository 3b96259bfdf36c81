"""Giving a route the ground that was known round it."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..grids.ground import Ground
from .demonstration import Demonstration, Verdict, context
from .polyline import points_at

Outcome = Demonstration | Verdict


def pair(name: str, points: FloatArray, ground: Ground, stamp: float | None) -> Outcome:
    """`points` are in the ground's frame. Frames are taken to lie as they did at `stamp`; None is now."""
    try:
        grid = ground.around(points, context(points, ground.layers), stamp)
        if grid and grid.geometry.contains(points_at(points, np.linspace(0, 1, 1000))).any():
            return Demonstration(points, grid, name)
        where = '({:.1f}, {:.1f}) in "{}"'.format(*points.mean(axis=0), ground.frame)
        return Verdict(
            name, "rejected", f"it is off the grid, with no overlap in space: it lies round {where}"
        )
    except MmpError as error:
        return Verdict(name, "rejected", str(error))
