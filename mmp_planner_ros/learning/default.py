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
from ..features.spec import FeatureSpec
from ..grids import ELEVATION, OCCUPANCY
from .example import sample_terrain
from .location.sites import Sites
from .mmp.linear import fit_linear
from .problem import in_parallel
from .settings import (
    CLEARANCE_PLACES,
    DOUBTED,
    FOLDS,
    HABIT,
    HARMLESS,
    IMAGERY_GAIN,
    IMAGERY_PLACES,
    SIDE_STRENGTHS,
    SIDE_WIDTH,
    TRUSTED,
    UPHILL_GRADES,
    UPHILL_STRENGTHS,
)
from .training_set import TrainingSet
from .traversability import fit_roughly, fit_traversability
from .validation import Trial, Validation, by_chance, sample_legs

if TYPE_CHECKING:
    from .priors.priors import Priors


def fit(model: Model, trips: TrainingSet, priors: Priors | None, progress: Callable[[float], None]) -> Sites:
    model = _feature_terms(model, trips, priors, lambda share: progress(0.6 * share))
    sites = Sites(model, trips, priors)
    sites.teach(lambda share: progress(0.6 + 0.4 * share))
    return sites


def _feature_terms(
    model: Model, trips: TrainingSet, priors: Priors | None, progress: Callable[[float], None]
) -> Model:
    """The terms that carry to other sites. The legs are large, and are freed on return."""
    legs, spec = sample_legs(trips), model.recipe
    with in_parallel() as each:
        validation = Validation(legs, each, progress)
        start = validation.start(model)
        directed = _directional_terms(validation, start, spec)
        best = _traversability(validation, directed, spec)
        best = _linear_term(validation, directed, best, spec, priors)
        if directed is start and best is not start:  # direction may show only once the terrain is explained
            best = _directional_terms(validation, best, spec)
    model = best.fit(legs)
    return (model if priors is None else priors.project(model)).levelled(sample_terrain(legs))


def _traversability(validation: Validation, start: Trial, spec: FeatureSpec) -> Trial:
    """The classifier. On imagery and elevation it usually helps, and elsewhere it must show that it does."""
    if spec.is_bare_map:
        return start
    is_trusted = spec.has_colour or ELEVATION in spec.layers
    can_hold_out = validation.places > FOLDS
    trial = validation.tried(fit_traversability, start, fit_roughly)
    if can_hold_out and validation.best(start, [trial], TRUSTED if is_trusted else by_chance(1)) is trial:
        return trial

    # The terrain that matters may show in too few places for any of them to be held out.
    in_sample = validation.of(fit_roughly(start.fit(validation.legs), validation.legs))
    if spec.has_colour and ELEVATION not in spec.layers and validation.places < IMAGERY_PLACES:
        # Some of an image's many features tell any one route from the rest, so the case must be plain.
        return trial if in_sample.errors.mean() < start.errors.mean() / IMAGERY_GAIN else start
    is_harmless = is_trusted and not (can_hold_out or OCCUPANCY in spec.layers)
    is_harmless &= in_sample.errors.sum() <= HARMLESS * start.errors.sum()
    return trial if is_harmless or validation.explains(in_sample, start) else start


def _linear_term(
    validation: Validation, start: Trial, best: Trial, spec: FeatureSpec, priors: Priors | None
) -> Trial:
    """MMP's linear term in place of the classifier, if it does better."""
    unexplained = validation.beyond_wobble(best) > 0
    if validation.places < (CLEARANCE_PLACES if spec.is_bare_map else FOLDS) or unexplained.sum() < 2:
        return best
    trial = validation.tried(partial(fit_linear, priors=priors), start)
    if spec.is_bare_map and unexplained.mean() > HABIT:
        return validation.best(best, [trial], 0)
    return validation.best(best, [trial], DOUBTED if spec.has_colour else by_chance(1))


def _directional_terms(validation: Validation, best: Trial, spec: FeatureSpec) -> Trial:
    """Keeping to one side of the walls, and uphill against downhill."""

    def trials(terms: Sequence[Term], strengths: Sequence[float]) -> list[Trial]:
        fits = [_adding(term, sign * each) for term in terms for each in strengths for sign in (1, -1)]
        return [validation.tried(fit, best) for fit in fits]

    if OCCUPANCY in spec.layers and np.count_nonzero(validation.beyond_wobble(best)) >= FOLDS:
        side = KeepToSide(np.array([spec.names.index(NEAR_WALL)]), np.ones(1), SIDE_WIDTH)
        # Passing one pillar on the right is no sign of keeping right, so such a leg earns no gain.
        least = np.where(validation.pass_an_obstacle, best.errors, 0)
        sides = [
            replace(each, errors=np.maximum(each.errors, least)) for each in trials([side], SIDE_STRENGTHS)
        ]
        best = validation.best(best, sides, by_chance(2))
    if ELEVATION in spec.layers and validation.places > 1 and validation.beyond_wobble(best).any():
        slopes = trials([*map(Uphill, UPHILL_GRADES)], UPHILL_STRENGTHS)
        closest = min(slopes, key=lambda trial: trial.errors.sum())
        best = closest if validation.explains(closest, best) else validation.best(best, slopes, by_chance(4))
    return best


def _adding(term: Term, strength: float) -> Callable[[Model, object], Model]:
    return lambda model, _: model.with_term(term, strength)
