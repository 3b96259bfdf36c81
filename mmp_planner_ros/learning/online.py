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
from .example import Example, prepare, sample_terrain
from .location.attempts import Attempt, for_location
from .location.lessons import SiteTrip, step_location
from .location.memory import find_site, remember, trimmed, with_location
from .location.other_trips import OtherTrips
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
    known = driven.features if trip.abandoned is None else driven.features.whole

    # Plan between the trip's ends.
    terrain = model.costmap_of(known, ())
    example = for_location(driven, costmap := location.learned.applied_to(terrain))
    example = example if priors is None else priors.mark(example)
    before = after = Attempt.of(example, costmap.navigator())
    location = remember(location, example, before)
    site = SiteTrip(location, OtherTrips(location.routes), len(location.routes) - 1)

    # Step the feature terms. They are judged on their own costs, so they learn what location terms patched.
    if before.detours:
        comparison = compare(driven, *driven.costs_in(terrain))
        model = _step_features(model, driven, comparison, priors)
        slack = comparison.slack
        site = replace(site, constrained=model if priors and priors.constraints else None)
        terrain = model.costmap_of(known, ())
        after = Attempt.of(example, location.learned.applied_to(terrain).navigator())

    # Step the location terms for what is left.
    if lessons := site.open_lessons(example, after, terrain):
        location, after = step_location(site, example, lessons, terrain)
    location = location if priors is None else priors.with_poor_regions(location)
    model = trimmed(learn_speed(with_location(model, slot, location), [driven]))
    model = replace(model, steps=model.steps + 1, taught=model.taught.including(trip.points))

    # The verdict is on the plan that the robot gets, with every term that applies here.
    if location.poor_regions or len(model.locations) > 1:
        after = Attempt.of(example, model.at(trip.site).costmap_of(example.features).navigator())
    verdict = verdict_on(example, after, replace(site, location=location), site.overruled(before, after))
    return Step(model, verdict, slack, example.demonstration.points, before.plan, after.plan)


def _observe(model: Model, demonstration: Demonstration, priors: Priors | None) -> tuple[Model, Example]:
    """The example, and the model with its features and their scaling grown to suit."""
    spec = model.recipe.grown(demonstration.cropped().grid, demonstration.points)
    spec = spec if priors is None else priors.widen(spec)
    example = prepare(spec, demonstration)
    seen = within_range(model.having_seen(spec, example.features), model)
    seen = observe_driven(seen, example) if spec.has_colour else seen
    if priors is None:
        return seen, example
    return priors.project(priors.seed(seen) if model.steps == 0 else seen), priors.mark(example)


def _step_features(model: Model, example: Example, comparison: Comparison, priors: Priors | None) -> Model:
    support = min(max(model.steps + 2 - IMAGERY_PLACES, 0) / 2, 1)  # 0 to 1: trust in an image's features
    # Where equal costs explain a trip, a small slack is only its wobble and the sensors' noise.
    if comparison.slack > PLAIN_SLACK or Attempt.untrained(example).detours:
        rate = IMAGERY_RATE * support if model.recipe.has_colour else 1
        rates = np.where(np.isin(model.recipe.names, clearance.NAMES), CLEARANCE_RATE, rate)
        rates *= explainable(model, example, comparison)
        model = step_linear(model, example, comparison, STEPPING * model.steps, rates)
    if model.recipe.has_colour:
        model = step_traversability(model, example, support).levelled(sample_terrain([example]))
    return model if priors is None else priors.project(model)
