"""What one cloud shows of each cell: the ground, and what stands on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import BoolArray, FloatArray, IntArray
from .gaps import interpolated

STEEPEST = 0.5  # rise over run; what climbs faster stands on the ground
CLUTTER = 0.15  # metres above the ground, under which a return is the ground's own roughness or noise
FREE_GAP = 1.0  # metres between returns from bare ground, in which nothing can stand unseen
BLOCK = 8  # cells a side, over which reflections are told from the ground
PIT = 0.5  # metres: a return so far under every block near it is a reflection,
PIT_CELLS = 3  # where each block's lowest few cells are left out
_HIGH = np.float32(1e6)


@dataclass(frozen=True, eq=False)
class Scan:
    """`cells` are flat indices. The ground is known in some of them, `ground_cells`."""

    cells: IntArray
    height: FloatArray  # metres above the ground, 0 where it is bare
    ground_cells: IntArray
    bare: BoolArray
    ground: FloatArray  # metres above the sensor
    appearance: Sequence[FloatArray]  # of the ground: the mean of each channel that was given


def scan_of(
    cell: IntArray, z: FloatArray, channels: list[FloatArray], side: int, resolution: float, headroom: float
) -> Scan:
    """From each point's flat cell in a square grid, its metres above the sensor, and its other channels.

    Returns more than `headroom` metres above the ground are overhangs, and are passed over.
    """
    size = side * side
    # Where an index repeats, the last assignment holds. np.minimum.at is many times slower before NumPy 1.25.
    upward = np.argsort((z * 100).astype(np.int16), kind="stable")
    lowest = np.full(size, np.nan, np.float32)
    lowest[cell[upward[::-1]]] = z[upward[::-1]]
    ground = _ground(lowest.reshape(side, side), resolution)
    above = z - interpolated(ground).ravel()[cell]

    in_the_way = upward[((above > -PIT) & (above < headroom))[upward]]
    top = np.full(size, np.nan, np.float32)
    top[cell[in_the_way]] = above[in_the_way]
    top[top < CLUTTER] = 0
    is_ground = ~np.isnan(ground.ravel())
    bare, blocked = is_ground & (top == 0), top > 0
    near_bare = _grown(bare, side, FREE_GAP / 2 / resolution)
    # Beams that pass low over a cell clear it. Beside an obstacle, a slight error of pose would clear that.
    top[~_grown(~near_bare, side, FREE_GAP / 2 / resolution) & ~blocked] = 0
    top[_grown(blocked, side, 1) & ~blocked & ~bare] = np.nan
    # Under an obstacle, the lowest return may be its foot. In undergrowth there is nothing better.
    is_ground &= bare | ~_grown(near_bare, side, FREE_GAP / resolution)

    # The mean, since the lowest of many returns lies lower than that of few, which would mark the track.
    on_ground = np.flatnonzero(above < CLUTTER)
    under = cell[on_ground]
    ground_cells = np.flatnonzero(is_ground)
    cells = np.flatnonzero(~np.isnan(top))
    count = np.bincount(under, minlength=size)[ground_cells]
    level, *appearance = (
        np.bincount(under, channel[on_ground], size)[ground_cells] / count for channel in (z, *channels)
    )
    return Scan(cells, top[cells], ground_cells, bare[ground_cells], level, appearance)


def _grown(marked: BoolArray, side: int, cells: float) -> BoolArray:
    square = np.ones((2 * max(round(cells), 1) + 1,) * 2, np.uint8)
    return np.asarray(cv2.dilate(marked.reshape(side, side).view(np.uint8), square).view(bool).ravel())


def _ground(lowest: FloatArray, resolution: float) -> FloatArray:
    """Each cell's lowest return if that is the ground, and NaN if it is a roof, a canopy or a reflection."""
    lowest = np.where(lowest > _floor(lowest) - PIT, lowest, _HIGH)
    envelope = lowest
    for cells in (1, 2, 4, 8, 16):
        nearby = cv2.erode(envelope, np.ones((2 * cells + 1,) * 2, np.uint8))
        envelope = np.minimum(envelope, nearby + np.float32(STEEPEST * cells * resolution))
    is_ground = (lowest < envelope + CLUTTER) & (lowest < _HIGH)
    # Above the sensor, a hillside joins the ground below, and the underside of a tree or a bridge does not.
    count, labels = cv2.connectedComponents(cv2.dilate(is_ground.view(np.uint8), np.ones((5, 5), np.uint8)))
    patch, joined = labels.astype(np.intp), np.zeros(count, bool)
    joined[patch[is_ground & (lowest < 0)]] = True
    return np.where(is_ground & joined[patch], lowest, np.float32(np.nan))


def _floor(lowest: FloatArray) -> FloatArray:
    """How low the ground near each cell goes, leaving aside a few cells of each block."""
    blocks = len(lowest) // BLOCK
    by_block = lowest.reshape(blocks, BLOCK, blocks, BLOCK).swapaxes(1, 2).reshape(blocks, blocks, -1)
    low = np.fmin(np.sort(by_block)[..., PIT_CELLS], _HIGH)
    floor = cv2.erode(low, np.ones((3, 3), np.uint8))
    return np.asarray(floor.repeat(BLOCK, axis=0).repeat(BLOCK, axis=1))
