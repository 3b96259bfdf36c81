"""A few numbers for each place, kept only where they are not zero."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ..arrays import FloatArray
from ..limits import MAX_VALUES
from .geometry import Geometry, Window
from .json_fields import number, pack, unpack
from .resample import block_round, hull, overlap, relative, tile_at, tiles_under

TILE = 32  # cells a side
QUANTUM = np.float32(1 / 512)  # values are multiples of this, so that a file holds them exactly
LARGEST = 60  # so that those multiples fit 16 bits


@dataclass(frozen=True, eq=False)
class Field:
    """Tiles of `[row, col, channel]` on cells of `resolution` metres. A new field shares unchanged tiles."""

    resolution: float
    tiles: Mapping[tuple[int, int], FloatArray] = field(default_factory=dict)

    @property
    def lattice(self) -> Geometry:
        return Geometry((1, 1), self.resolution)

    def block_round(self, points: FloatArray, margin: float) -> Window:
        """The whole tiles that hold `points` and `margin` metres round them."""
        return block_round(self.lattice, np.array([points.min(0) - margin, points.max(0) + margin]), TILE)

    def plus(self, block: Window, values: FloatArray) -> Field:
        """The field with `values` added over a `block` of whole tiles."""
        tiles = dict(self.tiles)
        values = (np.round(values / QUANTUM) * QUANTUM).astype(np.float32)
        for key, _, in_block in tiles_under(block, TILE):
            if values[in_block].any():
                tiles[key] = np.clip(values[in_block] + tiles.get(key, 0), -LARGEST, LARGEST)
        return Field(self.resolution, tiles)

    def under(self, geometry: Geometry) -> tuple[Geometry, FloatArray] | None:
        """One array for the tiles that `geometry` can see, and where it lies. None if there is no tile."""
        wanted = self.block_round(geometry.corners, self.resolution)
        seen = [
            (cells, tile)
            for key, tile in self.tiles.items()
            if (cells := overlap(tile_at(key, TILE), wanted))
        ]
        if not seen:
            return None
        block = hull(cells for cells, _ in seen)
        source = self.lattice.crop(block)
        values = np.zeros((*source.shape, seen[0][1].shape[2]), np.float32)
        for cells, tile in seen:
            values[relative(cells, block)] = tile
        return source, values

    def to_json(self) -> dict[str, Any]:
        return self._packed

    @cached_property
    def _packed(self) -> dict[str, Any]:
        keys = sorted(self.tiles)
        planes = np.array([np.moveaxis(self.tiles[key], -1, 0) for key in keys]) / QUANTUM
        return {
            "resolution": self.resolution,
            "tiles": pack(np.array(keys), "<i4"),
            "values": pack(planes, "<i2"),
        }

    @classmethod
    def from_json(cls, entry: Any, channels: int) -> Field:
        keys = unpack(entry["tiles"], "<i4", MAX_VALUES // (channels * TILE**2)).reshape(-1, 2)
        planes = unpack(entry["values"], "<i2", len(keys) * channels * TILE**2)
        planes = planes.reshape(len(keys), channels, TILE, TILE)
        tiles = np.moveaxis(planes, 1, -1).astype(np.float32, order="C") * QUANTUM
        return cls(number(entry, "resolution", 1e-3, 1e3), dict(zip(map(tuple, keys.tolist()), tiles)))


def interpolated(values: FloatArray, source: Geometry, onto: Geometry) -> FloatArray:
    """`values[row, col, ...]` on the cells of another geometry in the same frame; zero beyond `source`."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    values = np.ascontiguousarray(values, np.float32)
    return np.asarray(cv2.warpAffine(values, source.cells_from(onto), onto.shape[::-1], flags=flags))
