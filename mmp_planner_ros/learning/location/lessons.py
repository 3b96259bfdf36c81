"""Which of a trip's detours are lessons, and the step that teaches them to its site's location terms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...costs.costmap import Costmap
from ...costs.location import Location
from ...costs.model import Model
from ...grids.field import Field
from ..example import Example
from ..mmp.loss_augmented import Comparison, compare
from ..mmp.tubes import Tubes
from ..settings import CLEAR_WIN, STEP_SIZES, TUBE
from .attempts import Attempt
from .detours import Detour, OtherTrips, find_detours


@dataclass(frozen=True, eq=False)
class Standing:
    """A trip among the `others` of its site, of which it is number `own`."""

    location: Location  # with its pose in the trip's grid
    others: OtherTrips
    own: int
    constrained: Model | None = None  # the model, if priors constrain its terrain costs
    learns: bool = True  # whether the method has location terms

    def lessons(self, example: Example, attempt: Attempt) -> list[Detour]:
        return [detour for detour in attempt.detours if not self.objection(example, detour)]

    def open_lessons(self, example: Example, attempt: Attempt, terrain: Costmap) -> list[Detour]:
        """Against the plan; or once that follows the trip, against the plan that it was taken over from."""
        location = replace(self.location, poor_regions=())
        return self.lessons(example, attempt) or self.lessons(
            example, Attempt.abandoned(example, location, terrain)
        )

    def objection(self, example: Example, detour: Detour) -> str:
        """Why a detour is not to be learned; empty if it is."""
        if model := self.constrained:
            under = (
                model.filled(example.features.at(side.trace.cells)) for side in (detour.teacher, detour.plan)
            )
            teachers, plans = (model.terrain_cost(values).mean() for values in under)
            if teachers > plans + 1e-6:
                return "it takes terrain that the priors make expensive"
        if len(detour.plan.points) <= 3:
            return "it doubles back, which no cost can explain"
        return self.others.objection(detour, example, self.own, self.location.pose)

    def overruled(self, before: Attempt, after: Attempt) -> str:
        """Names the earlier trips that went the way that the plan has now given up."""
        sides = (
            self.others.sides_taken(detour, self.own, self.location.pose)[1] for detour in before.detours
        )
        earlier = np.unique([other for side in sides for other in side])
        return f"it overrules {self.others.names(earlier)}" if len(earlier) and not after.detours else ""


def step_location(
    standing: Standing, example: Example, lessons: list[Detour], terrain: Costmap
) -> tuple[Location, Attempt]:
    """One step against the loss-augmented plan, and the plan after it. `terrain` has no location terms."""
    location = replace(standing.location, poor_regions=())
    learned, drift = example.costs_in(location.applied_to(terrain))
    cost = np.minimum(learned * example.safety, 5 * learned)  # finite, should a side graze a wall
    traffic = partial(standing.others.traffic, own=standing.own, pose=location.pose)
    detours = _augmented(example, compare(example, learned, drift), lessons)
    tubes = [Tubes(location, example, detour, cost, drift, traffic) for detour in detours]
    tried: list[tuple[float, Field, Attempt]] = []
    for sizes in STEP_SIZES:
        field = location.field
        for each in tubes:
            field = field.plus(each.block, each.change(*sizes))
        costmap = replace(location, field=field).applied_to(terrain)
        attempt = Attempt.of(example, costmap.navigator())
        left = sum(
            float(each.teacher.gaps @ each.teacher.trace.lengths)
            for each in standing.lessons(example, attempt)
        )
        left = left or float(_wins_narrowly(example, costmap, lessons))
        tried.append((left * 1.2 ** len(tried), field, attempt))  # a larger step must do clearly better
        if not left:
            break
    _, field, attempt = min(tried, key=lambda entry: entry[0])
    return replace(standing.location, field=field), attempt


def _wins_narrowly(example: Example, costmap: Costmap, lessons: list[Detour]) -> bool:
    """Whether another way round some obstacle is nearly as cheap as the way that was taught."""
    if not any(each.round_an_obstacle for each in lessons):
        return False
    other = compare(example, *example.costs_in(costmap), margin=CLEAR_WIN)
    ways = [each for each in find_detours(example, other.teacher, other.plan) if each.round_an_obstacle]
    return any(_overlap(way, lesson) for way in ways for lesson in lessons if way.gap > lesson.gap / 3)


def _overlap(first: Detour, second: Detour) -> bool:
    middle = first.teacher.points[first.teacher.gaps.argmax()]
    return bool(np.hypot(*(second.teacher.points - middle).T).min() < TUBE)


def _augmented(example: Example, comparison: Comparison, lessons: list[Detour]) -> list[Detour]:
    """The loss-augmented plan's detours that overlap the lessons. Elsewhere the trip is followed already."""

    found = [
        each
        for each in find_detours(example, comparison.teacher, comparison.plan)
        if len(each.plan.points) > 3
    ]
    matched = [each for each in found if any(_overlap(lesson, each) for lesson in lessons)]
    return matched + [lesson for lesson in lessons if not any(_overlap(lesson, each) for each in matched)]
