"""The numbers that a model computes cost from, for each cell of a grid."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from numpy.typing import NDArray

from ..arrays import BoolArray, FloatArray
from ..grids import Geometry, Grid, Window


@dataclass(frozen=True, eq=False)
class Features:
    """`planes[feature][row, col]`, NaN where there is no data, and what else a model needs of the grid.

    One array of planes is quicker to use again and again. A list can share the grid's own memory.
    """

    geometry: Geometry
    names: tuple[str, ...]
    planes: FloatArray | list[FloatArray]
    missing: BoolArray  # some feature has no data
    unseen: BoolArray  # nothing was sensed
    holes: BoolArray  # unseen, in the midst of terrain that was seen
    nav2_cost: NDArray[np.uint8] | None
    robot_radius: float  # the inscribed one, in metres
    height: FloatArray | None  # metres, for uphill against downhill
    grid: Grid  # all that was known, by which a site is recognised
    source: Features | None = None  # what these were cropped from
    memo: WeakKeyDictionary[Any, Any] = field(default_factory=WeakKeyDictionary)  # each term's effect

    @cached_property
    def values(self) -> FloatArray:
        """The planes as one array, `[feature, row, col]`."""
        return np.asarray(self.planes)

    @property
    def whole(self) -> Features:
        return self.source or self

    @property
    def owned_bytes(self) -> int:
        """The memory that these take beyond their source's."""
        return 0 if self.source else self.values.nbytes

    def copy(self) -> Features:
        """With arrays of their own, which keep no larger source alive."""
        arrays: dict[str, Any] = {
            name: value.copy()
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray) and name != "values"
        }
        return replace(self, **arrays, source=None, memo=WeakKeyDictionary())

    def crop(self, window: Window) -> Features:
        is_list = isinstance(self.planes, list)
        planes = [plane[window] for plane in self.planes] if is_list else self.values[:, window[0], window[1]]
        return Features(
            self.geometry.crop(window),
            self.names,
            planes,
            self.missing[window],
            self.unseen[window],
            self.holes[window],
            None if self.nav2_cost is None else self.nav2_cost[window],
            self.robot_radius,
            None if self.height is None else self.height[window],
            self.grid,
            self.whole,
        )

    def at(self, cells: NDArray[np.intp]) -> FloatArray:
        """`[feature, n]` at flat cell indices."""
        rows, cols = np.divmod(cells, self.geometry.shape[1])
        if isinstance(self.planes, list):
            return np.array([plane[rows, cols] for plane in self.planes])
        return self.planes[:, rows, cols]

    def weighted_sum(self, weights: FloatArray) -> FloatArray:
        """`weights · features` in every cell. Unlike BLAS, both ways read a window where it lies."""
        if not isinstance(self.planes, list):
            return np.asarray(np.einsum("k,krc->rc", weights.astype(np.float32), self.planes))
        total = np.zeros(self.geometry.shape, np.float32)
        for weight, plane in zip(weights.tolist(), self.planes):
            cv2.scaleAdd(plane, weight, total, dst=total)
        return total
