"""A demonstration made ready to learn from: trimmed to what is usable, in a window of features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..arrays import BoolArray, FloatArray
from ..costs.scaling import sample_cells
from ..demonstrations import polyline
from ..demonstrations.demonstration import Demonstration, Verdict, leeway
from ..errors import UnusableDemonstrationError
from ..features.features import Features
from ..features.inflation import INSCRIBED, LETHAL
from ..features.spec import FeatureSpec
from ..grids import Window
from ..planning.navigate import nav2_factor
from ..planning.search import Route, Trace, plan, trace

SHORTEST = 3  # cells between the ends of a usable route
LOSS_REACH = 1.5  # metres from the teacher's route at which the loss is full


@dataclass(frozen=True, eq=False)
class Example:
    """The teacher's `route` as (row, col) in the window of `features`."""

    features: Features
    route: FloatArray
    verdict: Verdict
    extra_loss: FloatArray | None = None  # where prior knowledge marks a poor choice

    @property
    def start(self) -> FloatArray:
        return np.asarray(self.route[0])

    @property
    def goal(self) -> FloatArray:
        return np.asarray(self.route[-1])

    @cached_property
    def teacher(self) -> Trace:
        return trace(self.route, self.features.geometry.shape)

    @cached_property
    def distance(self) -> FloatArray:
        """Metres from each cell to the teacher's route."""
        return self._distance_in((slice(None), slice(None)))

    @cached_property
    def surroundings(self) -> tuple[Window, FloatArray]:
        """The block of cells that holds all within the loss's reach of the route, and `distance` in it."""
        geometry = self.features.geometry
        window = geometry.window(geometry.to_metres(self.route), self._loss_reach)
        return window, self._distance_in(window)

    @cached_property
    def loss(self) -> FloatArray:
        """0 on the teacher's route, growing to 1 away from it, and beyond 1 in poor regions."""
        window, distance = self.surroundings
        loss = np.ones(self.features.geometry.shape, np.float32)
        np.minimum(distance * np.float32(1 / self._loss_reach), 1, out=loss[window])
        return loss if self.extra_loss is None else loss * (1 + self.extra_loss)

    @cached_property
    def safety(self) -> FloatArray:
        """What planners multiply the learned cost by; infinite where blocked.

        The teacher may have passed closer to a wall than the robot's radius allows. Those cells are dear
        but open here, or no plan could follow the teacher.
        """
        nav2_cost = self.features.nav2_cost
        if nav2_cost is None:
            return np.ones(self.features.geometry.shape, np.float32)
        window, distance = self.surroundings
        opened = nav2_cost.copy()
        opened[window] -= (distance <= 1.5 * self.features.geometry.resolution) & (
            opened[window] == INSCRIBED
        )
        return nav2_factor(opened)

    def plan(self, cost: FloatArray, drift: FloatArray | None = None) -> Route:
        """The route that a planner takes between the teacher's ends, under a learned `cost`."""
        return plan(cost * self.safety, self.start, self.goal, drift=drift)

    def error(self, route: FloatArray) -> float:
        """Metres between the teacher's route and another, given in cells."""
        resolution = self.features.geometry.resolution
        return polyline.separation(route * resolution, self.route * resolution, max(resolution, 0.1))

    @property
    def _loss_reach(self) -> float:
        return max(LOSS_REACH, 2 * self.features.geometry.resolution)

    def _distance_in(self, window: Window) -> FloatArray:
        away = np.ones(self.features.geometry.shape, np.uint8)
        away.ravel()[self.teacher.cells] = 0
        cells = cv2.distanceTransform(away[window], cv2.DIST_L2, 3)
        return np.multiply(cells, np.float32(self.features.geometry.resolution), out=cells)


def prepare(recipe: FeatureSpec, demonstration: Demonstration, features: Features | None = None) -> Example:
    """The longest usable part of a demonstration. `features` are those of its grid, if already at hand."""
    points, reasons = demonstration.points, []
    if features is None:
        features = recipe.apply(demonstration.cropped().grid, once=True)
    geometry = features.geometry
    for reason, usable in (("is off the grid", _on_the_grid), ("runs through an obstacle", _clear_of_walls)):
        kept = _longest_run(*usable(points, features))
        if kept is not None:
            points = kept
            reasons.append(reason)
        if len(points) < 2:
            raise UnusableDemonstrationError(f"it {reason}" if reasons else "it has only one point")
    _require_a_journey(points, SHORTEST * geometry.resolution, reasons)
    verdict = Verdict(demonstration.name, "used")
    if reasons:
        kept_metres, metres = polyline.length(points), polyline.length(demonstration.points)
        verdict = Verdict(
            demonstration.name,
            "trimmed",
            f"kept {kept_metres:.1f} of {metres:.1f} m: part {' and part '.join(reasons)}",
        )
    features = features.crop(geometry.window(points, leeway(points)))
    example = Example(features, features.geometry.to_cells(points), verdict)
    unknown = features.missing.ravel()[example.teacher.cells].mean()
    if not features.names or unknown > 0.9 or not len(sample_cells(features)):
        raise UnusableDemonstrationError("the grid has no data on the ground that it crosses")
    return example


def _on_the_grid(points: FloatArray, features: Features) -> tuple[FloatArray, BoolArray]:
    if features.geometry.contains(points).all():
        return points, np.ones(len(points), bool)
    dense = polyline.resample(points, features.geometry.resolution)
    return dense, features.geometry.contains(dense)


def _clear_of_walls(points: FloatArray, features: Features) -> tuple[FloatArray, BoolArray]:
    if features.nav2_cost is None:
        return points, np.ones(len(points), bool)
    dense = polyline.resample(points, features.geometry.resolution / 2)
    rows, cols = features.geometry.index(dense)
    next_rows, next_cols = np.append(rows[1:], rows[-1]), np.append(cols[1:], cols[-1])
    # Half a cell apart, neighbouring points can still cut the corner of a wall.
    touched = features.nav2_cost[[rows, rows, next_rows], [cols, next_cols, cols]]
    return dense, (touched != LETHAL).all(axis=0)


def _longest_run(points: FloatArray, usable: BoolArray) -> FloatArray | None:
    """The longest stretch of usable points, or None if all are usable."""
    if usable.all():
        return None
    runs = np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2)
    return max((points[first:last] for first, last in runs), key=len, default=points[:0])


def _require_a_journey(points: FloatArray, shortest: float, reasons: list[str]) -> None:
    reach, metres = float(np.linalg.norm(points[-1] - points[0])), polyline.length(points)
    if metres < shortest:
        raise UnusableDemonstrationError(
            f"nearly all of it {reasons[-1]}" if reasons else f"it is only {metres:.2f} m long"
        )
    if reach < max(shortest, 0.05 * metres):
        raise UnusableDemonstrationError("it ends where it began, which no cost can explain")


def sample_ground(examples: Sequence[Example]) -> FloatArray:
    """`[feature, n]` at a few hundred cells round each example."""
    return np.hstack([example.features.at(sample_cells(example.features, 300)) for example in examples])
