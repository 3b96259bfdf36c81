"""Keeping to one side of a corridor."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import FloatArray
from ...features.features import Features
from ...features.filters import blur, gradient
from ...grids.json_fields import indices, number, numbers
from ..factor import Effect, Term


@dataclass(frozen=True, eq=False)
class KeepToSide(Term):
    """Moving is cheaper with the edge of the way on the right; at a negative strength, on the left.

    The edge is where the sum of `weights` times `features` rises, seen at a scale of `width` metres.
    """

    features: np.ndarray
    weights: FloatArray
    width: float

    @classmethod
    def from_json(cls, entry: Any, size: int) -> KeepToSide:
        features = indices(entry, "features", size, -1)
        return cls(features, numbers(entry, "weights", len(features)), number(entry, "width", 0.01, 100))

    def describe(self, strength: float) -> str:
        return f"keep {'right' if strength > 0 else 'left'}"

    @property
    def reach(self) -> float:  # type: ignore[override]
        return 3 * self.width

    def effect(self, features: Features) -> Effect:
        resolution = features.geometry.resolution
        edge = np.einsum("k,krc->rc", self.weights.astype(np.float32), features.values[self.features])
        along_x, along_y = gradient(blur(edge, self.width / resolution), resolution)
        return Effect(drift=np.nan_to_num(np.stack([along_y, -along_x], axis=-1), copy=False))

    def moved(self, slots: list[int]) -> KeepToSide:
        return replace(self, features=np.take(slots, self.features))
