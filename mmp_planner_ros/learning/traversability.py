"""Fitting the classifier that tells driven terrain from the rest. This is supervised learning, and not MMP.

A loss-augmented plan shows only the terrain that tempts a planner between the ends that were taught. The
classifier also sees the roof and the hedge that no plan crossed.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ..arrays import FloatArray
from ..costs.factor import Factor
from ..costs.model import Model
from ..costs.scaling import sample_cells
from ..costs.terms.forest import MAX_DEPTH, Forest
from ..costs.terms.traversability import Traversability
from ..demonstrations.polyline import length
from ..features import clearance
from .example import Example
from .mmp.loss_augmented import compare, with_costs
from .settings import (
    CURVES,
    DISCRIMINANT,
    FOREST_FROM,
    FOREST_SHARE,
    GENTLEST,
    LEG,
    OUTLIER,
    RIDGE,
    SAMPLES,
    SETTLED,
    TREES,
)

_LOWER_IS_GENTLER = re.compile(r"slope|step|rough|obstacle|height_above")


def fit_traversability(model: Model, examples: Sequence[Example]) -> Model:
    """Fitted twice: the second time without the routes that the first explains far worse than most."""
    rough = fit_classifier(model, examples, trees=TREES // 4)
    slacks = np.array([compare(*costs).slack for costs in with_costs(rough, examples)])
    usual = slacks < max(OUTLIER[0], OUTLIER[1] * float(np.median(slacks)))
    return fit_classifier(model, list(compress(examples, usual)))


def fit_classifier(model: Model, examples: Sequence[Example], trees: int = TREES) -> Model:
    """Logistic regression, blended with a forest once there are routes enough for one."""
    random = np.random.default_rng(0)
    driven, around = (_draw(*sample(examples), random) for sample in (_driven, _around))
    routes = max(sum(length(each.demonstration.points) for each in examples) / LEG, 1)
    term = _blank(model, driven)
    for _ in range(12):
        term = _newton_step(term, model, driven, around, routes)
    values, labels = term.clipped(np.hstack([driven, around])), np.repeat([1.0, 0.0], SAMPLES)
    forest = Forest.grow(
        values, labels, np.ones_like(labels), random, trees=trees, depth=MAX_DEPTH, caution=3
    )
    many = routes**2 / (routes**2 + FOREST_FROM**2)
    curve = tuple(np.average(CURVES, axis=0, weights=(1 - many, many)).tolist())
    return _with(model, replace(term, forest=forest, share=FOREST_SHARE * many, curve=curve))


def observe_driven(model: Model, example: Example) -> Model:
    """Add a route to the running mean of driven terrain that online steps use. No cost changes."""
    strength, term = _term_of(model)
    if term and term.forest:  # a refit's classifier knows more than online steps can add
        return model
    driven = _draw(*_driven([example]), np.random.default_rng(0))
    blank = _blank(model, driven)
    if term is None or term.driven is None or not np.array_equal(term.slots, blank.slots):
        return _with(model, replace(blank, driven=blank.clipped(driven).mean(axis=1, dtype=float)), 0.0)
    rate = 1 / (min(model.steps, SETTLED) + 1)
    return _with(
        model,
        replace(term, driven=term.driven + rate * (blank.clipped(driven).mean(axis=1) - term.driven)),
        strength,
    )


def step_traversability(model: Model, example: Example, strength: float) -> Model:
    """The online classifier: Fisher's discriminant between driven terrain and all that was seen."""
    term = _term_of(model)[1]
    if term is None or term.driven is None:
        return model
    blank, scaling = _blank(model, _draw(*_driven([example]), np.random.default_rng(0))), model.scaling
    spread, (ridge, slope, logit) = scaling.spread[term.slots], DISCRIMINANT
    driven = np.clip(term.driven, blank.low, blank.high)
    offset = (driven - blank.clipped(scaling.mean[:, None])[:, 0]) / spread
    correlation = scaling.covariance[np.ix_(term.slots, term.slots)] / np.outer(spread, spread)
    direction = np.linalg.solve(correlation + ridge * np.eye(len(spread)), offset)
    weights = slope * direction / max(np.sqrt(direction @ offset), 0.3) / spread
    term = replace(
        blank, weights=weights, bias=float(logit - weights @ driven), curve=CURVES[1], driven=term.driven
    )
    return _with(model, term, strength)


def _blank(model: Model, driven: FloatArray) -> Traversability:
    """No knowledge yet. Below what is usual under the routes, slope and its like make no difference."""
    slots = np.flatnonzero(~np.isin(model.recipe.names, clearance.NAMES))
    gentle = [bool(_LOWER_IS_GENTLER.search(name)) for name in model.recipe.names]
    high = model.scaling.high
    low = np.where(gentle, np.minimum(np.percentile(driven, GENTLEST, axis=1), high), model.scaling.low)
    return Traversability(low[slots], high[slots], np.zeros(len(slots)), 0.0, slots, CURVES[0])


def _newton_step(
    term: Traversability, model: Model, driven: FloatArray, around: FloatArray, routes: float
) -> Traversability:
    """On the mean log loss of the two classes, with a bound on its curvature."""
    values, spread = term.clipped(np.hstack([driven, around])), model.scaling.spread[term.slots]
    residual = term.logistic(values) - np.repeat([1.0, 0.0], SAMPLES)
    centre, ridge = values.mean(axis=1, dtype=float), RIDGE[0] / routes ** RIDGE[1]
    standard = (values - centre[:, None]) / spread[:, None]
    gradient = standard @ residual / len(residual) + ridge * term.weights * spread
    seen = model.scaling.covariance[np.ix_(term.slots, term.slots)] / np.outer(spread, spread)
    curvature = (seen + standard @ standard.T / len(residual)) / 8 + ridge * np.eye(len(spread))
    change = -np.linalg.solve(curvature, gradient) / spread
    bias = term.bias - 4 * residual.mean() - change @ centre
    return replace(term, weights=term.weights + change, bias=float(bias))


def _term_of(model: Model) -> tuple[float, Traversability | None]:
    terms = (model.factor or Factor()).terms
    return next(
        ((strength, term) for strength, term in terms if isinstance(term, Traversability)), (0.0, None)
    )


def _with(model: Model, term: Traversability, strength: float = 1.0) -> Model:
    factor = model.factor or Factor()
    others = tuple(each for each in factor.terms if not isinstance(each[1], Traversability))
    return replace(model, factor=replace(factor, terms=(*others, (strength, term))))


def _driven(examples: Sequence[Example]) -> tuple[FloatArray, FloatArray]:
    """Features under the routes, and their weights. Busy cells count as the root of their traffic."""
    values = np.hstack([example.features.at(example.teacher.cells) for example in examples])
    lengths = np.concatenate([each.teacher.lengths * np.where(each.swerving, 1e-6, 1) for each in examples])
    cells = [
        np.floor(each.geometry.centres(each.teacher.cells) / each.geometry.resolution + 0.25)
        for each in examples
    ]
    _, cell = np.unique(np.vstack(cells) @ (1, 1j), return_inverse=True)
    return values, lengths / np.sqrt(np.bincount(cell, lengths)[cell] + 1e-12)


def _around(examples: Sequence[Example]) -> tuple[FloatArray, FloatArray]:
    """Features of all the terrain round the routes, and their weights. Poor regions count for more."""
    wholes = dict.fromkeys(example.features.whole for example in examples)
    values = [whole.at(sample_cells(whole, max(2 * SAMPLES // len(wholes), 300))) for whole in wholes]
    weights = [np.full(each.shape[1], 1 / max(each.shape[1], 1)) for each in values]
    for example in examples:
        if example.extra_loss is not None and len(cells := np.flatnonzero(example.extra_loss)[::7]):
            values.append(example.features.at(cells))
            weights.append(
                np.full(len(cells), 7 * example.extra_loss.max() / example.extra_loss.size / len(examples))
            )
    return np.hstack(values), np.concatenate(weights)


def _draw(values: FloatArray, weights: FloatArray, random: np.random.Generator) -> FloatArray:
    weights = weights * ~np.isnan(values).any(axis=0)
    return values[:, random.choice(len(weights), SAMPLES, p=weights / weights.sum())]
