"""Uphill against downhill."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...features.features import Features
from ...features.filters import blur, gradient
from ...grids.json_fields import number
from ..factor import Effect, Term


@dataclass(frozen=True, eq=False)
class Uphill(Term):
    """Climbing costs more and descending less, by half as much on a `grade` (rise over run) as on a cliff.

    The effect is not proportional to the grade: that would add up to the same on all routes between two ends.
    """

    grade: float
    reach = 1.0

    @classmethod
    def from_json(cls, entry: Any, size: int) -> Uphill:
        return cls(number(entry, "grade", 0.001, 100))

    def describe(self, strength: float) -> str:
        return f"avoid steep {'climbs' if strength > 0 else 'descents'}"

    def effect(self, features: Features) -> Effect:
        if features.height is None:
            return Effect()
        resolution = features.geometry.resolution
        rise = np.moveaxis(gradient(blur(features.height, 0.3 / resolution), resolution), 0, -1)
        steepness = np.linalg.norm(rise, axis=-1, keepdims=True)
        return Effect(drift=np.nan_to_num(rise * (steepness / (steepness**2 + np.float32(self.grade**2)))))
