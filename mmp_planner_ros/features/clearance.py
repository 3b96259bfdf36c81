"""How much room a map leaves round each cell."""

import numpy as np

from ..arrays import FloatArray
from ..grids import OCCUPANCY, Grid
from .filters import distance_to

OCCUPIED = 65  # map_server's usual threshold, for maps that hold probabilities
RANGES = (1.0, 3.0)  # metres
NAMES = (*(f"wall_within@{reach}m" for reach in RANGES), "occupancy")
NEAR_WALL = NAMES[1]


def derive(grid: Grid) -> list[FloatArray]:
    """Nearness to a wall, from 1 at the wall to 0 at each range; then occupancy, 0..1."""
    occupancy = grid.layers[OCCUPANCY]
    distance = distance_to(occupancy >= OCCUPIED, grid.geometry.resolution)
    nearness = [np.maximum(1 - distance / reach, 0) for reach in RANGES]
    return [*(near * near * near for near in nearness), np.fmin(np.fmax(occupancy, 0), 100) / 100]
