"""Colour and texture of an overhead image.

Cues are ratios of channels or of neighbours, so that they change little with exposure and daylight.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..arrays import FloatArray
from ..grids import COLOUR, Grid
from .filters import blur

SCALES = (0.4, 1.2, 3.5)  # metres
SURROUNDINGS = 6.0  # metres: brightness is relative to the mean this far round
DARK = 8  # added to each channel, so that the noise in black has no colour
TONES = ("brightness", "greenness", "warmth")
CUES = (*TONES, "texture", "mottling", "vegetation", "greyness")
NAMES = (
    *(f"{cue}@{scale}m" for cue in CUES for scale in SCALES),
    *(f"{tone}_contrast@{scale}m" for tone in TONES for scale in SCALES[:-1]),
)


def derive(grid: Grid) -> Iterator[FloatArray]:
    """Each cue at each scale; then how far each tone stands out from the next scale up, as kerbs do."""

    def over(layer: FloatArray, metres: float) -> FloatArray:
        return blur(layer, metres / grid.geometry.resolution)

    red, green, blue = (np.log(over(np.clip(grid.layers[name], 0, 65535), 0.15) + DARK) for name in COLOUR)
    light, greenness, warmth = (red + green + blue) / 3, green - (red + blue) / 2, red - blue
    cues = (
        light - over(light, SURROUNDINGS),
        greenness,
        warmth,
        np.tanh(np.abs(light - over(light, 0.5)) / 0.04),
        np.sqrt(_chroma(greenness - over(greenness, 0.75), warmth - over(warmth, 0.75))),
        _soft_step((greenness - 0.04) / 0.04),
        _soft_step((0.04 - _chroma(greenness, warmth)) / 0.03),
    )
    contrasts = []
    for name, cue in zip(CUES, cues):
        blurred = [over(cue, scale) for scale in SCALES]
        yield from blurred
        if name in TONES:
            contrasts += [fine - coarse for fine, coarse in pairwise(blurred)]
    yield from contrasts


def _chroma(greenness: FloatArray, warmth: FloatArray) -> FloatArray:
    return np.sqrt(greenness**2 + warmth**2 / 4)


def _soft_step(value: FloatArray) -> FloatArray:
    return 0.5 + 0.5 * np.tanh(value)
