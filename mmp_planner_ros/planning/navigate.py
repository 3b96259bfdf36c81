"""Routes in metres, by the code and the rules of the Nav2 plugin."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..errors import MmpError
from ..grids.geometry import Geometry, Pose
from .search import Cancel, as_array, as_point

MAX_NAV2_FACTOR = float(_core.nav2_factors(True)[252])  # on a cell that is open


def nav2_factor(nav2_cost: NDArray[np.uint8], *, allow_unknown: bool = True) -> NDArray[np.float32]:
    """What Nav2's costs multiply the learned cost by: 1 to 5, or infinity where they block."""
    return _core.nav2_factors(allow_unknown)[nav2_cost]


class Navigator:
    """Learned costs merged with Nav2's, once, for any number of routes and threads.

    Args:
        cost: The learned cost of each cell, positive and finite.
        nav2_cost: Nav2's 0..255 for each cell. Only this blocks.
        drift: As in `plan`, along the grid's axes.
        tolerance: How far a blocked goal may move, in metres.
        allow_unknown: Whether cells that are unknown to Nav2 may be crossed.
    """

    def __init__(
        self,
        geometry: Geometry,
        cost: ArrayLike,
        nav2_cost: ArrayLike | None = None,
        drift: ArrayLike | None = None,
        *,
        tolerance: float = 0.5,
        allow_unknown: bool = True,
    ) -> None:
        shape = geometry.shape
        learned = _core.LearnedCostmap(
            geometry,
            as_array("cost", cost, np.float32, shape),
            None if drift is None else as_array("drift", drift, np.float32, (*shape, 2)),
        )
        nav2 = np.zeros(shape, np.uint8) if nav2_cost is None else _as_nav2_cost(nav2_cost, shape)
        self._navigator = _core.Navigator(learned, geometry, nav2, Pose(), tolerance, allow_unknown)

    def route(self, start: ArrayLike, goal: ArrayLike, cancel: Cancel | None = None) -> NDArray[np.float64]:
        """The corners of the cheapest route, (n, 2) as (x, y) in metres.

        It begins at `start`, by a short way out if that is inscribed. It ends at `goal` or, if that is
        blocked, at the nearest cell within tolerance that can be reached. Errors are those of `plan`.
        """
        is_set = None if cancel is None else cancel.is_set
        return self._navigator.route(as_point("start", start), as_point("goal", goal), is_set)


def _as_nav2_cost(values: ArrayLike, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """`values` as bytes. A plain cast would wrap 256, or infinity, round to free ground."""
    if getattr(values, "dtype", None) != np.uint8:
        values = as_array("nav2_cost", values, np.float32, shape)
        if not ((values >= 0) & (values <= 255)).all():
            raise MmpError("nav2_cost must hold Nav2's costs, from 0 to 255")
    return as_array("nav2_cost", values, np.uint8, shape)
