"""Speeds as a mask for Nav2's SpeedFilter, in percent: an absolute limit can raise a controller's speed."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import FloatArray
from ..features.inflation import INSCRIBED, UNKNOWN
from ..grids import Geometry
from ..grids.resample import block_round
from .costmap import Costmap

DECELERATION = 0.5  # m/s², a fifth of what Nav2's velocity smoother allows
CELL = 0.1  # metres, unless a mask would then have more than MASK_CELLS, or braking take more than STEPS
MASK_CELLS, STEPS = 4_000_000, 64
NONE = 1e6  # stands for no limit


class Limits(NamedTuple):
    """Upper bounds on speed. NaN is unknown, where the filter keeps the limit that it last had."""

    geometry: Geometry
    values: FloatArray

    def coarser(self, cell: float) -> Limits:
        """The least in each square of about `cell` metres."""
        size = max(round(cell / self.geometry.resolution), 1)
        square = np.ones((size, size), np.uint8)
        least = cv2.erode(self.values, square, anchor=(0, 0), borderType=cv2.BORDER_REPLICATE)[::size, ::size]
        geometry = Geometry(least.shape[:2], size * self.geometry.resolution, self.geometry.origin)
        return Limits(geometry, np.asarray(least, np.float32))


def braking(speed: FloatArray, costmap: Costmap, deceleration: float = DECELERATION) -> Limits:
    """No faster than lets the robot slow down for any cell that it can drive to."""
    geometry, nav2_cost = costmap.geometry, costmap.nav2_cost
    distance = float(speed.max()) ** 2 / (2 * deceleration)
    cell = max(CELL, distance / STEPS, geometry.resolution * math.sqrt(speed.size / MASK_CELLS))
    coarse, anywhere = Limits(geometry, speed).coarser(cell)
    is_open = True if nav2_cost is None else (nav2_cost < INSCRIBED) | (nav2_cost == UNKNOWN)
    squares = Limits(geometry, np.where(is_open, speed**2, np.float32(NONE))).coarser(cell).values
    blocked = squares == NONE
    gain = np.float32(2 * deceleration * coarse.resolution)
    for step in range(math.ceil(distance / coarse.resolution)):
        shape = cv2.MORPH_RECT if step % 2 else cv2.MORPH_CROSS  # in turn, which spreads nearly in a circle
        nearby = cv2.erode(squares, cv2.getStructuringElement(shape, (3, 3))) + gain
        np.minimum(squares, nearby, out=squares, where=~blocked)
    return Limits(coarse, np.where(blocked, anywhere, np.sqrt(squares)))


def combined(parts: list[Limits]) -> Limits:
    """The least of all, on upright cells, since the filter ignores a mask's yaw."""
    if len(parts) == 1 and not parts[0].geometry.origin.yaw:
        return parts[0]
    corners = np.vstack([part.geometry.corners for part in parts])
    cell = max(CELL, math.sqrt(np.ptp(corners, axis=0).prod() / MASK_CELLS))
    lattice = Geometry((1, 1), cell)
    onto = lattice.crop(block_round(lattice, corners))
    least = np.full(onto.shape, NONE, np.float32)
    for geometry, values in parts:
        # Every cell that a limit touches must get it, so it is widened by half a cell's diagonal.
        rim = math.ceil(0.71 * cell / geometry.resolution)
        rows, cols = geometry.shape
        padded = np.pad(np.nan_to_num(values, nan=-1), rim, constant_values=NONE)
        source = geometry.crop((slice(-rim, rows + rim), slice(-rim, cols + rim)))
        if geometry.resolution > 2 * cell:  # one of its own cells would be far too much
            warped = _widened(_nearest(padded, source, onto), 1)
        else:
            warped = _nearest(_widened(padded, rim), source, onto)
        np.minimum(least, warped, out=least)
    return Limits(onto, np.where(least < 0, np.float32(np.nan), least))


def _widened(values: FloatArray, cells: int) -> FloatArray:
    return np.asarray(cv2.erode(values, np.ones((2 * cells + 1,) * 2, np.uint8)))


def _nearest(values: FloatArray, source: Geometry, onto: Geometry) -> FloatArray:
    flags, size = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, onto.shape[::-1]
    return np.asarray(cv2.warpAffine(values, source.cells_from(onto), size, flags=flags, borderValue=(NONE,)))


def percentages(shares: FloatArray) -> np.ndarray:
    """Shares of the top speed as 1 to 100, rounded down; or -1. To the filter, 0 would mean no limit."""
    return np.asarray(np.nan_to_num(np.clip(shares * 100 + 1e-3, 1, 100), nan=-1).astype(np.int8))
