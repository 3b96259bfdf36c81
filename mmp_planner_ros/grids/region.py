"""A part of the plane that a user points at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import BoolArray, FloatArray
from .geometry import Geometry


@dataclass(frozen=True, eq=False)
class Region:
    """A polygon: (n, 2) `corners` in metres. With one corner it is a spot."""

    corners: FloatArray

    @classmethod
    def disc(cls, centre: Sequence[float], radius: float) -> Region:
        angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
        return cls(np.asarray(centre) + radius * np.column_stack([np.cos(angles), np.sin(angles)]))

    def mask(self, geometry: Geometry) -> BoolArray:
        """The cells inside the polygon or under its edge."""
        sixteenths = np.clip(geometry.to_cells(self.corners)[:, ::-1], -1e6, 1e6) * 16
        mask = np.zeros(geometry.shape, np.uint8)
        cv2.fillPoly(mask, [sixteenths.round().astype(np.int32)], (1,), shift=4)
        return mask.astype(bool)
