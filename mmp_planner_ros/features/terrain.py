"""The shape of the ground, from elevation. Height itself is no feature."""

import cv2
import numpy as np

from ..arrays import FloatArray
from ..grids import ELEVATION, Grid
from .filters import blur, gradient

SCALES = (0.1, 0.4)  # metres
NAMES = tuple(f"{cue}@{scale}m" for scale in SCALES for cue in ("slope", "step", "roughness"))


def derive(grid: Grid) -> list[FloatArray]:
    """Slope in radians; step and roughness in metres, levelling off lest one wall set the scale."""
    height, cell = relief(grid), grid.geometry.resolution
    features = []
    for scale in SCALES:
        width = max(scale / cell, 0.6)
        smooth = blur(height, width)
        along_x, along_y = gradient(smooth, cell)
        detail = height - smooth
        features += [
            np.arctan(np.sqrt(along_x**2 + along_y**2)),
            _level_off(_spread_within(detail, max(round(width), 1)), 0.5),
            _level_off(np.sqrt(np.abs(blur(detail**2, width))), 0.2),
        ]
    return features


def relief(grid: Grid) -> FloatArray:
    """Elevation above the lowest ground in the grid, which keeps float32's digits for the detail."""
    height = grid.layers[ELEVATION]
    height = np.where(np.isfinite(height), height, np.float32(np.nan))
    return np.asarray(height - np.fmin.reduce(height, axis=None))


def _spread_within(layer: FloatArray, cells: int) -> FloatArray:
    """The highest less the lowest known value within `cells` of each cell."""
    missing, square = np.isnan(layer), np.ones((2 * cells + 1,) * 2, np.uint8)
    highest, lowest = (
        cv2.dilate(np.where(missing, np.float32(-1e9), side), square) for side in (layer, -layer)
    )
    return np.where(missing, layer, highest + lowest)


def _level_off(metres: FloatArray, limit: float) -> FloatArray:
    return limit * np.tanh(metres / limit)
