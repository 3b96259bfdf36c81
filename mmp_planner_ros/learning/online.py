"""Online Maximum Margin Planning: one subgradient step for each observed path."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import FloatArray
from ..demonstrations.demonstration import Demonstration, Verdict
from ..errors import MmpError
from ..planning.search import Trace, trace
from .example import Example, prepare
from .model import FLOOR, Model

MARGIN = 0.2 * FLOOR
STRIDE = 0.5
RIDGE = 0.3


@dataclass(frozen=True, eq=False)
class Step:
    """The outcome of showing a model one demonstration. Routes are in metres, and empty if it was rejected."""

    previous: Model
    model: Model
    verdict: Verdict
    slack: float = 0.0  # per metre of the teacher's route
    example: Example | None = None

    @property
    def teacher(self) -> FloatArray:
        return (
            np.zeros((0, 2))
            if self.example is None
            else self.example.features.geometry.to_metres(self.example.route)
        )

    def before(self) -> FloatArray:
        return self._planned_by(self.previous)

    def after(self) -> FloatArray:
        return self._planned_by(self.model)

    def _planned_by(self, model: Model) -> FloatArray:
        if self.example is None:
            return np.zeros((0, 2))
        costmap = model.price(self.example.features)
        return costmap.geometry.to_metres(self.example.plan(costmap.cost, costmap.drift).points)


def step(model: Model, demonstration: Demonstration, priors: Any = None) -> Step:
    try:
        demonstration = demonstration.cropped()
        recipe = model.recipe.grown(demonstration.grid, demonstration.points)
        example = prepare(recipe, demonstration)
        seen = model.having_seen(recipe, example.features)
        if priors is not None:
            seen, example = priors.seed(seen) if model.steps == 0 else seen, priors.mark(example)
        slack, gradient = subgradient(seen, example)
    except MmpError as error:
        return Step(model, model, Verdict(demonstration.name, "rejected", str(error)))
    learned = _descend(seen, slack, gradient)
    if priors is not None:
        learned = priors.project(learned)
    learned = replace(learned, steps=model.steps + 1, taught=model.taught.including(demonstration.points))
    return Step(seen, learned, example.verdict, slack, example)


def subgradient(model: Model, example: Example) -> tuple[float, FloatArray]:
    cost = model.price(example.features).cost
    rival = example.plan(cost - np.float32(MARGIN) * example.loss)
    teacher = example.teacher
    metres = teacher.lengths.sum()
    slack = (
        cost.ravel()[teacher.cells] * example.safety.ravel()[teacher.cells]
    ) @ teacher.lengths - rival.cost
    counts = _counts(model, example, teacher) - _counts(model, example, trace(rival.points, cost.shape))
    return max(float(slack / metres), 0.0), counts / metres


def _counts(model: Model, example: Example, route: Trace) -> FloatArray:
    values = (
        model.filled(example.features.at(route.cells)) - model.scaling.mean[:, None]
    ) / model.scaling.spread[:, None]
    lengths = route.lengths * example.safety.ravel()[route.cells]
    return np.append(values @ lengths, lengths.sum())


def _descend(model: Model, slack: float, gradient: FloatArray) -> Model:
    s = model.scaling
    corr = s.covariance / np.outer(s.spread, s.spread)
    g = gradient[:-1] * s.varies
    d = np.linalg.solve(corr + RIDGE * np.eye(len(corr)), g)
    norm = d @ g + gradient[-1] ** 2
    if norm < 1e-12:
        return model
    size = min(slack / norm, STRIDE * model.levels()[1] / np.sqrt(norm * (model.steps + 1)))
    change = -size * d / s.spread
    return replace(
        model, weights=model.weights + change, bias=float(model.bias - size * gradient[-1] - change @ s.mean)
    )
