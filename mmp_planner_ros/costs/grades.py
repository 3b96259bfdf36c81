"""Learned cost as an OccupancyGrid's grades, for RViz, stock Nav2 and map files."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..features.inflation import UNKNOWN
from ..grids import Pose
from .costmap import Costmap

CHEAPEST, COSTLIEST = 1, 98  # RViz draws 0 clear, and 99 and 100 mean blocked


def grades(costmap: Costmap) -> NDArray[np.int8]:
    """1 at `cheap` to 98 at `dear`, on the costmap layer's own log scale; -1 where the map is unknown."""
    geometry = costmap.geometry
    rows, cols = costmap.geometry.shape
    cost = np.ascontiguousarray(costmap.cost, np.float32)
    learned = _core.LearnedCostmap(geometry, cost, None, costmap.neutral, costmap.cheap, costmap.dear)
    free = np.zeros((rows, cols), np.uint8)
    blended = _core.blend(learned, geometry, free, COSTLIEST - CHEAPEST, (0, 0, cols, rows), Pose())
    levels = blended.view(np.int8)
    levels += CHEAPEST
    if costmap.nav2_cost is not None:
        levels[costmap.nav2_cost == UNKNOWN] = -1
    return levels
