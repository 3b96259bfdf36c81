"""Teaching one trip's detours to its site's location terms, and judging what the planner then does."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from ..arrays import FloatArray
from ..costs.costmap import Costmap
from ..costs.location import Location, Outline
from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration, Verdict
from ..demonstrations.polyline import separation
from ..errors import NoRouteError
from ..features.inflation import INSCRIBED
from ..grids.field import Field
from ..grids.resample import placed
from ..grids.site import Site
from ..limits import MAX_SITES, require_within
from ..planning.navigate import Navigator
from ..planning.search import trace
from .detours import Detour, OtherTrips, find_detours
from .example import Example
from .mmp.location import Tubes
from .mmp.loss_augmented import Comparison, compare, paid
from .settings import CLEAR_WIN, LOCATION_MARGIN, REMEMBERED, STEP_SIZES, TUBE
from .takeover import Completed, chosen, completed, was_driven
from .temporary import in_the_way


@dataclass(frozen=True, eq=False)
class Attempt:
    """The plan between a trip's ends, in metres, and where it leaves the trip. Empty if there is no plan."""

    plan: FloatArray
    detours: list[Detour]
    failure: str = ""
    explained: tuple[Detour, ...] = ()  # by temporary obstacles, and so not among `detours`

    @classmethod
    def of(cls, example: Example, navigator: Navigator) -> Attempt:
        try:
            return cls.along(example, navigator.route(*example.demonstration.points[[0, -1]]))
        except NoRouteError as error:
            return cls(np.zeros((0, 2)), [], str(error))

    @classmethod
    def untrained(cls, example: Example) -> Attempt:
        even = example.plan(np.ones(example.geometry.shape, np.float32))
        return cls.along(example, example.geometry.to_metres(even.points))

    @classmethod
    def along(cls, example: Example, plan: FloatArray) -> Attempt:
        cells = np.clip(example.geometry.to_cells(plan), 0, np.subtract(example.geometry.shape, 1))
        crossed = trace(cells, example.geometry.shape)
        found = find_detours(example, example.teacher, crossed) if len(crossed.cells) else []
        trip = example.demonstration
        driven = [each for each in found if was_driven(trip, each)]
        explained = tuple(
            each
            for each in driven
            if trip.obstacles is not None
            and in_the_way(trip.obstacles, each.teacher, each.plan, each.round_an_obstacle)
        )
        return cls(plan, [each for each in driven if each not in explained], explained=explained)

    @classmethod
    def abandoned(cls, example: Example, location: Location, terrain: Costmap) -> Attempt:
        """The plan that a takeover left, with the detours on which the operator does not yet clearly win."""
        trip = example.demonstration
        if not isinstance(trip, Completed) or trip.abandoned is None:
            return cls(np.zeros((0, 2)), [])
        learned, drift = example.costs_in(location.applied_to(terrain))
        cost = np.minimum(learned * example.safety, 5 * learned)
        attempt = cls.along(example, trip.abandoned)

        def wins(detour: Detour) -> bool:
            teacher, plan = (paid(side.trace, cost, drift).sum() for side in (detour.teacher, detour.plan))
            return bool(teacher < (1 - LOCATION_MARGIN / 2) * plan)

        return replace(attempt, detours=[each for each in attempt.detours if not wins(each)])


def for_location(example: Example, costmap: Costmap) -> Example:
    """What location terms learn from: a takeover's whole errand, with the temporary obstacles gone."""
    example = completed(example, costmap)
    return example if example.demonstration.obstacles is None else replace(example, on_the_day=False)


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


def find_site(model: Model, trip: Demonstration) -> tuple[int, Location]:
    """The slot and the terms of the site where a trip was driven; new ones, if the model knows none."""
    for slot, known in reversed(list(enumerate(model.locations))):
        if known.name == trip.site and (found := known.found_in(trip.grid)):
            return slot, found
    require_within("sites in the model", len(model.locations) + 1, MAX_SITES)
    field = Field(max(TUBE / 4, trip.grid.geometry.resolution))
    return len(model.locations), Location(Site.of(trip.grid), field, trip.site)


def remember(location: Location, trip: Demonstration, attempt: Attempt) -> Location:
    """With the trip as its newest route, and what the trip's grid adds to the site."""
    points = location.pose.inverse().apply(chosen(trip))
    corners = cv2.approxPolyDP((points - points[0]).astype(np.float32), 0.1, closed=False)[:, 0] + points[0]
    is_copy = trip.stamps is None  # a route may be sent twice, but a drive along the same line is a new one
    earlier = [
        each for each in location.routes if not (is_copy and np.array_equal(each.corners, corners.round(2)))
    ]
    recent, slight = OtherTrips(earlier[-REMEMBERED:]), [each for each in attempt.detours if each.is_slight]
    wanders = any(not (earlier and len(recent.sides_taken(each, -1, location.pose)[0])) for each in slight)
    route = Outline(trip.name, corners.round(2), trip.intent != "stretch", wanders)
    return replace(location, site=location.site.including(trip.grid, location.pose), routes=(*earlier, route))


def with_location(model: Model, slot: int, location: Location) -> Model:
    return replace(model, locations=(*model.locations[:slot], location, *model.locations[slot + 1 :]))


def trimmed(model: Model) -> Model:
    """Keep the model's size from growing with the number of trips, or with places that taught nothing."""
    idle = [each for each in model.locations if not each.has_lessons][:-2]
    kept = (replace(each, routes=each.routes[-REMEMBERED:]) for each in model.locations if each not in idle)
    return replace(model, locations=tuple(kept))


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


def verdict_on(example: Example, attempt: Attempt, standing: Standing, remark: str = "") -> Verdict:
    """What the planner does with the trip, and why if it does not follow it."""
    verdict = example.verdict
    if attempt.failure or attempt.detours:
        remark = attempt.failure or _why_not(
            example, max(attempt.detours, key=lambda each: each.gap), standing
        )
    elif attempt.explained:
        swerve = max(attempt.explained, key=lambda each: each.gap).teacher
        x, y = swerve.points[swerve.gaps.argmax()]
        remark = f"a temporary obstacle explains the detour at ({x:.1f}, {y:.1f}), which is not learned"
    distance = separation(example.demonstration.points, attempt.plan) if len(attempt.plan) else None
    reason = "; ".join(filter(None, [remark, verdict.reason]))
    return replace(
        verdict, reason=reason, followed=not (attempt.failure or attempt.detours), distance=distance
    )


def _why_not(example: Example, detour: Detour, standing: Standing) -> str:
    x, y = detour.teacher.points[detour.teacher.gaps.argmax()]
    where = f"the plan is {detour.gap:.1f} m off at ({x:.1f}, {y:.1f})"
    nav2_cost, cells = (
        example.features.nav2_cost,
        np.divmod(detour.teacher.trace.cells, example.geometry.shape[1]),
    )
    inside = placed(example.geometry, standing.location.pose.inverse())
    if any(region.mask(inside)[cells].any() for region in standing.location.poor_regions):
        return f"{where}: it crosses a poor region"
    if not standing.learns:
        return f"{where}, and this method learns no location terms"
    if objection := standing.objection(example, detour):
        return f"{where}: {objection}"
    if nav2_cost is not None and (nav2_cost[cells] == INSCRIBED).any():
        return f"{where}: it passes nearer to an obstacle than the robot's radius allows"
    return f"{where}: it is not learned yet, and driving it again may help"
