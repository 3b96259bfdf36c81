"""Terms that make cost depend on the heading, wherever the ground looks the same."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import FloatArray
from ...features.features import Features
from ...features.filters import blur, gradient
from ..factor import Effect, Term


@dataclass(frozen=True, eq=False)
class KeepRight(Term):
    """Moving is cheaper with the edge of the way on the right; at a negative strength, on the left.

    The edge is where the sum of `weights` times `features` rises, seen at a scale of `width` metres.
    """

    features: np.ndarray
    weights: FloatArray
    width: float

    @property
    def reach(self) -> float:  # type: ignore[override]
        return 3 * self.width

    def effect(self, features: Features) -> Effect:
        resolution = features.geometry.resolution
        edge = np.einsum("k,krc->rc", self.weights.astype(np.float32), features.values[self.features])
        along_x, along_y = gradient(blur(edge, self.width / resolution), resolution)
        return Effect(drift=np.nan_to_num(np.stack([along_y, -along_x], axis=-1), copy=False))

    def moved(self, slots: list[int]) -> KeepRight:
        return replace(self, features=np.take(slots, self.features))


@dataclass(frozen=True, eq=False)
class Uphill(Term):
    """Climbing is dearer and descending cheaper, by half as much on a `grade` (rise over run) as on a cliff.

    The effect is not proportional to the grade: that would add up to the same on all routes between two ends.
    """

    grade: float
    reach = 1.0

    def effect(self, features: Features) -> Effect:
        if features.height is None:
            return Effect()
        resolution = features.geometry.resolution
        rise = np.moveaxis(gradient(blur(features.height, 0.3 / resolution), resolution), 0, -1)
        steepness = np.linalg.norm(rise, axis=-1, keepdims=True)
        return Effect(drift=np.nan_to_num(rise * (steepness / (steepness**2 + np.float32(self.grade**2)))))
