"""An occupancy map reduced to what registration needs: walls, free space and the faces between them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ...arrays import FloatArray, IntArray
from ..geometry import Geometry, Pose
from ..grid import OCCUPANCY, OCCUPIED, Grid
from ..json_fields import pack, unpack
from ..resample import block_at, block_round, hull, placed, relative

Image = NDArray[Any]

UNKNOWN, FREE, WALL = 0, 1, 2  # in this order, so that a wall wins when cells are merged
KEPT_CELLS = 7_000_000  # a larger map is kept at a coarser resolution
COARSEST = 0.5  # metres a cell; a site stops growing where it would need more
BORDER = 4  # unknown cells round the map, so that a point just outside can still match its outer wall
TOLERANCE = 0.1  # metres by which two maps may differ on one wall
CLUTTER_SIZE = 2.5  # metres: anything smaller that stands free may have been moved
CLUTTER_WEIGHT = 0.25
COMPARED_FACES = 20_000
MOST_WIDENING = 50  # cells
LONGEST_SIDE = 30_000  # cells; OpenCV warps nothing longer than 32,767
WORTH_ADDING = 1.0  # square metres newly seen, or metres of wall changed


class Faces(NamedTuple):
    """Points on the sides of walls that face free space."""

    points: FloatArray
    normals: FloatArray
    lengths: FloatArray  # metres of wall that each point stands for
    weights: FloatArray  # 1, or CLUTTER_WEIGHT


class Comparison(NamedTuple):
    """Metres of one map's walls, laid over another. Clutter confirms in full, and otherwise counts less."""

    confirmed: float  # beyond what chance would give
    contradicted: float
    unseen: float


@dataclass(frozen=True, eq=False)
class Walls:
    geometry: Geometry
    cells: Image  # UNKNOWN, FREE or WALL
    _by_reach: dict[int, tuple[Image, float]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, grid: Grid) -> Walls:
        occupancy = grid.layers[OCCUPANCY]
        cells = (occupancy >= 0).view(np.uint8)
        cells += (occupancy >= OCCUPIED).view(np.uint8)
        return cls(grid.geometry, cells)._trimmed()

    def _trimmed(self) -> Walls:
        """The known part with a border round it, in at most KEPT_CELLS."""
        col, row, cols, rows = cv2.boundingRect(self.cells)
        known = block_at((row, col), (max(rows, 1), max(cols, 1)))
        part = Walls(self.geometry.crop(known), self.cells[known])
        part = part.coarser(_factor_to_fit(*part.cells.shape))
        cells = np.pad(part.cells, BORDER)
        return Walls(part.geometry.crop(block_at((-BORDER, -BORDER), cells.shape)), cells)

    def coarser(self, factor: int) -> Walls:
        """With each square of `factor` cells a side merged into one."""
        if factor <= 1:
            return self
        merged = cv2.dilate(
            self.cells, np.ones(np.minimum(self.cells.shape, factor), np.uint8), anchor=(0, 0)
        )
        cells = np.ascontiguousarray(merged[::factor, ::factor])
        return Walls(Geometry(cells.shape, self.geometry.resolution * factor, self.geometry.origin), cells)

    @cached_property
    def faces(self) -> Faces:
        outlines, _ = cv2.findContours(
            (self.cells == WALL).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
        )
        if not outlines:
            return Faces(np.empty((0, 2)), np.empty((0, 2)), np.empty(0), np.empty(0))
        counts = np.array([len(outline) for outline in outlines])
        starts = np.cumsum(counts) - counts
        at = np.concatenate(outlines)[:, 0]  # (col, row)
        first = np.repeat(starts, counts)
        count = np.repeat(counts, counts)
        index = np.arange(len(at))
        ahead, behind = (at.take(first + (index - first + step) % count, axis=0) for step in (2, -2))
        normals = (ahead - behind)[:, ::-1] * (-1.0, 1.0)
        normals /= np.maximum(np.hypot(*normals.T), 1)[:, None]
        # Two cells out as well: a map that was turned as a picture has a fringe of unknown round its walls.
        outward = np.where(count[:, None] > 4, normals, (1, 0))  # a post has no normal
        out = (at + np.rint(outward * cells).astype(int) for cells in (1, 2))
        facing = np.flatnonzero(np.any([self.cells[to[:, 1], to[:, 0]] == FREE for to in out], axis=0))
        spans = (np.maximum.reduceat(at, starts) - np.minimum.reduceat(at, starts)).max(axis=1)
        cell = self.geometry.resolution
        weights = np.repeat(np.where(spans * cell < CLUTTER_SIZE, CLUTTER_WEIGHT, 1), counts)[facing]
        points = self.geometry.to_metres(at.take(facing, axis=0)[:, ::-1])
        normals = normals.take(facing, axis=0) @ self.geometry.origin.rotation.T
        return Faces(points, normals, np.full(len(points), cell), weights)

    @cached_property
    def length(self) -> float:
        """Metres of wall, with clutter counting less."""
        return float(self.faces.lengths @ self.faces.weights)

    @cached_property
    def nearest(self) -> IntArray:
        """For each cell, the index of the nearest point of `faces`."""
        others = np.ones(self.cells.shape, np.uint8)
        at = self.geometry.index(self.faces.points)
        others[at] = 0
        _, labels = cv2.distanceTransformWithLabels(others, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
        indices = np.zeros(labels.max() + 1, np.int32)
        indices[np.asarray(labels, np.int32)[at]] = np.arange(len(at[0]))
        return indices.take(np.asarray(labels, np.int32))

    @cached_property
    def is_crop(self) -> bool:
        """Whether open floor runs off the edges, as it does where a part was cut from a larger map."""
        cells = self.cells[BORDER:-BORDER, BORDER:-BORDER]
        depth = math.ceil(1 / self.geometry.resolution)
        strips = cells[:depth], cells[-depth:], cells.T[:depth], cells.T[-depth:]
        return bool(np.concatenate([(strip == FREE).all(axis=0) for strip in strips]).mean() > 0.1)

    def faces_over(self, other: Walls, pose: Pose, count: int) -> Faces:
        """At most `count` of the faces within the bounds of `other`, in which this frame lies at `pose`."""
        corners = pose.inverse().apply(other.geometry.corners)
        x, y = self.faces.points.T
        (left, bottom), (right, top) = corners.min(axis=0), corners.max(axis=0)
        inside = np.flatnonzero((x > left) & (x < right) & (y > bottom) & (y < top))
        step = max(math.ceil(len(inside) / count), 1)
        points, normals, lengths, weights = (values.take(inside[::step], axis=0) for values in self.faces)
        return Faces(points, normals, lengths * step, weights)

    def compare(self, other: Walls, pose: Pose) -> Comparison:
        """How the faces of `other`, whose frame lies at `pose`, fall on this map."""
        reach = round(
            max(TOLERANCE, self.geometry.resolution, other.geometry.resolution) / self.geometry.resolution
        )
        widened, odds = self._widened(min(reach, MOST_WIDENING))
        points, _, lengths, weights = other.faces_over(self, pose, COMPARED_FACES)
        points = pose.apply(points)
        found = widened[self.geometry.index(points)] * self.geometry.contains(points)
        on_wall, on_floor, weighted = found == WALL, found == FREE, lengths * weights
        confirmed = max(lengths @ on_wall - odds * (lengths @ on_floor), 0)
        return Comparison(
            float(confirmed), float(weighted @ on_floor), float(other.length - weighted @ (found != UNKNOWN))
        )

    def _widened(self, reach: int) -> tuple[Image, float]:
        """The cells with walls widened by `reach`, and the odds that a point falls on one by chance."""
        if reach not in self._by_reach:
            square = np.ones((2 * reach + 1,) * 2, np.uint8)
            near, deep = cv2.dilate(self.cells, square) == WALL, cv2.erode(self.cells, square) == WALL
            cells = np.maximum(self.cells, near.view(np.uint8) * np.uint8(WALL))
            cells[deep & (reach > 0)] = FREE  # no face can lie deep inside a wall either
            walls, floor = (np.count_nonzero(cells == kind) for kind in (WALL, FREE))
            odds = int(walls) / max(int(floor), 1)
            # In a coarse and crowded map, widening leaves so little floor that any map would fit.
            self._by_reach[reach] = self._widened(reach // 2) if reach and odds > 2 else (cells, odds)
        return self._by_reach[reach]

    def drawn_on(self, geometry: Geometry, pose: Pose) -> Image:
        """The cells on a `geometry` whose frame lies at `pose` in this one."""
        source = self.coarser(math.ceil(geometry.resolution / self.geometry.resolution - 0.01))
        affine = source.geometry.cells_from(placed(geometry, pose))
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source.cells, affine, geometry.shape[::-1], flags=flags)

    def including(self, grid: Grid, pose: Pose) -> Walls:
        if OCCUPANCY not in grid.layers:
            return self
        new = Walls.of(grid)
        corners = pose.inverse().apply(new.geometry.corners)
        rows, cols = (span.stop - span.start for span in self._block_with(corners))
        factor = _factor_to_fit(rows, cols, slack=1.5)
        if factor > 1 and factor * self.geometry.resolution > COARSEST:
            return self
        old = self.coarser(factor)
        block = old._block_with(corners)
        geometry = old.geometry.crop(block)
        cells = np.zeros(geometry.shape, np.uint8)
        cells[relative(block_at((0, 0), old.cells.shape), block)] = old.cells
        drawn = new.drawn_on(geometry, pose)
        gained = np.count_nonzero((cells == UNKNOWN) & (drawn != UNKNOWN)) * geometry.resolution**2
        changed = new.compare(self, pose).contradicted + self.compare(new, pose.inverse()).contradicted
        if max(gained, changed) < WORTH_ADDING:
            return self
        return Walls(geometry, cv2.copyTo(drawn, drawn, cells))._trimmed()

    def _block_with(self, points: FloatArray) -> tuple[slice, slice]:
        return hull([block_at((0, 0), self.geometry.shape), block_round(self.geometry, points)])

    def to_json(self) -> dict[str, Any]:
        shape, resolution, origin = self.geometry.shape, self.geometry.resolution, self.geometry.origin
        return {"shape": shape, "resolution": resolution, "origin": origin, "walls": pack(self.cells, "u1")}

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> Walls:
        geometry = Geometry(entry["shape"], entry["resolution"], Pose._make(entry["origin"]))
        cells = unpack(entry["walls"], "u1", KEPT_CELLS).reshape(geometry.shape)
        if (
            min(cells.shape) <= 2 * BORDER
            or cells.max() > WALL
            or cells.sum() != cells[BORDER:-BORDER, BORDER:-BORDER].sum()
        ):
            raise ValueError("its cells are not those of a map")
        return cls(geometry, cells)


def _factor_to_fit(rows: int, cols: int, slack: float = 1.0) -> int:
    """By how much cells must be merged to leave at most `slack` times KEPT_CELLS, with the border."""
    factor = max(rows, cols) // LONGEST_SIDE + 1
    while (rows // factor + 2 * BORDER + 1) * (cols // factor + 2 * BORDER + 1) > slack * KEPT_CELLS:
        factor += 1
    return factor
