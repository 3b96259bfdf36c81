"""A generated warehouse: racks with aisles between them, and a staging area at each end."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray
from ..grids import OCCUPANCY, Geometry, Grid

AISLES = (2.0, 6.0, 10.0, 14.0)  # the y of each one's middle, in metres


def warehouse(seed: int = 0, resolution: float = 0.1) -> Grid:
    """30 × 16 m. The pallets, which the seed places, make one warehouse unlike another."""
    geometry = Geometry((round(16 / resolution), round(30 / resolution)), resolution)
    occupancy = np.pad(np.zeros(np.subtract(geometry.shape, 2), np.float32), 1, constant_values=100)
    random = np.random.default_rng(seed)
    boxes: list[list[tuple[float, float]]] = [[(7, y + 1.25), (23, y + 2.75)] for y in AISLES[:-1]]
    for wall in (0, 29.2):
        boxes += [[(wall, y), (wall + 0.8, y + random.uniform(0.6, 1.6))] for y in random.uniform(0, 14, 4)]
    for box in boxes:
        occupancy[geometry.window(box)] = 100
    return Grid(geometry, {OCCUPANCY: occupancy})


def down_the_aisle(aisle: int, start: tuple[float, float], goal: tuple[float, float]) -> FloatArray:
    """The corners of a route between the two staging areas, by one of the `AISLES`."""
    mouths = [(6.3, AISLES[aisle]), (23.7, AISLES[aisle])]
    return np.array([start, *(mouths if start[0] < goal[0] else mouths[::-1]), goal])
