"""What one grid topic has shown, including terrain that has since scrolled out of its window."""

from __future__ import annotations

import math
from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np

from ..arrays import FloatArray
from ..limits import MAX_REMEMBERED_BYTES, MAX_VALUES, SHRINK, require_within
from .geometry import Geometry, Window
from .grid import OCCUPANCY, Grid
from .resample import block_at, block_round, hull, lattice_offset, overlap, resample, tile_at, tiles_under

TILE = 128  # cells a side
UNDER_WAY = 1.0  # metres of travel, after which a grid is a rolling window and not a redrawn map
FORGET_AFTER = 250.0  # metres of travel since terrain was last in view: by then odometry has drifted off it


@dataclass
class _Tile:
    cells: Window  # of the lattice: the block of this tile that has been in view
    layers: dict[str, FloatArray] = field(default_factory=dict)
    seen_at: float = 0.0  # metres of travel


class GridMemory:
    """A grid that stays in place is kept as it is, and each message replaces the last.

    Once a grid moves it is a rolling window, and is laid into tiles on the lattice of its first message.
    There the newest value of a cell wins, and "no data" erases nothing: terrain that scrolls back into
    the window is empty until it is sensed again.
    """

    def __init__(self, grid: Grid) -> None:
        self.newest = grid
        self.lattice = grid.geometry
        self.constant = True  # every message so far was the same
        self._tiles: OrderedDict[tuple[int, int], _Tile] = OrderedDict()  # the longest unseen first
        self._travelled = 0.0
        self._first_centre = _centre(grid.geometry)

    @property
    def rolls(self) -> bool:
        return bool(self._tiles)

    def continues(self, grid: Grid) -> bool:
        """Whether `grid` is a later view of this terrain, and not a new map, as SLAM draws when it grows."""
        old, new = self.newest.geometry, grid.geometry
        alike = grid.frame == self.newest.frame and new.resolution == old.resolution
        return alike and (new.shape == old.shape or self._travelled > UNDER_WAY)

    def add(self, grid: Grid) -> bool:
        """Take in a grid that `continues` this memory. False if it changes nothing."""
        moved = grid.geometry != self.newest.geometry
        if not (moved or self.rolls) and _same_layers(grid, self.newest):
            return False
        if moved and not self.rolls and self._is_redrawn(grid):
            self.newest, self.lattice, self.constant = grid, grid.geometry, False
            return True
        if moved and not self.rolls:
            self._lay(self.newest)
        self._travelled += math.dist(_centre(grid.geometry), _centre(self.newest.geometry))
        self.newest, self.constant = grid, False
        if self.rolls:
            self._lay(grid)
            self._forget()
        return True

    def bounds(self, near: FloatArray) -> FloatArray | None:
        """Corners of the remembered terrain between the points `near`, if there is any."""
        wanted = block_round(self.lattice, near)
        whole = [block_at((0, 0), self.lattice.shape)]
        known = [tile.cells for tile in self._tiles.values()] or whole
        blocks = [block for cells in known if (block := overlap(cells, wanted))]
        if not blocks:
            return None
        rows, cols = ((span.start, span.stop) for span in hull(blocks))
        return self.lattice.to_metres(np.array([(row, col) for row in rows for col in cols]) - 0.5)

    def read(self, geometry: Geometry) -> Grid:
        """The newest message's layers on any geometry, as remembered."""
        if not self.rolls:
            return resample(self.newest, geometry)
        require_within(
            "values in the grid", math.prod(geometry.shape) * len(self.newest.layers), MAX_VALUES, SHRINK
        )
        if (corner := lattice_offset(geometry, self.lattice)) is not None:
            return Grid(geometry, self._gather(block_at(corner, geometry.shape)), self.newest.frame)
        # Part by part, since a wide and coarse geometry may span far more of our cells than fit in memory.
        layers = self._blank(geometry.shape)
        side = max(int(8 * TILE * self.lattice.resolution / geometry.resolution), 1)
        for _, _, part in tiles_under(block_at((0, 0), geometry.shape), side):
            onto = geometry.crop(part)
            rows, cols = (slice(s.start - 1, s.stop + 1) for s in block_round(self.lattice, onto.corners))
            if any(key in self._tiles for key, _, _ in tiles_under((rows, cols), TILE)):
                own = Grid(self.lattice.crop((rows, cols)), self._gather((rows, cols)))
                for name, layer in resample(own, onto).layers.items():
                    layers[name][part] = layer
        return Grid(geometry, layers, self.newest.frame)

    def _is_redrawn(self, grid: Grid) -> bool:
        """Whether this is a SLAM map, whose origin shifts a little with each loop closure."""
        return OCCUPANCY in grid.layers and math.dist(_centre(grid.geometry), self._first_centre) <= UNDER_WAY

    def _blank(self, shape: tuple[int, int]) -> dict[str, FloatArray]:
        return {name: np.full(shape, np.nan, np.float32) for name in self.newest.layers}

    def _gather(self, block: Window) -> dict[str, FloatArray]:
        layers = self._blank((block[0].stop - block[0].start, block[1].stop - block[1].start))
        for key, in_tile, in_block in tiles_under(block, TILE):
            if tile := self._tiles.get(key):
                for name in layers.keys() & tile.layers.keys():
                    layers[name][in_block] = tile.layers[name][in_tile]
        return layers

    def _lay(self, grid: Grid) -> None:
        if (corner := lattice_offset(grid.geometry, self.lattice)) is not None:
            block = block_at(corner, grid.geometry.shape)
        else:
            block = block_round(self.lattice, grid.geometry.corners)
            grid = resample(grid, self.lattice.crop(block))
        parts = []
        for key, in_tile, in_block in tiles_under(block, TILE):
            cells = overlap(tile_at(key, TILE), block) or block
            tile = self._tiles.setdefault(key, _Tile(cells))
            tile.cells, tile.seen_at = hull([tile.cells, cells]), self._travelled
            self._tiles.move_to_end(key)
            parts.append((tile.layers, in_tile, in_block))
        for name, layer in grid.layers.items():
            known = ~np.isnan(layer)
            complete = known.all()  # a plain copy is several times faster than a masked one
            for layers, in_tile, in_block in parts:
                if name not in layers:
                    layers[name] = np.full((TILE, TILE), np.nan, np.float32)
                np.copyto(layers[name][in_tile], layer[in_block], where=True if complete else known[in_block])

    def _forget(self) -> None:
        """Drop the tiles that have been out of view too long, or that exceed the limit; never one in view."""
        room = MAX_REMEMBERED_BYTES // (4 * TILE**2)
        excess = sum(len(tile.layers) for tile in self._tiles.values()) - room
        for key, tile in list(self._tiles.items()):
            unseen_for = self._travelled - tile.seen_at
            if unseen_for == 0 or (excess <= 0 and unseen_for < FORGET_AFTER):
                return
            excess -= len(self._tiles.pop(key).layers)


def _centre(geometry: Geometry) -> list[float]:
    return list(geometry.to_metres(np.subtract(geometry.shape, 1) / 2))


def _same_layers(first: Grid, second: Grid) -> bool:
    # Comparing the bits makes NaN equal to NaN.
    return first.layers.keys() == second.layers.keys() and all(
        np.array_equal(layer.view(np.int32), second.layers[name].view(np.int32))
        for name, layer in first.layers.items()
    )
