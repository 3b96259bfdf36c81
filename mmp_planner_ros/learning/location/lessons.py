"""Which of a trip's detours are lessons, and the step that teaches them to its site's location terms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...costs.costmap import Costmap
from ...costs.location import Location
from ...costs.model import Model
from ...grids.field import Field
from ..example import Example
from ..mmp.loss_augmented import Comparison, compare
from ..mmp.tubes import Tubes
from ..settings import CLEAR_WIN, GROOVES, STEP_PENALTY, STEP_SIZES, TUBE
from .attempts import Attempt
from .detours import Detour, find_detours
from .other_trips import Objection, OtherTrips


@dataclass(frozen=True, eq=False)
class SiteTrip:
    """A trip's place among the `others` of its site, where it is number `own`."""

    location: Location  # with its pose in the trip's grid
    others: OtherTrips
    own: int
    constrained: Model | None = None  # the model, if priors constrain its terrain costs
    is_taught: bool = True  # False under a method that learns no location terms

    def lessons(self, example: Example, attempt: Attempt) -> list[Detour]:
        return [detour for detour in attempt.detours if not self.objection(example, detour)]

    def open_lessons(self, example: Example, attempt: Attempt, terrain: Costmap) -> list[Detour]:
        """Against the plan; or once that follows the trip, against the plan that it was taken over from."""
        if lessons := self.lessons(example, attempt):
            return lessons
        return self.lessons(example, Attempt.abandoned(example, self.location.learned, terrain))

    def objection(self, example: Example, detour: Detour) -> Objection | None:
        """Why a detour is not to be learned, unless it is."""
        if model := self.constrained:
            taken, shunned = (
                model.terrain_cost(model.filled(example.features.at(side.trace.cells))).mean()
                for side in (detour.teacher, detour.plan)
            )
            if taken > shunned + 1e-6:
                return Objection("it takes terrain that the priors make expensive")
        if detour.is_loop:
            return Objection("it doubles back, which no cost can explain")
        return self.others.objection(detour, example, self.own, self.location.pose)

    def overruled(self, before: Attempt, after: Attempt) -> str:
        """Names the earlier trips that went the way that the plan has now given up."""
        opposed = (self.others.sides_taken(each, self.own, self.location.pose)[1] for each in before.detours)
        earlier = np.unique([other for others in opposed for other in others])
        return f"it overrules {self.others.names(earlier)}" if len(earlier) and not after.detours else ""


class _Candidate(NamedTuple):
    """One size of step in the line search."""

    miss: float  # the area between the trip and the plan; 1 if it only wins narrowly, and 0 if clearly
    cuts_corners: bool  # the plan goes the right way round every obstacle, and still does not follow
    field: Field
    attempt: Attempt


def step_location(
    site: SiteTrip, example: Example, lessons: list[Detour], terrain: Costmap
) -> tuple[Location, Attempt]:
    """One step against the loss-augmented plan, and the plan after it. `terrain` has no location terms."""
    location = site.location.learned
    learned, drift = example.costs_in(location.applied_to(terrain))
    cost = example.finite_cost(learned)
    traffic = partial(site.others.traffic, own=site.own, pose=location.pose)
    detours = _augmented(example, compare(example, learned, drift), lessons)
    tubes = [Tubes(location, example, detour, cost, drift, traffic) for detour in detours]

    def candidate(sizes: tuple[float, float], groove: float) -> _Candidate:
        field = location.field
        for each in tubes:
            field = field.plus(each.block, each.change(*sizes, groove))
        costmap = replace(location, field=field).applied_to(terrain)
        attempt = Attempt.of(example, costmap.navigator())
        left = site.lessons(example, attempt)
        area = sum(float(each.teacher.gaps @ each.teacher.trace.lengths) for each in left)
        cuts_corners = bool(left) and not any(each.encloses_obstacle for each in left)
        return _Candidate(
            area or float(_wins_narrowly(example, costmap, lessons)), cuts_corners, field, attempt
        )

    tried: list[tuple[float, _Candidate]] = []
    for number, sizes in enumerate(STEP_SIZES):
        for groove in (0, *GROOVES):
            found = candidate(sizes, groove)
            tried.append((found.miss * STEP_PENALTY**number, found))
            if not found.cuts_corners:
                break
        if not found.miss:
            break
    _, best = min(tried, key=lambda entry: entry[0])
    return replace(site.location, field=best.field), best.attempt


def _wins_narrowly(example: Example, costmap: Costmap, lessons: list[Detour]) -> bool:
    """Whether another way round some obstacle is nearly as cheap as the way that was taught."""
    if not any(each.encloses_obstacle for each in lessons):
        return False
    other = compare(example, *example.costs_in(costmap), margin=CLEAR_WIN)
    ways = [each for each in find_detours(example, other.teacher, other.plan) if each.encloses_obstacle]
    return any(_overlap(way, lesson) for way in ways for lesson in lessons if way.gap > lesson.gap / 3)


def _overlap(first: Detour, second: Detour) -> bool:
    return bool(np.hypot(*(second.teacher.points - first.teacher.farthest).T).min() < TUBE)


def _augmented(example: Example, comparison: Comparison, lessons: list[Detour]) -> list[Detour]:
    """The loss-augmented plan's detours that overlap the lessons. Elsewhere the trip is followed already."""

    found = [each for each in find_detours(example, comparison.teacher, comparison.plan) if not each.is_loop]
    matched = [each for each in found if any(_overlap(lesson, each) for lesson in lessons)]
    return matched + [lesson for lesson in lessons if not any(_overlap(lesson, each) for each in matched)]
