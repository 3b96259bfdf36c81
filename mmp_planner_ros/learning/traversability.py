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
    FIRST_CURVE,
    FOREST_FROM,
    FOREST_SHARE,
    GENTLEST,
    LAST_CURVE,
    LEAF_SHRINKAGE,
    LEG,
    NEWTON_STEPS,
    ONLINE_LOGIT,
    ONLINE_RIDGE,
    ONLINE_SLOPE,
    OUTLIER_RATIO,
    OUTLIER_SLACK,
    RIDGE,
    RIDGE_DECAY,
    SAMPLES,
    SETTLED,
    TREES,
)

_LOWER_IS_GENTLER = re.compile(r"slope|step|rough|obstacle|height_above")
_POOR_STRIDE = 7  # one cell in so many of a poor region is sampled


def fit_traversability(model: Model, examples: Sequence[Example]) -> Model:
    """Fitted twice: the second time without the routes that the first explains far worse than most."""
    rough = fit_roughly(model, examples)
    slacks = np.array([compare(*costs).slack for costs in with_costs(rough, examples)])
    usual = slacks < max(OUTLIER_SLACK, OUTLIER_RATIO * float(np.median(slacks)))
    return fit_classifier(model, list(compress(examples, usual)))


def fit_roughly(model: Model, examples: Sequence[Example]) -> Model:
    """Once, and with few trees."""
    return fit_classifier(model, examples, trees=TREES // 4)


def fit_classifier(model: Model, examples: Sequence[Example], trees: int = TREES) -> Model:
    """Logistic regression, blended with a forest once there are routes enough for one."""
    random = np.random.default_rng(0)
    driven, around = (_draw(*sample(examples), random) for sample in (_driven, _around))
    routes = max(sum(length(each.demonstration.points) for each in examples) / LEG, 1)
    term = _blank(model, driven)
    for _ in range(NEWTON_STEPS):
        term = _newton_step(term, model, driven, around, routes)
    values = term.clipped(np.hstack([driven, around]))
    labels = np.repeat([1.0, 0.0], SAMPLES)
    forest = Forest.grow(
        values, labels, np.ones_like(labels), random, trees=trees, depth=MAX_DEPTH, shrinkage=LEAF_SHRINKAGE
    )
    many = routes**2 / (routes**2 + FOREST_FROM**2)
    curve = tuple(np.average([FIRST_CURVE, LAST_CURVE], axis=0, weights=(1 - many, many)).tolist())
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
    mean = term.driven + rate * (blank.clipped(driven).mean(axis=1) - term.driven)
    return _with(model, replace(term, driven=mean), strength)


def step_traversability(model: Model, example: Example, strength: float) -> Model:
    """The online classifier: Fisher's discriminant between driven terrain and all that was seen."""
    term = _term_of(model)[1]
    if term is None or term.driven is None:
        return model
    blank = _blank(model, _draw(*_driven([example]), np.random.default_rng(0)))
    scaling = model.scaling
    spread = scaling.spread[term.slots]
    driven = np.clip(term.driven, blank.low, blank.high)
    offset = (driven - blank.clipped(scaling.mean[:, None])[:, 0]) / spread
    correlation = scaling.correlation[np.ix_(term.slots, term.slots)]
    direction = np.linalg.solve(correlation + ONLINE_RIDGE * np.eye(len(spread)), offset)
    weights = ONLINE_SLOPE * direction / max(np.sqrt(direction @ offset), 0.3) / spread
    bias = float(ONLINE_LOGIT - weights @ driven)
    term = replace(blank, weights=weights, bias=bias, curve=LAST_CURVE, driven=term.driven)
    return _with(model, term, strength)


def _blank(model: Model, driven: FloatArray) -> Traversability:
    """A term with no weights. Slope and its like are clipped, so that gentler than was driven is no worse."""
    slots = np.flatnonzero(~np.isin(model.recipe.names, clearance.NAMES))
    gentle = [bool(_LOWER_IS_GENTLER.search(name)) for name in model.recipe.names]
    high = model.scaling.high
    low = np.where(gentle, np.minimum(np.percentile(driven, GENTLEST, axis=1), high), model.scaling.low)
    return Traversability(low[slots], high[slots], np.zeros(len(slots)), 0.0, slots, FIRST_CURVE)


def _newton_step(
    term: Traversability, model: Model, driven: FloatArray, around: FloatArray, routes: float
) -> Traversability:
    """On the mean log loss of the two classes, with a bound on its curvature."""
    values = term.clipped(np.hstack([driven, around]))
    spread = model.scaling.spread[term.slots]
    residual = term.logistic(values) - np.repeat([1.0, 0.0], SAMPLES)
    centre = values.mean(axis=1, dtype=float)
    ridge = RIDGE / routes**RIDGE_DECAY
    standard = (values - centre[:, None]) / spread[:, None]
    gradient = standard @ residual / len(residual) + ridge * term.weights * spread
    seen = model.scaling.correlation[np.ix_(term.slots, term.slots)]
    curvature = (seen + standard @ standard.T / len(residual)) / 8 + ridge * np.eye(len(spread))
    change = -np.linalg.solve(curvature, gradient) / spread
    bias = term.bias - 4 * residual.mean() - change @ centre
    return replace(term, weights=term.weights + change, bias=float(bias))


def _term_of(model: Model) -> tuple[float, Traversability | None]:
    for strength, term in (model.factor or Factor()).terms:
        if isinstance(term, Traversability):
            return strength, term
    return 0.0, None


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
        if example.extra_loss is not None and len(
            cells := np.flatnonzero(example.extra_loss)[::_POOR_STRIDE]
        ):
            values.append(example.features.at(cells))
            weight = _POOR_STRIDE * example.extra_loss.max() / example.extra_loss.size / len(examples)
            weights.append(np.full(len(cells), weight))
    return np.hstack(values), np.concatenate(weights)


def _draw(values: FloatArray, weights: FloatArray, random: np.random.Generator) -> FloatArray:
    weights = weights * ~np.isnan(values).any(axis=0)
    return values[:, random.choice(len(weights), SAMPLES, p=weights / weights.sum())]
