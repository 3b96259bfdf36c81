"""Ground with a known cost, and a scripted teacher who takes the cheapest way over it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import BoolArray, FloatArray
from ..demonstrations.demonstration import Demonstration
from ..demonstrations.polyline import resample
from ..grids import Grid
from ..planning.search import plan, trace


@dataclass(frozen=True, eq=False)
class World:
    """`true_cost` is per metre, and the learner never sees it. Points are (x, y) in metres."""

    grid: Grid
    true_cost: FloatArray
    stops: BoolArray | None = None  # where routes may begin and end; anywhere by default

    def pairs(self, count: int, seed: int = 0, distance: float | None = None) -> FloatArray:
        """(count, 2, 2) starts and goals at cell centres.

        They lie about `distance` metres apart, or else from 0.4 to 0.8 of the world's longer side.
        """
        random = np.random.default_rng(seed)
        geometry = self.grid.geometry
        stops = np.argwhere(np.isfinite(self.true_cost) if self.stops is None else self.stops)
        side = max(geometry.shape) * geometry.resolution
        pairs = []
        for _ in range(count):
            wanted = distance or random.uniform(0.4, 0.8) * side
            candidates = geometry.to_metres(stops[random.integers(len(stops), size=(64, 2))])
            apart = np.linalg.norm(candidates[:, 0] - candidates[:, 1], axis=1)
            pairs.append(candidates[np.abs(apart - wanted).argmin()])
        return np.reshape(pairs, (count, 2, 2))

    def route(self, start: FloatArray, goal: FloatArray, any_angle: bool = True) -> FloatArray:
        """The teacher's route. With `any_angle=False` it is the exact optimum, from cell to cell."""
        geometry = self.grid.geometry
        cells = plan(self.true_cost, *geometry.to_cells([start, goal]), any_angle=any_angle).points
        return geometry.to_metres(resample(cells, 1.0) if any_angle else cells)

    def routes(
        self, count: int, seed: int = 0, *, distance: float | None = None, any_angle: bool = True
    ) -> list[FloatArray]:
        return [self.route(start, goal, any_angle) for start, goal in self.pairs(count, seed, distance)]

    def demonstrations(
        self, count: int, seed: int = 0, *, distance: float | None = None, any_angle: bool = True
    ) -> list[Demonstration]:
        routes = self.routes(count, seed, distance=distance, any_angle=any_angle)
        return [Demonstration(route, self.grid, str(number)) for number, route in enumerate(routes)]

    def cost_of(self, route: FloatArray) -> float:
        """The true cost's line integral along a route."""
        geometry = self.grid.geometry
        crossed = trace(geometry.to_cells(route), geometry.shape)
        return float(self.true_cost.ravel()[crossed.cells] @ crossed.lengths) * geometry.resolution

    def regret(self, route: FloatArray) -> float:
        """How much more a route truly costs than the 8-neighbour optimum between its ends: 0.03 is 3%.

        An any-angle route can come under that optimum.
        """
        return self.cost_of(route) / self.cost_of(self.route(route[0], route[-1], any_angle=False)) - 1


def smooth_noise(random: np.random.Generator, shape: tuple[int, int], size: float) -> FloatArray:
    """A float32 field of about unit variance, with hills and hollows about `size` cells across."""
    coarse = random.standard_normal([int(side / size) + 2 for side in shape], dtype=np.float32)
    return np.asarray(
        cv2.resize(coarse, None, fx=size, fy=size, interpolation=cv2.INTER_CUBIC)[: shape[0], : shape[1]]
    )
