"""How much room a map leaves round each cell."""

import numpy as np

from ..arrays import FloatArray
from ..grids import OCCUPANCY, Grid
from ..grids.grid import OCCUPIED
from .filters import distance_to

NAMES = ("wall_within@1.5m", "wall_within@3.0m", "occupancy")
NEAR_WALL = NAMES[1]


def derive(grid: Grid) -> list[FloatArray]:
    """Nearness to a wall at two ranges, and occupancy; all from 0 to 1.

    Neither rises steeply in the last half metre. That is inflation's part, and a weight on it would make
    doorways expensive for a teacher who merely keeps to the middle of corridors.
    """
    occupancy = grid.layers[OCCUPANCY]
    distance = distance_to(occupancy >= OCCUPIED, grid.geometry.resolution)
    close, near = np.clip(1.5 - distance, 0, 1), np.maximum(1 - distance / 3, 0)
    return [close, near * near * near, np.fmin(np.fmax(occupancy, 0), 100) / 100]
