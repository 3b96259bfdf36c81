"""Nav2's cost for a map, as its static and inflation layers would give it."""

from __future__ import annotations

import math
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import MmpError
from ..grids import OCCUPANCY, Grid
from .filters import distance_to

INSCRIBED, LETHAL, UNKNOWN = 253, 254, 255


@dataclass(frozen=True)
class Inflation:
    """The robot's settings of the same names in Nav2. Radii are in metres."""

    robot_radius: float = 0.22
    inflation_radius: float = 0.7
    cost_scaling_factor: float = 3.0

    def __post_init__(self) -> None:
        if not all(0 <= value <= 100 for value in astuple(self)):
            raise MmpError(f"the radii and the scaling factor must be from 0 to 100: {self}")

    def nav2_cost(self, grid: Grid) -> NDArray[np.uint8] | None:
        """0..252 graded, then inscribed, lethal and unknown. None where the grid has no map."""
        if OCCUPANCY not in grid.layers:
            return None
        occupancy, resolution = grid.layers[OCCUPANCY], grid.geometry.resolution
        lethal = occupancy >= 100
        distance = distance_to(lethal, resolution)
        reach = math.ceil(max(self.inflation_radius, self.robot_radius) / resolution - 1e-6) * resolution
        near = distance <= reach + 1e-5
        beyond = distance[near] - self.robot_radius
        cost = np.zeros(occupancy.shape, np.uint8)
        cost[near] = np.where(
            beyond <= 1e-6, INSCRIBED, 252 * np.exp(-self.cost_scaling_factor * np.abs(beyond))
        )
        cost[~(occupancy >= 0) & (cost < INSCRIBED)] = UNKNOWN
        cost[lethal] = LETHAL
        return cost
