"""Colour and texture of an overhead image."""

import numpy as np

from ..arrays import FloatArray
from ..grids import COLOUR, Grid
from .filters import blur

SCALES = (0.4, 1.2, 3.5)  # metres
CUES = ("brightness", "green", "red", "blue", "grey", "dark", "bright", "texture")
NAMES = tuple(f"{cue}@{scale}m" for cue in CUES for scale in SCALES)


def derive(grid: Grid) -> list[FloatArray]:
    cell = grid.geometry.resolution
    red, green, blue = (np.log(np.maximum(blur(grid.layers[name], 0.15 / cell), 0) + 16) for name in COLOUR)
    light = (red + green + blue) / 3
    relative = light - blur(light, 6 / cell)
    greenness, warmth = green - (red + blue) / 2, red - blue
    cues = (
        relative,
        _above(greenness, 0.04, 0.02),
        _above(warmth - greenness, 0.08, 0.04),
        _above(-warmth, 0.06, 0.04),
        _above(-np.hypot(greenness, warmth / 2), -0.04, 0.015),
        _above(-relative, 0.25, 0.1),
        _above(relative, 0.25, 0.1),
        np.tanh(np.abs(light - blur(light, 0.5 / cell)) / 0.04),
    )
    return [blur(cue, scale / cell) for cue in cues for scale in SCALES]


def _above(value: FloatArray, threshold: float, softness: float) -> FloatArray:
    return 0.5 + 0.5 * np.tanh((value - threshold) / (2 * softness))
