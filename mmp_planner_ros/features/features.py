"""The numbers that a model prices, for each cell of some ground."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..arrays import BoolArray, FloatArray
from ..grids import Geometry, Window


@dataclass(frozen=True, eq=False)
class Features:
    """`values[feature, row, col]`, NaN where there is no data, and what else pricing needs of the grid."""

    geometry: Geometry
    names: tuple[str, ...]
    values: FloatArray
    missing: BoolArray  # some feature has no data
    unseen: BoolArray  # nothing was sensed
    holes: BoolArray  # unseen, in the midst of ground that was seen
    nav2_cost: NDArray[np.uint8] | None
    height: FloatArray | None  # metres, for uphill against downhill
    source: Features | None = None  # what these were cropped from
    memo: WeakKeyDictionary[Any, Any] = field(default_factory=WeakKeyDictionary)  # results that models keep

    @property
    def whole(self) -> Features:
        return self.source or self

    def crop(self, window: Window) -> Features:
        return Features(
            self.geometry.crop(window),
            self.names,
            self.values[:, window[0], window[1]],
            self.missing[window],
            self.unseen[window],
            self.holes[window],
            None if self.nav2_cost is None else self.nav2_cost[window],
            None if self.height is None else self.height[window],
            self.whole,
        )

    def at(self, cells: NDArray[np.intp]) -> FloatArray:
        """`[feature, n]` at flat cell indices."""
        rows, cols = np.divmod(cells, self.geometry.shape[1])
        return self.values[:, rows, cols]
