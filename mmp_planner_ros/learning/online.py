"""Online Maximum Margin Planning: one subgradient step for each observed path."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import FloatArray
from ..costs.model import FLOOR, Model
from ..costs.scaling import Scaling
from ..demonstrations.demonstration import Demonstration, Verdict
from ..errors import MmpError
from .example import Example, prepare
from .mmp.loss_augmented import Contest, contest

if TYPE_CHECKING:
    from .priors.priors import Priors

STRIDE = 2.3  # the most that the first step changes the log of a weight by
SETTLED = 200  # steps shrink as 1/√t until this many, and then stay, so that a robot never stops learning
SEED = 1.0  # the weights that a feature's grow from add up to this
WARINESS = 0.2  # the share of the first step that makes ground unlike the teacher's dear, rival or no rival
WARY_FOR = 20  # steps in which that share halves, as evidence takes its place
GENTLE = 0.15  # a subgradient smaller than this takes less than a full step
OVERSHOOT = 2.0  # a step is at most this many times the one that would just close the slack
HEAVIEST = 100.0  # the most that one feature adds over its range


@dataclass(frozen=True, eq=False)
class Step:
    """The outcome of showing a model one demonstration. Routes are in metres; empty if it was rejected."""

    previous: Model
    model: Model
    verdict: Verdict
    slack: float = 0.0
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
        costmap = model.costmap_of(self.example.features)
        return costmap.geometry.to_metres(self.example.plan(costmap.cost, costmap.drift).points)


def step(model: Model, demonstration: Demonstration, priors: Priors | None = None) -> Step:
    """Learn from one demonstration. The model holds all state, so the same steps give the same model."""
    try:
        demonstration = demonstration.cropped()
        recipe = model.recipe.grown(demonstration.grid, demonstration.points)
        recipe = recipe if priors is None else priors.widen(recipe)
        example = prepare(recipe, demonstration)
        seen = model.having_seen(recipe, example.features)
        start = _within_range(seen, model)
        if priors is not None:
            start, example = priors.seed(start) if model.steps == 0 else start, priors.mark(example)
        learned, slack = learn(start, example, model.steps)
        if priors is not None:
            learned = priors.project(learned)
    except MmpError as error:
        return Step(model, model, Verdict(demonstration.name, "rejected", str(error)))
    learned = replace(learned, steps=model.steps + 1, taught=model.taught.including(demonstration.points))
    return Step(seen, learned, example.verdict, slack, example)


def learn(model: Model, example: Example, age: int) -> tuple[Model, float]:
    """The model after one subgradient step, its number `age` from 0, and the slack before it."""
    costmap = model.costmap_of(example.features)
    result = contest(example, costmap.cost, costmap.drift)
    if result.slack == 0 or not model.scaling.varies.any():
        return model, result.slack
    age = min(age, SETTLED)
    teacher, rival = counts(model, example, result)
    wariness = WARINESS / (1 + age / WARY_FOR)
    gradient = teacher - (1 - wariness) * rival - wariness * _average_counts(model)
    return _descend(model, _rate(model, gradient, result, age) * gradient), result.slack


def counts(model: Model, example: Example, result: Contest) -> tuple[FloatArray, FloatArray]:
    """Each route's feature counts over its cost. Their difference is a subgradient of the slack.

    Both are `[(rising, falling), feature]`: see `_rising_and_falling`.
    """

    def of(cells: np.ndarray, pays: FloatArray) -> FloatArray:
        values = model.filled(example.features.at(cells))
        linear = np.maximum(model.bias + model.weights @ values, FLOOR)
        return _rising_and_falling(model.scaling, values) @ (pays / linear) / pays.sum()

    return of(result.teacher.cells, result.teacher_pays), of(result.rival.cells, result.rival_pays)


def _average_counts(model: Model) -> FloatArray:
    return _rising_and_falling(model.scaling, model.scaling.mean[:, None])[..., 0] / model.linear_levels()[1]


def _rate(model: Model, gradient: FloatArray, result: Contest, age: int) -> float:
    """No log weight moves by more than a shrinking stride, nor much further than would close the slack."""
    largest = max(np.abs(gradient).max(), GENTLE / model.linear_levels()[1])
    closing = result.slack / max(np.sum(_paired_weights(model) * gradient**2), 1e-12)
    return float(min(STRIDE * result.influence / (largest * np.sqrt(age + 1)), OVERSHOOT * closing))


def _rising_and_falling(scaling: Scaling, values: FloatArray) -> FloatArray:
    """Each of `values[feature, n]` as two: one that rises from 0 to 1 over its range, and one that falls."""
    rising = np.clip((values - scaling.low[:, None]) / scaling.span[:, None], 0, 1)
    return np.array([rising, 1 - rising]) * scaling.varies[:, None]


def _paired_weights(model: Model) -> FloatArray:
    """The rising and the falling weights. A model stores their difference, and their product is fixed."""
    half = model.weights * model.scaling.span / 2
    middle = np.hypot(half, SEED / len(half))
    return np.array([middle + half, middle - half])


def _descend(model: Model, gradient: FloatArray) -> Model:
    """Step on the logs of the paired weights, which keeps them positive."""
    scaling, before = model.scaling, _paired_weights(model)
    after = np.minimum(before * np.exp(-gradient), np.maximum(before, HEAVIEST))
    rising, falling = (after - before) / scaling.span
    bias = model.bias + falling @ scaling.high - rising @ scaling.low
    return _lifted(replace(model, weights=model.weights + rising - falling, bias=float(bias)), model)


def _within_range(seen: Model, model: Model) -> Model:
    """Project `seen`, which is `model` with wider ranges, onto weights that are sane over those ranges.

    A weight learned while its feature barely varied would be absurd once the feature really does.
    """
    slots = model.recipe.slots_in(seen.recipe)
    weights = seen.weights.copy()
    weights[slots] *= np.where(
        model.scaling.varies, np.minimum(2 * model.scaling.span / seen.scaling.span[slots], 1), 1
    )
    bias = seen.bias + (model.weights - weights[slots]) @ model.scaling.mean
    return _lifted(replace(seen, weights=weights, bias=float(bias)), model)


def _lifted(model: Model, earlier: Model) -> Model:
    """`model`, raised until no mix of features in range is below the floor, or further below than it was."""
    return replace(model, bias=model.bias + max(min(_least(earlier), FLOOR) - _least(model), 0))


def _least(model: Model) -> float:
    return model.bias + float(
        np.minimum(model.weights * model.scaling.low, model.weights * model.scaling.high).sum()
    )
