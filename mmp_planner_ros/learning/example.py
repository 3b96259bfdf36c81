"""A demonstration made ready to learn from: trimmed to what is usable, in a window of features."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import BoolArray, FloatArray
from ..costs.costmap import Costmap
from ..costs.scaling import sample_cells
from ..demonstrations import polyline
from ..demonstrations.demonstration import Demonstration, Verdict, leeway
from ..errors import UnusableDemonstrationError
from ..features.features import Features
from ..features.inflation import INSCRIBED, LETHAL
from ..features.spec import FeatureSpec
from ..grids import Geometry, Window
from ..grids.resample import block_at, lattice_offset
from ..planning.navigate import MAX_NAV2_FACTOR, nav2_factor
from ..planning.search import Route, Trace, plan, trace
from .settings import LOSS_REACH
from .temporary import obstructed, swerves

SHORTEST = 3  # cells between the ends of a usable route


class Takeover(NamedTuple):
    """Of a takeover's route, once plans have completed it at both ends. Those teach nothing on their own."""

    driven: FloatArray  # by the operator
    deviation: FloatArray  # from where the route leaves the abandoned plan to where it joins it again


@dataclass(frozen=True, eq=False)
class Example:
    """The usable part of a demonstration, and the features in a window round it."""

    demonstration: Demonstration
    features: Features
    verdict: Verdict
    extra_loss: FloatArray | None = None  # where prior knowledge marks a poor choice
    with_obstacles: bool = True  # whether Nav2's cost holds the trip's temporary obstacles
    takeover: Takeover | None = None

    @classmethod
    def of(cls, demonstration: Demonstration, features: Features, verdict: Verdict) -> Example:
        points = demonstration.points
        window = features.geometry.window(points, leeway(points, demonstration.grid.layers))
        return cls(demonstration, features.crop(window), verdict)

    @property
    def geometry(self) -> Geometry:
        return self.features.geometry

    @cached_property
    def route(self) -> FloatArray:
        """The teacher's, as (row, col) in the window."""
        cells = self.geometry.to_cells(self.demonstration.points)
        return np.clip(cells, -0.499, np.subtract(self.geometry.shape, 0.501))  # a corner may stick out

    @property
    def start(self) -> FloatArray:
        return np.asarray(self.route[0])

    @property
    def goal(self) -> FloatArray:
        return np.asarray(self.route[-1])

    @cached_property
    def teacher(self) -> Trace:
        return trace(self.route, self.geometry.shape)

    @cached_property
    def distance(self) -> FloatArray:
        """Metres from each cell to the teacher's route."""
        return self._distance_in((slice(None), slice(None)))

    @cached_property
    def surroundings(self) -> tuple[Window, FloatArray]:
        """The block of cells that holds all within the loss's reach of the route, and `distance` in it."""
        window = self.geometry.window(self.demonstration.points, self._loss_reach)
        return window, self._distance_in(window)

    @cached_property
    def loss(self) -> FloatArray:
        """0 on the teacher's route, growing to 1 away from it, and beyond 1 in poor regions."""
        window, distance = self.surroundings
        loss = np.ones(self.geometry.shape, np.float32)
        np.minimum(distance * np.float32(1 / self._loss_reach), 1, out=loss[window])
        return loss if self.extra_loss is None else loss * (1 + self.extra_loss)

    @cached_property
    def swerving(self) -> BoolArray:
        """Which of the teacher's cells are on a swerve round a temporary obstacle."""
        obstacles = self.demonstration.obstacles
        return np.zeros(len(self.teacher.cells), bool) if obstacles is None else swerves(self, obstacles)

    @cached_property
    def safety(self) -> FloatArray:
        """What planners multiply the learned cost by; infinite where blocked."""
        safety, obstacles = self._map_safety(), self.demonstration.obstacles
        return safety if obstacles is None or not self.with_obstacles else obstructed(safety, self, obstacles)

    def finite_cost(self, learned: FloatArray) -> FloatArray:
        """What a planner pays, with walls merely expensive: for comparing routes that may graze one."""
        return np.minimum(learned * self.safety, MAX_NAV2_FACTOR * learned)

    def _map_safety(self) -> FloatArray:
        """Inscribed cells under the teacher's route are opened, or no plan could follow it."""
        if self.features.nav2_cost is None:
            return np.ones(self.geometry.shape, np.float32)
        window, distance = self.surroundings
        opened = self.features.nav2_cost.copy()
        opened[window] -= (distance <= 1.5 * self.geometry.resolution) & (opened[window] == INSCRIBED)
        return nav2_factor(opened)

    @property
    def is_informative(self) -> bool:
        """Whether it goes somewhere, over terrain of which something is known."""
        if not self.features.names or math.dist(self.start, self.goal) < SHORTEST:
            return False
        unknown = self.features.missing[np.divmod(self.teacher.cells, self.geometry.shape[1])].mean()
        return bool(unknown <= 0.9 and len(sample_cells(self.features)))

    def costs_in(self, costmap: Costmap) -> tuple[FloatArray, FloatArray | None]:
        """The cost and the directional cost in this window, out of a costmap that holds it."""
        corner = lattice_offset(self.geometry, costmap.geometry)
        assert corner is not None
        window = block_at(corner, self.geometry.shape)
        return costmap.cost[window], None if costmap.drift is None else costmap.drift[window]

    def plan(self, cost: FloatArray, drift: FloatArray | None = None) -> Route:
        """The route that a planner takes between the teacher's ends, under a learned `cost`."""
        return plan(cost * self.safety, self.start, self.goal, drift=drift)

    def error(self, route: FloatArray) -> float:
        """Metres between the teacher's route and another, given in cells."""
        resolution = self.geometry.resolution
        return polyline.separation(route * resolution, self.route * resolution, max(resolution, 0.1))

    @property
    def _loss_reach(self) -> float:
        return max(LOSS_REACH, 2 * self.geometry.resolution)

    def _distance_in(self, window: Window) -> FloatArray:
        away = np.ones(self.geometry.shape, np.uint8)
        away.ravel()[self.teacher.cells] = 0
        cells = cv2.distanceTransform(away[window], cv2.DIST_L2, 3)
        return np.multiply(cells, np.float32(self.geometry.resolution), out=cells)


def prepare(spec: FeatureSpec, demonstration: Demonstration, features: Features | None = None) -> Example:
    """The longest usable part of a demonstration. `features` are those of its grid, if already at hand."""
    if features is None:
        features = replace(spec.apply(demonstration.cropped().grid, once=True), grid=demonstration.grid)
    part, reasons = demonstration, []
    for reason, usable in (("is off the grid", _on_the_grid), ("runs through an obstacle", _clear_of_walls)):
        fine = usable(part.points, features)
        if not fine.all():
            runs = np.flatnonzero(np.diff(fine, prepend=False, append=False)).reshape(-1, 2) - (0, 1)
            if not np.diff(runs).any():
                raise UnusableDemonstrationError(f"it {reason}")
            part = part.between(*runs[np.diff(runs).argmax()] / (len(fine) - 1))
            reasons.append(reason)
    _require_a_journey(part.points, SHORTEST * features.geometry.resolution, reasons)
    verdict = Verdict(demonstration.name, "used")
    if reasons:
        kept = f"kept {polyline.length(part.points):.1f} of {polyline.length(demonstration.points):.1f} m"
        verdict = Verdict(demonstration.name, "trimmed", f"{kept}: part {' and part '.join(reasons)}")
    example = Example.of(part, features, verdict)
    if not example.is_informative:
        raise UnusableDemonstrationError("the grid has no data on the terrain that it crosses")
    return example


def _on_the_grid(points: FloatArray, features: Features) -> BoolArray:
    """For evenly spaced points along the route."""
    if features.geometry.contains(points).all():
        return np.ones(1, bool)
    return features.geometry.contains(polyline.resample(points, features.geometry.resolution))


def _clear_of_walls(points: FloatArray, features: Features) -> BoolArray:
    if features.nav2_cost is None:
        return np.ones(1, bool)
    rows, cols = features.geometry.index(polyline.resample(points, features.geometry.resolution / 2))
    next_rows, next_cols = np.append(rows[1:], rows[-1]), np.append(cols[1:], cols[-1])
    # Half a cell apart, neighbouring points can still cut the corner of a wall.
    touched = features.nav2_cost[[rows, rows, next_rows], [cols, next_cols, cols]]
    return np.asarray((touched != LETHAL).all(axis=0))


def _require_a_journey(points: FloatArray, shortest: float, reasons: list[str]) -> None:
    reach = float(np.linalg.norm(points[-1] - points[0]))
    metres = polyline.length(points)
    if len(points) < 2:
        raise UnusableDemonstrationError("it has only one point")
    if metres < shortest:
        raise UnusableDemonstrationError(
            f"nearly all of it {reasons[-1]}" if reasons else f"it is only {metres:.2f} m long"
        )
    if reach < max(shortest, min(0.05 * metres, 1.0)):
        raise UnusableDemonstrationError("it ends where it began, which no cost can explain")


def sample_terrain(examples: Sequence[Example]) -> FloatArray:
    """`[feature, n]` at a few hundred cells round each example."""
    return np.hstack([example.features.at(sample_cells(example.features, 300)) for example in examples])
