"""The one owner of metres ↔ cells.

Arrays are indexed [row, col] = [y, x] with row 0 at the origin. Points in metres are (x, y); points in cells
are (row, col), with a cell's centre at whole numbers.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import BoolArray, FloatArray, IntArray
from ..errors import MmpError
from ..limits import MAX_CELLS, SHRINK, require_within

Window = tuple[slice, slice]


class Pose(NamedTuple):
    """A frame's pose in its parent: metres and radians."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    @property
    def rotation(self) -> FloatArray:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, -sin], [sin, cos]])

    def apply(self, points: ArrayLike) -> FloatArray:
        """Points of this frame, in the parent."""
        return np.asarray(points, dtype=float) @ self.rotation.T + (self.x, self.y)

    def compose(self, child: Pose) -> Pose:
        """The pose in the parent of a frame that lies at `child` in this one."""
        x, y = self.apply(child[:2]).tolist()
        return Pose(x, y, self.yaw + child.yaw)

    def inverse(self) -> Pose:
        x, y = (self.rotation.T @ (-self.x, -self.y)).tolist()
        return Pose(x, y, -self.yaw)


@dataclass(frozen=True)
class Geometry:
    """A grid's size and pose. `origin` is the outer corner of cell (0, 0)."""

    shape: tuple[int, int]
    resolution: float
    origin: Pose = Pose()  # noqa: RUF009 (immutable)

    def __post_init__(self) -> None:
        rows, cols = map(int, self.shape)
        # Messages carry the resolution as float32. Rounding makes a topic's map equal the file's.
        object.__setattr__(self, "resolution", float(f"{self.resolution:.7g}"))
        object.__setattr__(self, "shape", (rows, cols))
        object.__setattr__(self, "origin", Pose(*map(float, self.origin)))
        if rows < 1 or cols < 1:
            raise MmpError(f"the grid is empty: {cols} × {rows} cells")
        if not 1e-3 <= self.resolution <= 1e3:
            raise MmpError(f"the resolution must be from 0.001 to 1000 metres a cell, not {self.resolution}")
        if not all(abs(value) < 1e9 for value in self.origin):
            raise MmpError(f"the origin is not a place on Earth: {list(self.origin)}")
        require_within("cells in the grid", rows * cols, MAX_CELLS, SHRINK)

    def to_cells(self, points: ArrayLike) -> FloatArray:
        """(x, y) in metres → fractional (row, col)."""
        local = (np.asarray(points, dtype=float) - self.origin[:2]) @ self.origin.rotation
        return np.ascontiguousarray(local[..., ::-1]) / self.resolution - 0.5

    def to_metres(self, cells: ArrayLike) -> FloatArray:
        """Fractional (row, col) → (x, y) in metres."""
        return self.origin.apply((np.asarray(cells, dtype=float)[..., ::-1] + 0.5) * self.resolution)

    def centres(self, cells: IntArray) -> FloatArray:
        """Flat cell indices → (x, y) in metres."""
        return self.to_metres(np.column_stack(np.unravel_index(cells, self.shape)))

    def index(self, points: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The rows and the columns of the cells under `points`; the nearest cell for a point outside."""
        cells = np.clip(np.floor(self.to_cells(points) + 0.5), 0, np.subtract(self.shape, 1)).astype(np.intp)
        return cells[..., 0], cells[..., 1]

    def contains(self, points: ArrayLike) -> BoolArray:
        cells = self.to_cells(points) + 0.5
        return np.asarray(((cells >= 0) & (cells < self.shape)).all(axis=-1))

    @property
    def corners(self) -> FloatArray:
        """The four outer corners in metres, anticlockwise from the origin."""
        return self.to_metres(np.array([[0, 0], [0, 1], [1, 1], [1, 0]]) * self.shape - 0.5)

    def window(self, points: ArrayLike, margin: float = 0.0) -> Window:
        """The smallest block of this grid's cells that holds `points` and `margin` metres round them."""
        reach = math.ceil(margin / self.resolution - 1e-6)
        rows, cols = (
            slice(max(int(at.min()) - reach, 0), min(int(at.max()) + reach + 1, size))
            for at, size in zip(self.index(points), self.shape)
        )
        return rows, cols

    def crop(self, window: Window) -> Geometry:
        rows, cols = window
        x, y = self.to_metres((rows.start - 0.5, cols.start - 0.5))
        shape = (rows.stop - rows.start, cols.stop - cols.start)
        return Geometry(shape, self.resolution, Pose(x, y, self.origin.yaw))

    def upright(self) -> Geometry:
        """The same cells, turned about the origin to a yaw of 0."""
        return Geometry(self.shape, self.resolution, self.origin._replace(yaw=0.0))

    def cells_from(self, other: Geometry) -> FloatArray:
        """The 2×3 affine map from `other`'s (col, row) to this grid's, as OpenCV's warps take it."""
        zero, along_cols, along_rows = self.to_cells(other.to_metres([[0, 0], [0, 1], [1, 0]]))[:, ::-1]
        return np.column_stack([along_cols - zero, along_rows - zero, zero])


def extent_text(points: FloatArray) -> str:
    """Where some points lie, for a message."""
    (left, bottom), (right, top) = points.min(axis=0), points.max(axis=0)
    return f"x {left:.1f} to {right:.1f} and y {bottom:.1f} to {top:.1f} m"
