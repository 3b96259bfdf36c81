"""A trace of the routes that a model learned from, so that evaluation can tell them from new ones."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import FloatArray
from ..demonstrations.polyline import length, points_at, resample
from ..errors import MmpError
from ..grids.json_fields import pack, unpack
from ..limits import MAX_MODEL_BYTES

TOLERANCE = 0.012  # metres: a route survives rounding to centimetres
NEAR = 0.3  # metres within which another drive along the same way would pass
CHUNK = 4000  # characters, past which a chunk is closed


@dataclass(frozen=True, eq=False)
class Taught:
    """Packed rows of x and y in millimetres, and 1 where a route begins. A step repacks the last chunk."""

    chunks: tuple[str, ...] = ()

    def including(self, *routes: FloatArray) -> Taught:
        taught = self
        for route in routes:
            count = max(round(length(route) / 3), 8)
            taught = taught.with_probes(points_at(route, (np.arange(count) + 0.5) / count))
        return taught

    def with_probes(self, points: FloatArray) -> Taught:
        rows = np.column_stack([np.round(1000 * points), np.arange(len(points)) == 0])
        chunks = self.chunks
        if chunks and len(chunks[-1]) < CHUNK:
            rows, chunks = np.vstack([_rows(chunks[-1]), rows]), chunks[:-1]
        return Taught((*chunks, pack(rows, "<i8")))

    def overlaps(self, route: FloatArray) -> bool:
        """Whether the route runs exactly through a taught one's probes, wherever it comes near them."""
        from scipy.spatial import KDTree  # slow to import, and planning alone does not need it

        dense = resample(route, TOLERANCE)
        distance, nearest = KDTree(dense).query(self._probes[:, :2] / 1000, distance_upper_bound=NEAR)
        beside = (nearest > 0) & (nearest < len(dense) - 1)
        owner = np.cumsum(self._probes[:, 2] != 0)
        near, on = (np.bincount(owner[beside], hit) for hit in (None, distance[beside] < TOLERANCE))
        return bool(((on >= 4) & (on >= 0.8 * near)).any())

    @cached_property
    def _probes(self) -> np.ndarray:
        return np.vstack([np.zeros((0, 3), np.int64), *map(_rows, self.chunks)])


def _rows(chunk: str) -> np.ndarray:
    try:
        return unpack(chunk, "<i8", MAX_MODEL_BYTES // 8).reshape(-1, 3)
    except (ValueError, zlib.error) as error:
        raise MmpError(f'the model is damaged: "taught": {error}') from error
