"""Nav2's cost for a map, as its static and inflation layers would give it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import FloatArray
from ..demonstrations.polyline import distance_to_segments
from ..errors import MmpError
from ..grids import OCCUPANCY, Geometry, Grid
from ..grids.grid import OCCUPIED
from .filters import distance_to

INSCRIBED, LETHAL, UNKNOWN = 253, 254, 255
BAND = 1024  # rows that are inflated at once, which bounds the memory that a large map takes


def radius_inscribed_in(footprint: FloatArray, padding: float) -> float:
    """The distance from the origin to the nearest edge, once Nav2 has padded the x and y of each corner."""
    corners = footprint + np.sign(footprint) * padding
    return float(distance_to_segments(np.zeros(2), corners, np.roll(corners, -1, axis=0)).min())


def round_footprint(radius: float) -> FloatArray:
    """The 16-gon that Nav2 makes of `robot_radius`."""
    angles = np.arange(16) * 2 * np.pi / 16
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


@dataclass(frozen=True)
class Inflation:
    """The robot's settings of the same names in Nav2. Lengths are in metres."""

    robot_radius: float = 0.22
    inflation_radius: float = 0.7
    cost_scaling_factor: float = 3.0
    footprint_padding: float | None = 0.01  # None if `robot_radius` is the inscribed radius already
    lethal_cost_threshold: float = OCCUPIED  # Cartographer's walls are below Nav2's default of 100

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not (name == "footprint_padding" and value is None) and not 0 <= value <= 100:
                raise MmpError(f"{name} must be from 0 to 100, not {value}")

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Inflation:
        """Models of format 1 lack the last two settings, and keep the meaning that they were trained with."""
        return cls(**{"footprint_padding": None, "lethal_cost_threshold": 100, **entry})

    @property
    def inscribed_radius(self) -> float:
        if self.footprint_padding is None or not self.robot_radius:
            return self.robot_radius
        return radius_inscribed_in(round_footprint(self.robot_radius), self.footprint_padding)

    def nav2_cost(self, grid: Grid) -> NDArray[np.uint8] | None:
        """0..252 graded, then inscribed, lethal and unknown. None where the grid has no map."""
        if OCCUPANCY not in grid.layers:
            return None
        occupancy, resolution = grid.layers[OCCUPANCY], grid.geometry.resolution
        reach = math.ceil(max(self.inflation_radius, self.inscribed_radius) / resolution - 1e-6)
        cost = np.empty(occupancy.shape, np.uint8)
        for top in range(0, len(cost), BAND):
            first = max(top - reach, 0)
            band = self._inflate(occupancy[first : top + BAND + reach], resolution, reach)
            cost[top : top + BAND] = band[top - first :][:BAND]
        return cost

    def with_obstacles(
        self, nav2_cost: NDArray[np.uint8] | None, geometry: Geometry, points: FloatArray
    ) -> NDArray[np.uint8]:
        """`nav2_cost` as it is with an obstacle layer that marks these (n, 2) points."""
        marked = np.zeros(geometry.shape, np.float32)
        marked[geometry.index(points[geometry.contains(points)])] = 100
        cost = self.nav2_cost(Grid(geometry, {OCCUPANCY: marked}))
        assert cost is not None
        if nav2_cost is None:
            return cost
        return np.where((nav2_cost == UNKNOWN) & (cost >= INSCRIBED), cost, np.maximum(cost, nav2_cost))

    def _inflate(self, occupancy: FloatArray, resolution: float, reach: int) -> NDArray[np.uint8]:
        lethal = occupancy >= self.lethal_cost_threshold
        distance = distance_to(lethal, resolution)
        near = distance <= reach * resolution + 1e-5
        beyond = distance[near] - self.inscribed_radius
        cost = np.zeros(occupancy.shape, np.uint8)
        cost[near] = np.where(
            beyond <= 1e-6, INSCRIBED, 252 * np.exp(-self.cost_scaling_factor * np.abs(beyond))
        )
        cost[~(occupancy >= 0) & (cost < INSCRIBED)] = UNKNOWN
        cost[lethal] = LETHAL
        return cost
