"""What a model makes of a grid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import FloatArray
from ..grids import Geometry
from ..planning.navigate import Navigator

MAX_DRIFT = 0.9


@dataclass(frozen=True, eq=False)
class Costmap:
    """Learned cost per metre: finite, positive and without inflation, which planners add from `nav2_cost`."""

    geometry: Geometry
    cost: FloatArray
    drift: FloatArray | None  # [row, col, (x, y)]: moving along heading h costs cost × (1 + drift · h)
    nav2_cost: NDArray[np.uint8] | None
    neutral: float  # what unseen terrain costs
    cheap: float  # the range that 8-bit views spread their levels over
    dear: float

    def navigator(self) -> Navigator:
        return Navigator(self.geometry, self.cost, self.nav2_cost, self.drift)


def bounded(drift: FloatArray) -> FloatArray:
    """Shorten, in place, the vectors of directional cost that are longer than the search allows."""
    norm = np.sqrt(np.einsum("rca,rca->rc", drift, drift))
    drift *= (np.float32(MAX_DRIFT) / np.maximum(norm, np.float32(MAX_DRIFT)))[..., None]
    return drift
