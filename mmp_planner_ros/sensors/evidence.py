"""What many scans say of each cell of a square window. A scan's weight is in seconds of close view."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray, IntArray
from ..grids.resample import block_at, overlap, relative

MEMORY = 3.0  # the most weight that a cell holds, so that it follows a lasting change
AGREEMENT = 0.15  # metres within which two heights are of the same surface
NEAREST_BAND, BAND_RATIO, BANDS, REFERENCE_BAND = 2.0, 1.3, 11, 6  # of range; the reference is 7 to 10 m
SHARED_CELLS = 100  # that two bands need before their intensities are compared


class Mean:
    """A running mean of some channels. Cells are flat indices, which go on through the `planes`."""

    def __init__(self, side: int, channels: int = 1, planes: int = 1) -> None:
        self._state = np.zeros((1 + channels, planes, side, side), np.float32)

    @property
    def weight(self) -> FloatArray:
        return self._state[0]

    @property
    def values(self) -> FloatArray:
        """[channel, row, col], NaN where nothing was seen."""
        return np.where(self.weight[0] > 0, self._state[1:, 0], np.float32(np.nan))

    def add(self, cells: IntArray, weight: FloatArray, *channels: FloatArray) -> None:
        held, *means = self._state.reshape(len(self._state), -1)
        total = held[cells] + weight
        for mean, channel in zip(means, channels):
            mean[cells] += (channel - mean[cells]) * (weight / total)
        held[cells] = np.minimum(total, MEMORY)

    def scroll(self, rows: int, cols: int) -> None:
        """The window has moved by so many cells."""
        shape = self._state.shape[2], self._state.shape[3]
        old, new = block_at((0, 0), shape), block_at((rows, cols), shape)
        state = np.zeros_like(self._state)
        if kept := overlap(old, new):
            state[(..., *relative(kept, new))] = self._state[(..., *kept)]
        self._state = state


class Majority(Mean):
    """The height that most scans agree on: one that disagrees takes its weight away from the one held."""

    def add(self, cells: IntArray, weight: FloatArray, *channels: FloatArray) -> None:
        (height,) = channels
        held, mean = self._state.reshape(2, -1)
        agrees = np.abs(height - mean[cells]) < AGREEMENT
        left = held[cells] - weight
        replaces = ~agrees & (left <= 0)
        held[cells[~agrees]] = np.maximum(left[~agrees], 0)
        taken = agrees | replaces
        super().add(cells[taken], weight[taken], height[taken])


class Intensity(Mean):
    """A return's intensity changes with range, which would mark the track.

    So each band of range has its own mean, and cells seen from two bands show the gain between those.
    """

    def __init__(self, side: int) -> None:
        super().__init__(side, planes=BANDS)
        self._compared = np.zeros((3, BANDS - 1))  # cells that two bands share, and their sum in each

    def add_at(self, cells: IntArray, weight: FloatArray, distance: FloatArray, values: FloatArray) -> None:
        band = np.log(np.maximum(distance, 0.1) / NEAREST_BAND) / np.log(BAND_RATIO) + 1
        self.add(np.clip(band, 0, BANDS - 1).astype(np.intp) * self.weight[0].size + cells, weight, values)

    def corrected(self) -> FloatArray:
        """As seen from the reference band; NaN where nothing was seen."""
        weight, mean = self._state
        shared = ((weight[:-1] > 0) & (weight[1:] > 0)).astype(np.float32)
        sums = (np.einsum("brc,brc->b", shared, each) for each in (shared, mean[:-1], mean[1:]))
        self._compared = 0.99 * self._compared + list(sums)
        count, nearer, farther = self._compared
        steps = np.ones(BANDS)
        np.divide(farther, nearer, out=steps[1:], where=(count > SHARED_CELLS) & (nearer > 0) & (farther > 0))
        gain = (steps.cumprod() / steps.cumprod()[REFERENCE_BAND]).astype(np.float32)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.einsum("brc,brc->rc", weight, mean) / np.einsum("brc,b->rc", weight, gain))
