"""A demonstration on a grid, as a planning problem."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..arrays import FloatArray
from ..planning.search import Trace, plan, trace
from .example import Example
from .feasible import Feasible, Halfspaces
from .model import FLOOR
from .positivity import Basis
from .priors import Priors
from .problem import Each, Response, Tables

MARGIN = 0.9 * FLOOR  # the largest loss: below the floor, so that loss-augmented costs stay positive
SHORTFALL = 1e-3  # the share of the floor by which a cell may miss it; the model's own floor makes that up


class GridProblem:
    """Costs are the linear term times what learning holds fixed: safety, and the model's other factors.

    Without `any_angle`, routes keep to 8 neighbours and the teacher's is snapped to them.
    """

    def __init__(self, example: Example, basis: Basis, margin: float, any_angle: bool) -> None:
        self._example, self._basis, self._any_angle = example, basis, any_angle
        costmap = basis.model.price(example.features)
        self._fixed = example.safety * (costmap.cost / basis.model.linear(example.features))
        self._blocked = np.flatnonzero(np.isinf(self._fixed))
        self._drift = costmap.drift
        self._loss = np.float32(margin) * example.loss
        self._priced: tuple[FloatArray, FloatArray] | None = None
        driven = example.teacher if any_angle else self._plan(example.safety * (1 + 100 * example.distance))
        self.teacher = self._tally(driven).counts
        self.length = float(driven.lengths.sum())
        self.moves = 8 * example.safety.size

    def respond(self, weights: FloatArray, *, augmented: bool = False) -> Response:
        cost = np.maximum(self._linear(weights), np.float32(1e-9)) * self._fixed
        if augmented:
            cost = np.maximum(cost - self._loss, np.float32(1e-3 * FLOOR))  # under a fixed factor below 1
        return self._tally(self._plan(cost))

    def cheapest_cell(self, weights: FloatArray) -> FloatArray:
        """The features of the open cell with the lowest linear term."""
        cell = np.array([self._linear(weights).argmin()])
        return self._basis.features(self._example.features.at(cell))[0]

    def tables(self) -> Tables:
        """The moves between open cells, to 8 neighbours, without cutting corners."""
        shape, cells = self._fixed.shape, np.flatnonzero(np.isfinite(self._fixed))
        numbers = np.full(shape, -1)
        numbers.flat[cells] = np.arange(len(cells))
        start, goal = (numbers[self._cell_of(end)] for end in (self._example.start, self._example.goal))
        origins, targets, steps = _moves(numbers)

        def at(ends: np.ndarray, amounts: FloatArray | float) -> sparse.csr_array:
            entries = np.broadcast_to(amounts, len(ends)), (np.arange(len(ends)), ends)
            return sparse.csr_array(entries, shape=(len(ends), len(cells)))

        lengths = np.linalg.norm(steps, axis=1)
        left, entered = (
            at(ends, self._effort(Trace(cells[ends], lengths / 2, steps / lengths[:, None])))
            for ends in (origins, targets)
        )
        states = np.arange(len(cells)) != goal  # the goal's value is 0
        return Tables(
            features=self._basis.features(self._example.features.at(cells)),
            usage=sparse.csr_array((left + entered) * self._fixed.flat[cells]),
            loss=(left + entered) @ self._loss.flat[cells],
            flow=(at(origins, 1.0) - at(targets, 1.0))[:, states],
            start=(np.arange(len(cells)) == start)[states].astype(float),
        )

    def _linear(self, weights: FloatArray) -> FloatArray:
        """Infinite where blocked. The last is kept, since positivity is checked just before each plan."""
        if self._priced is None or not np.array_equal(self._priced[0], weights):
            linear = self._basis.to_model(weights).unfloored(self._example.features)
            linear.flat[self._blocked] = np.inf
            self._priced = weights.copy(), linear
        return self._priced[1]

    def _plan(self, cost: FloatArray) -> Trace:
        start, goal = self._example.start, self._example.goal
        return trace(plan(cost, start, goal, any_angle=self._any_angle, drift=self._drift).points, cost.shape)

    def _tally(self, route: Trace) -> Response:
        effort = self._effort(route)
        paid = effort * self._fixed.flat[route.cells]
        raw = np.append(self._basis.model.filled(self._example.features.at(route.cells)) @ paid, paid.sum())
        return Response(raw @ self._basis.matrix, float(effort @ self._loss.flat[route.cells]), route.cells)

    def _effort(self, route: Trace) -> FloatArray:
        """Each piece's length, made longer against the drift and shorter with it."""
        if self._drift is None:
            return route.lengths
        return route.lengths * (1 + np.sum(self._drift.reshape(-1, 2)[route.cells] * route.headings, axis=1))

    def _cell_of(self, point: FloatArray) -> tuple[np.ndarray, np.ndarray]:
        geometry = self._example.features.geometry
        return geometry.index(geometry.to_metres(point))


def grid_problems(
    examples: Sequence[Example], basis: Basis, any_angle: bool, each: Each
) -> list[GridProblem]:
    """One margin serves all, so that the extra loss of poor regions keeps its meaning between routes."""
    margin = MARGIN / max(1.0, *each(lambda example: float(example.loss.max()), examples))
    return each(lambda example: GridProblem(example, basis, margin, any_angle), examples)


def known_constraints(basis: Basis, priors: Priors | None) -> Halfspaces:
    """The priors' constraints and the basis's signs, on weights in that basis."""
    raw = (priors or Priors()).halfspaces(basis.model)
    known = Halfspaces(raw.rows @ basis.matrix, raw.bounds)
    return known if basis.signs is None else known & basis.signs


def allowed_weights(
    problems: Sequence[GridProblem],
    basis: Basis,
    priors: Priors | None,
    each: Each,
    share: float | None = None,
) -> Feasible:
    """Weights that meet the priors and keep every cell above the floor.

    With a `share`, the floor is that share of what average ground costs, which makes the set a cone.
    """
    average = basis.features(basis.model.scaling.mean[:, None])[0]

    def floored(limits: Halfspaces) -> Halfspaces:
        if share is None:
            return limits
        return Halfspaces(limits.rows - np.outer(limits.bounds, average) * share / FLOOR, 0 * limits.bounds)

    def violated(weights: FloatArray) -> Halfspaces:
        cells = np.unique(each(lambda problem: problem.cheapest_cell(weights), problems), axis=0)
        broken = (
            floored(Halfspaces(cells, np.full(len(cells), FLOOR * (1 - SHORTFALL)))).shortfall(weights) > 0
        )
        return floored(Halfspaces(cells[broken], np.full(broken.sum(), FLOOR)))

    # Average ground is no cell, but bounding it spares the first rounds of looking for the cheapest.
    known = known_constraints(basis, priors) & Halfspaces(average[None], np.array([FLOOR]))
    return Feasible(floored(known), violated if basis.signs is None else None)


def _moves(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, FloatArray]:
    """Each move's origin, target and (x, y) step, on a grid of cell `numbers` with −1 where blocked."""
    padded = np.pad(numbers, 1, constant_values=-1)
    rows, cols = np.nonzero(padded >= 0)
    moves = []
    for y, x in itertools.product((-1, 0, 1), repeat=2):
        if x or y:
            clear = (padded[[rows + y, rows + y, rows], [cols + x, cols, cols + x]] >= 0).all(axis=0)
            steps = np.tile([float(x), float(y)], (clear.sum(), 1))
            moves.append((padded[rows, cols][clear], padded[rows + y, cols + x][clear], steps))
    origins, targets, steps = map(np.concatenate, zip(*moves))
    return origins, targets, steps
