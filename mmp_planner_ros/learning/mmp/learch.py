"""LEARCH: log cost is a sum of small regressors, each fitted to where the plans and the teacher differ."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...costs.model import Model
from ...costs.terms.forest import Forest
from ..example import Example, sample_terrain
from .linear import fit_linear
from .loss_augmented import Comparison, compare, with_costs

if TYPE_CHECKING:
    from ..priors.priors import Priors

ROUNDS = 30
RATE = 0.5  # the first round's step on the log of cost; later ones shrink as 1/√round
BATCH = 48  # examples planned in a round
SAMPLES = 4000  # cells that a round's trees are fitted to


def fit(
    model: Model,
    examples: Sequence[Example],
    *,
    priors: Priors | None = None,
    progress: Callable[[float], None] | None = None,
) -> Model:
    """A linear term, and boosted trees for what it leaves unexplained."""
    model = boosted = fit_linear(model, examples, priors)
    random, rounds = np.random.default_rng(0), []
    for number in range(ROUNDS):
        batch = [examples[index] for index in np.sort(random.permutation(len(examples))[:BATCH])]
        forest = _regress(batch, [compare(*each) for each in with_costs(boosted, batch)])
        rounds.append((RATE / np.sqrt(1 + number), forest))
        boosted = boosted.with_term(forest, rounds[-1][0])
        if progress:
            progress((number + 1) / ROUNDS)
    model = model.with_term(Forest.sum_of(rounds))
    return (model if priors is None else priors.project(model)).levelled(sample_terrain(examples))


def _regress(examples: Sequence[Example], results: Sequence[Comparison]) -> Forest:
    """Trees that give +1 for the features under loss-augmented plans, and −1 for those under teachers."""
    values, targets, weights = [], [], []
    for example, result in zip(examples, results):
        for sign, route, costs in (
            (1, result.plan, result.plan_costs),
            (-1, result.teacher, result.teacher_costs),
        ):
            values.append(example.features.at(route.cells))
            targets.append(np.full(len(costs), float(sign)))
            weights.append(result.influence * costs / costs.sum() * (1 if result.slack else 1e-3))
    features, weight = np.hstack(values), np.concatenate(weights)
    weight *= ~np.isnan(features).any(axis=0)
    random = np.random.default_rng(len(weight))
    drawn = random.choice(len(weight), SAMPLES, p=weight / weight.sum())
    target = np.concatenate(targets)[drawn] * any(result.slack for result in results)
    return Forest.grow(
        features[:, drawn], target - target.mean(), np.ones(SAMPLES), random, trees=2, depth=5, shrinkage=40
    )
