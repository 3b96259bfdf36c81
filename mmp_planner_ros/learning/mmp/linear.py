"""The subgradient step on the linear term, taken on the logs of the weights so that cost stays positive."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...arrays import FloatArray
from ...costs.model import FLOOR, Model
from ...costs.scaling import Scaling
from ...features import clearance
from ..example import Example
from ..settings import (
    BACKGROUND,
    BACKGROUND_STEPS,
    EXPLAINABLE,
    FULL_GRADIENT,
    HEAVIEST,
    HEAVIEST_CLEARANCE,
    SETTLED,
    STRIDE,
)
from .loss_augmented import Comparison, compare

if TYPE_CHECKING:
    from ..priors.priors import Priors


def subgradient(model: Model, example: Example, comparison: Comparison, background: float = 0) -> FloatArray:
    """Of the slack: the teacher's feature counts minus the loss-augmented plan's, each over its route's cost.

    Plans show little of the terrain, so a share of their counts, `background`, is average terrain's.
    The result is `[(rising, falling), feature]`: see `_rising_and_falling`.
    """

    def counts(cells: np.ndarray, costs: FloatArray) -> FloatArray:
        values = model.filled(example.features.at(cells))
        linear = np.maximum(model.bias + model.weights @ values, FLOOR)
        return _rising_and_falling(model.scaling, values) @ (costs / linear) / costs.sum()

    teacher = counts(comparison.teacher.cells, comparison.teacher_costs)
    average = _rising_and_falling(model.scaling, model.scaling.mean[:, None])[..., 0]
    average = average / model.linear_levels().neutral
    plan = counts(comparison.plan.cells, comparison.plan_costs)
    return teacher - (1 - background) * plan - background * average


def step_linear(
    model: Model, example: Example, comparison: Comparison, age: float, rates: FloatArray | float = 1
) -> Model:
    """Step number `age`, from 0: a shrinking stride on the log weights, and at most twice what is needed."""
    if comparison.slack == 0 or not model.scaling.varies.any():
        return model
    age = min(age, SETTLED)
    gradient = subgradient(model, example, comparison, BACKGROUND / (1 + age / BACKGROUND_STEPS))
    before = _paired_weights(model)
    largest = max(np.abs(gradient).max(), FULL_GRADIENT / model.linear_levels().neutral)
    stride = STRIDE * comparison.influence / (largest * np.sqrt(age + 1))
    closing = comparison.slack / max(np.sum(before * gradient**2), 1e-12)  # the step that ends the slack
    heaviest = np.where(np.isin(model.recipe.names, clearance.NAMES), HEAVIEST_CLEARANCE, HEAVIEST)
    after = before * np.exp(-min(stride, 2 * closing) * rates * gradient)
    after = np.minimum(after, np.maximum(before, heaviest))
    rising, falling = (after - before) / model.scaling.span
    bias = model.bias + falling @ model.scaling.high - rising @ model.scaling.low
    return _lifted(replace(model, weights=model.weights + rising - falling, bias=float(bias)), model)


def explainable(model: Model, example: Example, comparison: Comparison) -> float:
    """0 to 1: how far the two routes differ in their features, for their slack. The rest is location's."""
    rising, scaling = subgradient(model, example, comparison)[0], model.scaling
    difference = rising * model.linear_levels().neutral * scaling.span / scaling.spread  # in deviations
    return float(min(np.abs(difference).max() / max(EXPLAINABLE * comparison.slack, 1e-9), 1) ** 2)


def fit_linear(model: Model, examples: Sequence[Example], priors: Priors | None = None) -> Model:
    """Steps over the examples again and again; the later models' mean is steadier than the last."""
    random = np.random.default_rng(0)
    steps = int(np.clip(4 * len(examples), 40, 240))
    order = np.concatenate([random.permutation(len(examples)) for _ in range(steps // len(examples) + 1)])
    models = [model]
    for age, index in enumerate(order[:steps]):
        example = examples[index]
        costmap = models[-1].costmap_of(example.features, ())
        stepped = step_linear(models[-1], example, compare(example, costmap.cost, costmap.drift), age)
        models.append(stepped if priors is None else priors.project(stepped))
    later = models[steps // 2 :]
    weights = np.mean([each.weights for each in later], axis=0)
    bias = np.mean([each.bias for each in later])
    return replace(model, weights=weights, bias=float(bias))


def within_range(seen: Model, model: Model) -> Model:
    """Project `seen`, which is `model` with wider ranges, onto weights that are sane over those ranges.

    A weight learned while its feature barely varied would be absurd once the feature really does.
    """
    slots, weights = model.recipe.slots_in(seen.recipe), seen.weights.copy()
    shrunk = np.minimum(2 * model.scaling.span / seen.scaling.span[slots], 1)
    weights[slots] *= np.where(model.scaling.varies, shrunk, 1)
    bias = seen.bias + (model.weights - weights[slots]) @ model.scaling.mean
    return _lifted(replace(seen, weights=weights, bias=float(bias)), model)


def _rising_and_falling(scaling: Scaling, values: FloatArray) -> FloatArray:
    """Each of `values[feature, n]` as two: one that rises from 0 to 1 over its range, and one that falls."""
    rising = np.clip((values - scaling.low[:, None]) / scaling.span[:, None], 0, 1)
    return np.array([rising, 1 - rising]) * scaling.varies[:, None]


def _paired_weights(model: Model) -> FloatArray:
    """The rising and the falling weights. A model stores their difference, and their product is fixed."""
    half = model.weights * model.scaling.span / 2
    middle = np.hypot(half, FLOOR / len(half))
    return np.array([middle + half, middle - half])


def _lifted(model: Model, earlier: Model) -> Model:
    """`model`, raised until no mix of features in range is below the floor, or further below than it was."""

    def least(of: Model) -> float:
        return of.bias + float(np.minimum(of.weights * of.scaling.low, of.weights * of.scaling.high).sum())

    return replace(model, bias=model.bias + max(min(least(earlier), FLOOR) - least(model), 0))
