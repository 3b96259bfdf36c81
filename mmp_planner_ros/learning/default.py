"""The default method: feature terms for what holds in several places, then location terms for the rest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..costs.factor import Term
from ..costs.model import Model
from ..costs.terms.side import KeepToSide
from ..costs.terms.uphill import Uphill
from ..features.clearance import NEAR_WALL
from ..grids import COLOUR, ELEVATION, OCCUPANCY
from .example import sample_terrain
from .location.sites import Sites
from .mmp.linear import fit_linear
from .problem import in_parallel
from .settings import DOUBTED, FOLDS, HABIT, IMAGERY_PLACES, SIDES, SLOPES, TREES, TRUSTED
from .training_set import TrainingSet
from .traversability import fit_classifier, fit_traversability
from .validation import Trial, Validation, by_chance, sample_legs

if TYPE_CHECKING:
    from .priors.priors import Priors


def fit(model: Model, trips: TrainingSet, priors: Priors | None, progress: Callable[[float], None]) -> Sites:
    sites = Sites(_feature_terms(model, trips, priors, progress), trips, priors)
    sites.teach(lambda share: progress(0.6 + 0.4 * share))
    return sites


def _feature_terms(
    model: Model, trips: TrainingSet, priors: Priors | None, progress: Callable[[float], None]
) -> Model:
    """The terms that carry to other ground. The legs are large, and are freed on return."""
    legs = sample_legs(trips)
    with in_parallel() as each:
        validation = Validation(legs, each, progress)
        start = validation.start(model)
        directed = _directional_terms(validation, start, model)
        best = _traversability(validation, directed, model)
        best = _linear_term(validation, directed, best, model, priors)
        if directed is start and best is not start:  # direction may show only once the terrain is explained
            best = _directional_terms(validation, best, model)
    model = best.fit(legs)
    return (model if priors is None else priors.project(model)).levelled(sample_terrain(legs))


def _traversability(validation: Validation, start: Trial, model: Model) -> Trial:
    """The classifier. On imagery and elevation it usually helps, and elsewhere it must show that it does."""
    layers, rough = set(model.recipe.layers), partial(fit_classifier, trees=TREES // 4)
    if layers == {OCCUPANCY}:
        return start
    is_trusted = layers >= set(COLOUR) or ELEVATION in layers
    trial, can_hold_out = validation.tried(fit_traversability, start, rough), validation.places > FOLDS
    if can_hold_out and validation.best(start, [trial], TRUSTED if is_trusted else by_chance(1)) is trial:
        return trial
    # Too few places may show the terrain that matters for any of them to be held out.
    in_sample = validation.of(rough(start.fit(validation.legs), validation.legs))
    if set(COLOUR) <= layers and ELEVATION not in layers and validation.places < IMAGERY_PLACES:
        # Some of an image's many features tell any one route from the rest, so the case must be plain.
        return trial if in_sample.errors.mean() < start.errors.mean() / 5 else start
    is_harmless = is_trusted and not (can_hold_out or OCCUPANCY in layers)
    is_harmless &= in_sample.errors.sum() <= 1.1 * start.errors.sum()
    return trial if is_harmless or validation.explains(in_sample, start) else start


def _linear_term(
    validation: Validation, start: Trial, best: Trial, model: Model, priors: Priors | None
) -> Trial:
    """MMP's linear term in place of the classifier, if it does better."""
    is_bare_map = model.recipe.layers == (OCCUPANCY,)
    unexplained = validation.beyond_wobble(best) > 0
    if validation.places < (HABIT if is_bare_map else FOLDS) or unexplained.sum() < 2:
        return best
    is_habit, is_imagery = is_bare_map and unexplained.mean() > 1 / 3, set(COLOUR) <= set(model.recipe.layers)
    trial = validation.tried(partial(fit_linear, priors=priors), start)
    return validation.best(best, [trial], 0 if is_habit else DOUBTED if is_imagery else by_chance(1))


def _directional_terms(validation: Validation, best: Trial, model: Model) -> Trial:
    """Keeping to one side of the walls, and uphill against downhill."""

    def trials(terms: Sequence[Term], strengths: Sequence[float]) -> list[Trial]:
        fits = [_adding(term, sign * each) for term in terms for each in strengths for sign in (1, -1)]
        return [validation.tried(fit, best) for fit in fits]

    if OCCUPANCY in model.recipe.layers and np.count_nonzero(validation.beyond_wobble(best)) >= FOLDS:
        side = KeepToSide(np.array([model.recipe.names.index(NEAR_WALL)]), np.ones(1), width=0.3)
        # Passing one pillar on the right is a choice of way, and no sign of keeping right.
        sides = [
            replace(
                each,
                errors=np.where(validation.choose_a_way, np.maximum(best.errors, each.errors), each.errors),
            )
            for each in trials([side], SIDES)
        ]
        best = validation.best(best, sides, by_chance(2))
    if ELEVATION in model.recipe.layers and validation.places > 1 and validation.beyond_wobble(best).any():
        slopes = trials([*map(Uphill, SLOPES[0])], SLOPES[1])
        closest = min(slopes, key=lambda trial: trial.errors.sum())
        best = closest if validation.explains(closest, best) else validation.best(best, slopes, by_chance(4))
    return best


def _adding(term: Term, strength: float) -> Callable[[Model, object], Model]:
    return lambda model, _: model.with_term(term, strength)
