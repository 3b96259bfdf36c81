"""Online Maximum Margin Planning: one subgradient step for each observed path."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import FloatArray
from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration, Verdict
from ..errors import MmpError
from ..features import clearance
from ..grids import COLOUR
from .example import Example, prepare, sample_terrain
from .location.attempts import Attempt, for_location
from .location.detours import OtherTrips
from .location.lessons import Standing, step_location
from .location.memory import find_site, remember, trimmed, with_location
from .location.verdicts import verdict_on
from .mmp.linear import explainable, step_linear, within_range
from .mmp.loss_augmented import Comparison, compare
from .settings import CLEARANCE_RATE, IMAGERY_PLACES, IMAGERY_RATE, PLAIN_SLACK, STEPPING
from .speed import learn_speed
from .traversability import observe_driven, step_traversability

if TYPE_CHECKING:
    from .priors.priors import Priors


@dataclass(frozen=True, eq=False)
class Step:
    """The outcome of showing a model one demonstration. Routes are in metres; empty if it was rejected."""

    model: Model
    verdict: Verdict
    slack: float = 0.0  # 0 if no step was needed
    teacher: FloatArray = field(default_factory=lambda: np.zeros((0, 2)))
    before: FloatArray = field(default_factory=lambda: np.zeros((0, 2)))
    after: FloatArray = field(default_factory=lambda: np.zeros((0, 2)))


def step(model: Model, demonstration: Demonstration, priors: Priors | None = None) -> Step:
    """Learn from one demonstration. The model holds all state, so the same steps give the same model."""
    try:
        return _step(*_observe(model, demonstration, priors), priors)
    except MmpError as error:
        return Step(model, Verdict(demonstration.name, "rejected", str(error)))


def _step(model: Model, driven: Example, priors: Priors | None) -> Step:
    trip, slack = driven.demonstration, 0.0
    slot, location = find_site(model, trip)
    taught = replace(location, poor_regions=())  # plans must be free to cross those, for their loss to count
    known = driven.features if trip.abandoned is None else driven.features.whole
    terrain = model.costmap_of(known, ())
    example = for_location(driven, costmap := taught.applied_to(terrain))
    example = example if priors is None else priors.mark(example)
    before = after = Attempt.of(example, costmap.navigator())
    location = remember(location, example.demonstration, before)
    standing = Standing(location, OtherTrips(location.routes), len(location.routes) - 1)
    if before.detours:
        # Feature terms answer to their own costs, so they go on to learn what location terms patched.
        comparison = compare(driven, *driven.costs_in(terrain))
        model, slack = _step_features(model, driven, comparison, priors), comparison.slack
        standing = replace(standing, constrained=model if priors and priors.constraints else None)
        terrain = model.costmap_of(known, ())
        after = Attempt.of(example, taught.applied_to(terrain).navigator())
    if lessons := standing.open_lessons(example, after, terrain):
        location, after = step_location(standing, example, lessons, terrain)
    location = location if priors is None else priors.with_poor_regions(location)
    model = trimmed(learn_speed(with_location(model, slot, location), [driven]))
    if location.poor_regions or len(model.locations) > 1:
        after = Attempt.of(example, model.at(trip.site).costmap_of(example.features).navigator())
    verdict = verdict_on(
        example, after, replace(standing, location=location), standing.overruled(before, after)
    )
    model = replace(model, steps=model.steps + 1, taught=model.taught.including(trip.points))
    return Step(model, verdict, slack, example.demonstration.points, before.plan, after.plan)


def _observe(model: Model, demonstration: Demonstration, priors: Priors | None) -> tuple[Model, Example]:
    """The example, and the model with its features and their scaling grown to suit."""
    spec = model.recipe.grown(demonstration.cropped().grid, demonstration.points)
    spec = spec if priors is None else priors.widen(spec)
    example = prepare(spec, demonstration)
    seen = within_range(model.having_seen(spec, example.features), model)
    seen = observe_driven(seen, example) if set(COLOUR) <= set(spec.layers) else seen
    if priors is None:
        return seen, example
    return priors.project(priors.seed(seen) if model.steps == 0 else seen), priors.mark(example)


def _step_features(model: Model, example: Example, comparison: Comparison, priors: Priors | None) -> Model:
    is_imagery = set(COLOUR) <= set(model.recipe.layers)
    support = min(max(model.steps + 2 - IMAGERY_PLACES, 0) / 2, 1)  # for what an image seems to show
    # Where even costs explain a trip, a small slack is only its wobble and the sensors' noise.
    if comparison.slack > PLAIN_SLACK or Attempt.untrained(example).detours:
        rate = IMAGERY_RATE * support if is_imagery else 1
        rates = np.where(np.isin(model.recipe.names, clearance.NAMES), CLEARANCE_RATE, rate)
        rates *= explainable(model, example, comparison)
        model = step_linear(model, example, comparison, STEPPING * model.steps, rates)
    if is_imagery:
        model = step_traversability(model, example, support).levelled(sample_terrain([example]))
    return model if priors is None else priors.project(model)
