"""A demonstration on a grid, as a planning problem."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...arrays import FloatArray
from ...costs.model import FLOOR, Model
from ...planning.search import Trace, plan, trace
from ..example import Example
from ..feasible import Feasible, Halfspaces
from ..mmp.loss_augmented import loss_augmented_plan
from ..objective import REGULARISATION
from ..priors.priors import Priors
from ..problem import Each, Response, Tables
from .positivity import Basis

MARGIN = 0.9 * FLOOR  # the largest loss: below the floor, so that loss-augmented costs stay positive
WORST = 8  # windows whose cheapest cell is looked at in one round of the projection
SHORTFALL = 1e-3  # the share of the floor by which a cell may miss it; the model's own floor makes that up


class _Linear(NamedTuple):
    linear: FloatArray  # infinite where blocked
    cheapest: int  # a flat index
    lowest: float


class GridProblem:
    """Costs are the linear term times what learning holds fixed: safety, and the model's other factors.

    Without `any_angle`, routes keep to 8 neighbours and the teacher's is snapped to them.
    """

    def __init__(self, example: Example, basis: Basis, margin: float, any_angle: bool) -> None:
        self._example, self._basis, self._any_angle = example, basis, any_angle
        costmap = basis.model.costmap_of(example.features, ())
        self._fixed = example.safety * (costmap.cost / basis.model.linear(example.features))
        self._uniform = bool((self._fixed == 1).all())
        self._blocked = np.flatnonzero(np.isinf(self._fixed))
        self._drift = costmap.drift
        self._margin, self._loss = margin, np.float32(margin) * example.loss
        self._last: tuple[bytes, _Linear] | None = None
        driven = example.teacher
        if not any_angle and not _keeps_to_neighbours(example.route):
            cells_away = example.distance / example.features.geometry.resolution
            snapped = plan(
                example.safety * (1 + 25 * cells_away), example.start, example.goal, any_angle=False
            )
            driven = trace(snapped.points, example.geometry.shape)
        self.teacher = self._tally(driven).counts
        self.length = float(driven.lengths.sum())
        self.moves = 8 * example.safety.size

    def respond(self, weights: FloatArray, *, augmented: bool = False) -> Response:
        linear = self._linear(weights).linear
        cost = linear if self._uniform else linear * self._fixed
        margin = self._margin * augmented
        return self._tally(loss_augmented_plan(self._example, cost, self._drift, margin, self._any_angle)[0])

    def lowest(self, weights: FloatArray) -> float:
        """The least that the linear term comes to in any open cell."""
        return self._linear(weights).lowest

    def cheapest_cell(self, weights: FloatArray) -> FloatArray:
        """The features of the cell where the linear term is `lowest`."""
        cell = np.array([self._linear(weights).cheapest])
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
            at(ends, Trace(cells[ends], lengths / 2, steps / lengths[:, None]).efforts(self._drift))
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

    def _linear(self, weights: FloatArray) -> _Linear:
        """The last result is kept, since positivity is checked just before each plan."""
        if self._last is None or self._last[0] != weights.tobytes():
            linear = self._basis.to_model(weights).unfloored(self._example.features)
            linear.ravel()[self._blocked] = np.inf
            cheapest = int(linear.argmin())
            self._last = weights.tobytes(), _Linear(linear, cheapest, linear.item(cheapest))
        return self._last[1]

    def _tally(self, route: Trace) -> Response:
        effort = route.efforts(self._drift)
        paid = effort if self._uniform else effort * self._fixed.take(route.cells)
        counts = self._basis.total(self._example.features.at(route.cells), paid)
        return Response(counts, float(effort @ self._loss.take(route.cells)), route.cells)

    def _cell_of(self, point: FloatArray) -> tuple[np.ndarray, np.ndarray]:
        geometry = self._example.features.geometry
        return geometry.index(geometry.to_metres(point))


def grid_problems(
    examples: Sequence[Example], basis: Basis, any_angle: bool | None, each: Each
) -> list[GridProblem]:
    """By default plans move as the teacher did, or a corner that they cut would be blamed on the costs."""
    if any_angle is None:
        any_angle = not all(_keeps_to_neighbours(example.route) for example in examples)
    # One margin serves all, so that the extra loss of poor regions keeps its meaning between routes.
    margin = MARGIN / max(1.0, *each(lambda example: float(example.loss.max()), examples))
    return each(lambda example: GridProblem(example, basis, margin, any_angle), examples)


def default_positivity(priors: Priors | None) -> str:
    """Clipping is faster and overfits less, but may not reach the contrast that priors call for."""
    return "cells" if priors and (priors.constraints or priors.start) else "clip"


def default_regularisation(model: Model, routes: int) -> float:
    """Next to none, unless the model knows something already, which then weighs as much as a few routes."""
    return 3 / (model.levels().neutral * routes) if model.weights.any() else REGULARISATION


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
    average = basis.average

    def floored(limits: Halfspaces) -> Halfspaces:
        if share is None:
            return limits
        return Halfspaces(limits.rows - np.outer(limits.bounds, average) * share / FLOOR, 0 * limits.bounds)

    def violated(weights: FloatArray) -> Halfspaces:
        floor = FLOOR if share is None else share * average @ weights
        lowest = np.array(each(lambda problem: problem.lowest(weights), problems))
        broken = [problems[at] for at in np.argsort(lowest)[:WORST] if lowest[at] < floor * (1 - SHORTFALL)]
        cells = np.reshape([problem.cheapest_cell(weights) for problem in broken], (-1, len(weights)))
        return floored(Halfspaces(cells, np.full(len(cells), FLOOR)))

    # Average ground is no cell, but bounding it spares the first rounds of looking for the cheapest.
    known = known_constraints(basis, priors) & Halfspaces(average[None], np.array([FLOOR]))
    return Feasible(floored(known), violated if basis.signs is None else None)


def _keeps_to_neighbours(route: FloatArray) -> bool:
    """Whether a route runs between cell centres, only along rows, columns and diagonals."""
    rows, cols = np.abs(np.diff(route.round(), axis=0)).T
    return np.allclose(route, route.round(), rtol=0, atol=0.02) and not (rows * cols * (rows - cols)).any()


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
