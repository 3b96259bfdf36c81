"""Location costs as models of format 1 hold them. Nothing learns these; see `costs/location.py`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import FloatArray
from ...features.features import Features
from ...grids import Geometry, Pose
from ...grids.field import interpolated
from ...grids.json_fields import indices, number, numbers
from ..factor import Effect, Term


@dataclass(frozen=True, eq=False)
class PlaceMemory(Term):
    """A `table[row, col, channel]` of log cost (one channel) or directional cost (two).

    It applies to a map on which the sum of `weights` times `features` is much like `look`.
    """

    geometry: Geometry
    features: np.ndarray
    weights: FloatArray
    look: FloatArray
    table: FloatArray
    reach = 1e6  # the map is recognised as a whole

    @classmethod
    def from_json(cls, entry: Any, size: int) -> PlaceMemory:
        grid, features = entry["geometry"], indices(entry, "features", size, -1)
        rows, cols = indices(grid, "shape", 2**31, 2)
        geometry = Geometry(
            (rows, cols), number(grid, "resolution", 0, 1e3), Pose(*numbers(grid, "origin", 3))
        )
        look = numbers(entry, "look", rows, cols, dtype=np.float32, gaps=True)
        table = numbers(entry, "table", rows, cols, -1, dtype=np.float32)
        if table.shape[2] not in (1, 2):
            raise ValueError('"table" must have one channel or two')
        return cls(geometry, features, numbers(entry, "weights", len(features)), look, table)

    def describe(self, strength: float) -> str:
        return "location costs that apply only to the unmoved map"

    def effect(self, features: Features) -> Effect:
        if not self._is_shown_by(features.whole):
            return Effect()
        if self.table.shape[2] == 1:
            return Effect(interpolated(self.table, self.geometry, features.geometry))
        turned = Pose(yaw=self.geometry.origin.yaw - features.geometry.origin.yaw).apply(self.table)
        return Effect(drift=interpolated(turned, self.geometry, features.geometry))

    def moved(self, slots: list[int]) -> PlaceMemory:
        return replace(self, features=np.take(slots, self.features))

    def _is_shown_by(self, features: Features) -> bool:
        centres = self.geometry.centres(np.arange(self.look.size))
        inside = features.geometry.contains(centres)
        rows, cols = features.geometry.index(centres[inside])
        kept = self.look.ravel()[inside]
        difference = np.abs(self.weights @ features.values[:, rows, cols][self.features] - kept)
        shared = ~np.isnan(difference)
        if shared.sum() < 25:
            return False
        if kept[shared].std() < 0.1 and shared.sum() < 0.9 * np.isfinite(self.look).sum():
            return False  # one blank patch looks like any other
        return bool((difference[shared] <= 0.2 * kept[shared].std() + 1e-3).mean() >= 0.85)
