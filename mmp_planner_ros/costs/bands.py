"""A very large map, computed a band of rows at a time, so that its features need not all be in memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..features.features import Features
from ..features.spec import FeatureSpec
from ..grids import OCCUPANCY, Grid

BAND_CELLS = 16_000_000


def needs_bands(spec: FeatureSpec, grid: Grid) -> bool:
    """Sensed layers are computed whole, since a hole in them may be of any size."""
    return math.prod(grid.geometry.shape) > BAND_CELLS and set(spec.layers) <= {OCCUPANCY}


def in_bands(
    spec: FeatureSpec, grid: Grid, reach: float, compute: Callable[[Features], Sequence[Any]]
) -> Sequence[Any]:
    """The arrays `[row, col, ...]`, or Nones, that `compute` makes by looking `reach` metres round a cell."""
    rows, cols = grid.geometry.shape
    margin = math.ceil(max(reach, spec.inflation.inflation_radius) / grid.geometry.resolution)
    height = max(BAND_CELLS // cols, margin)
    if height >= rows or not needs_bands(spec, grid):
        return compute(spec.apply(grid))
    wholes: list[Any] = []
    for top in range(0, rows, height):
        first = max(top - margin, 0)
        band = grid.crop((slice(first, min(top + height + margin, rows)), slice(0, cols)))
        parts = compute(spec.apply(band))
        wholes = wholes or [
            None if part is None else np.empty((rows, *part.shape[1:]), part.dtype) for part in parts
        ]
        for whole, part in zip(wholes, parts):
            if whole is not None:
                whole[top : top + height] = part[top - first :][:height]
    return wholes
