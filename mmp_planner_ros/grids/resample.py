"""Blocks of cells, and moving layers from one geometry to another."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import product

import cv2
import numpy as np

from ..arrays import FloatArray
from .geometry import Geometry, Pose, Window
from .grid import OCCUPANCY, Grid, holds_classes


def lattice_offset(inner: Geometry, outer: Geometry) -> tuple[int, int] | None:
    """The (row, col) in `outer` of `inner`'s first cell, if their cells coincide."""
    if inner.resolution != outer.resolution or abs(inner.origin.yaw - outer.origin.yaw) > 1e-6:
        return None
    row, col = (outer.to_cells(inner.origin[:2]) + 0.5).tolist()
    return (round(row), round(col)) if max(abs(row - round(row)), abs(col - round(col))) < 0.02 else None


def block_round(lattice: Geometry, points: FloatArray, step: int = 1) -> Window:
    """The block of `lattice`, continued past its edges, that holds `points`, in multiples of `step`."""
    edges = lattice.to_cells(points) + 0.5
    # The tolerance keeps a corner that lies on a cell's edge from claiming the next cell.
    low = np.floor((edges.min(axis=0) + 0.02) / step)
    high = np.ceil((edges.max(axis=0) - 0.02) / step)
    rows, cols = (slice(int(a) * step, int(max(b, a + 1)) * step) for a, b in zip(low, high))
    return rows, cols


def overlap(first: Window, second: Window) -> Window | None:
    rows, cols = (slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second))
    return (rows, cols) if rows.start < rows.stop and cols.start < cols.stop else None


def hull(blocks: Iterable[Window]) -> Window:
    rows, cols = (slice(min(s.start for s in spans), max(s.stop for s in spans)) for spans in zip(*blocks))
    return rows, cols


def block_at(corner: tuple[int, int], shape: tuple[int, int]) -> Window:
    return slice(corner[0], corner[0] + shape[0]), slice(corner[1], corner[1] + shape[1])


def tile_at(key: tuple[int, int], side: int) -> Window:
    """The cells of a square tile, by its row and column among tiles."""
    return block_at((key[0] * side, key[1] * side), (side, side))


def tiles_under(block: Window, side: int) -> Iterator[tuple[tuple[int, int], Window, Window]]:
    """Each tile that `block` touches, with their shared cells as the tile and as the block count them."""
    rows, cols = (range(span.start // side, (span.stop - 1) // side + 1) for span in block)
    for key in product(rows, cols):
        cells = tile_at(key, side)
        if shared := overlap(cells, block):
            yield key, relative(shared, cells), relative(shared, block)


def relative(block: Window, to: Window) -> Window:
    """`block` counted from the first cell of `to`."""
    rows, cols = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(block, to))
    return rows, cols


def placed(geometry: Geometry, frame: Pose) -> Geometry:
    """`geometry` as seen from the parent of its frame, which lies at `frame` there."""
    if frame == Pose():
        return geometry
    x, y, yaw = frame.compose(geometry.origin)
    return Geometry(geometry.shape, geometry.resolution, Pose(x, y, math.remainder(yaw, math.tau)))


def resample(grid: Grid, onto: Geometry) -> Grid:
    """The grid's layers on another geometry of the same frame, NaN where it does not reach."""
    if grid.geometry == onto:
        return grid
    if (corner := lattice_offset(grid.geometry, onto)) is not None:
        have = block_at(corner, grid.geometry.shape)
        want = block_at((0, 0), onto.shape)
        layers = {name: _shift(layer, have, want) for name, layer in grid.layers.items()}
    else:
        source = grid.crop(grid.geometry.window(onto.corners, 2 * grid.geometry.resolution))
        layers = {name: _warp(name, layer, source.geometry, onto) for name, layer in source.layers.items()}
    return Grid(onto, layers, grid.frame)


def _shift(layer: FloatArray, have: Window, want: Window) -> FloatArray:
    shifted = np.full((want[0].stop, want[1].stop), np.nan, np.float32)
    if shared := overlap(have, want):
        shifted[shared] = layer[relative(shared, have)]
    return shifted


def _warp(name: str, layer: FloatArray, source: Geometry, onto: Geometry) -> FloatArray:
    """Labels keep their values. Measurements are blended, or a slope would turn into stairs."""
    layer, affine = np.ascontiguousarray(layer), source.cells_from(onto)

    def warped(interpolation: int) -> FloatArray:
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(layer, affine, onto.shape[::-1], flags=flags, borderValue=(math.nan,)), np.float32
        )

    nearest = warped(cv2.INTER_NEAREST)
    if name == OCCUPANCY or holds_classes(name):
        return nearest
    blended = warped(cv2.INTER_LINEAR)
    return np.where(np.isnan(blended), nearest, blended)  # blending alone would widen every hole
