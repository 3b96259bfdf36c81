"""LEARCH: log cost is a sum of small regressors, each fitted to where the plans and the teacher differ."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ...costs.model import Model
from ...costs.terms.forest import Forest
from ..example import Example, sample_ground
from ..online import learn
from ..places import Places
from ..pricing import with_costs
from .loss_augmented import Contest, contest

if TYPE_CHECKING:
    from ..priors.priors import Priors

ROUNDS = 30
RATE = 0.5  # the first round's step on the log of cost; later ones shrink as 1/√round
BATCH = 48  # examples planned in a round
SAMPLES = 4000  # cells that a round's trees are fitted to

Regressor = TypeVar("Regressor", Forest, Places)


def fit(
    model: Model,
    examples: Sequence[Example],
    *,
    priors: Priors | None = None,
    progress: Callable[[float], None] | None = None,
) -> Model:
    """A linear term, and boosted trees for what it leaves unexplained."""
    model = fit_linear(model, examples, priors)
    return finished(
        model.with_term(boost(model, examples, fit_trees, ROUNDS, RATE, progress)), examples, priors
    )


def fit_linear(model: Model, examples: Sequence[Example], priors: Priors | None = None) -> Model:
    """Online steps over the examples again and again; the later models' mean is steadier than the last."""
    random, steps = np.random.default_rng(0), int(np.clip(4 * len(examples), 40, 400))
    order = np.concatenate([random.permutation(len(examples)) for _ in range(steps // len(examples) + 1)])
    models = [model]
    for age, index in enumerate(order[:steps]):
        learned, _ = learn(models[-1], examples[index], age)
        models.append(learned if priors is None else priors.project(learned))
    later = models[steps // 2 :]
    return replace(
        model,
        weights=np.mean([each.weights for each in later], axis=0),
        bias=float(np.mean([each.bias for each in later])),
    )


def boost(
    model: Model,
    examples: Sequence[Example],
    regress: Callable[[Sequence[Example], Sequence[Contest]], Regressor],
    rounds: int,
    rate: float,
    progress: Callable[[float], None] | None = None,
) -> Regressor:
    """The sum of the regressors that `regress` fits, round by round, on top of `model`."""
    random, fitted = np.random.default_rng(0), []
    for number in range(rounds):
        batch = [examples[index] for index in np.sort(random.permutation(len(examples))[:BATCH])]
        results = [contest(*priced) for priced in with_costs(model, batch)]
        fitted.append((rate / np.sqrt(1 + number), regress(batch, results)))
        model = model.with_term(fitted[-1][1], fitted[-1][0])
        if progress:
            progress((number + 1) / rounds)
    return fitted[0][1].sum_of(fitted)


def fit_trees(examples: Sequence[Example], results: Sequence[Contest]) -> Forest:
    """Trees that give +1 for the features under rivals, and −1 for those under teachers."""
    values, targets, weights = [], [], []
    for example, result in zip(examples, results):
        for sign, route, pays in (
            (1, result.rival, result.rival_pays),
            (-1, result.teacher, result.teacher_pays),
        ):
            values.append(example.features.at(route.cells))
            targets.append(np.full(len(pays), float(sign)))
            weights.append(result.influence * pays / pays.sum() * (1 if result.slack else 1e-3))
    features, weight = np.hstack(values), np.concatenate(weights)
    weight *= ~np.isnan(features).any(axis=0)
    random = np.random.default_rng(len(weight))
    drawn = random.choice(len(weight), SAMPLES, p=weight / weight.sum())
    target = np.concatenate(targets)[drawn] * any(result.slack for result in results)
    return Forest.grow(
        features[:, drawn], target - target.mean(), np.ones(SAMPLES), random, trees=2, depth=5, caution=40
    )


def finished(model: Model, examples: Sequence[Example], priors: Priors | None) -> Model:
    """`model` within its constraints, and knowing what cheap and dear ground now cost."""
    model = model if priors is None else priors.project(model)
    return model.levelled(sample_ground(examples))
