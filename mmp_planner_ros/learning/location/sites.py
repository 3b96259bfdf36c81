"""Location terms for a whole training set, and the verdict on each of its trips."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...arrays import FloatArray
from ...costs.costmap import Costmap
from ...costs.location import Location
from ...costs.model import Model
from ...demonstrations.demonstration import Demonstration, Verdict
from ...features.features import Features
from ...planning.navigate import Navigator
from ..example import Example
from ..settings import PASSES
from ..training_set import TrainingSet
from .attempts import Attempt, for_location
from .lessons import SiteTrip, step_location
from .memory import find_site, remember, with_location
from .other_trips import OtherTrips
from .verdicts import verdict_on

if TYPE_CHECKING:
    from ..priors.priors import Priors


class Sites:
    """Sorts the trips by the site that they were driven in. `model` is the result so far."""

    def __init__(self, model: Model, trips: TrainingSet, priors: Priors | None) -> None:
        self.model, self._trips = model, trips
        self._constrained = model if priors and priors.constraints else None
        self._terrain: tuple[Features, Costmap] | None = None
        self._navigator: tuple[object, Navigator] | None = None
        self._attempts: dict[int, tuple[object, Attempt]] = {}  # each trip's last, and under which terms
        self._takeovers: set[int] = set()
        self._sort(priors)

    def _sort(self, priors: Priors | None) -> None:
        """Find each trip's home: the slot of its site, the site's pose in its map, and its number there."""
        homes = []
        met: dict[int, dict[int, FloatArray]] = {}  # temporary obstacles, by slot and route
        for number, example in enumerate(map(self._example, range(len(self._trips)))):
            slot, location = find_site(self.model, example.demonstration)
            location = remember(location, example, self._attempt(number, example, None))
            location = priors.with_poor_regions(location) if priors else location
            self.model = with_location(self.model, slot, location)
            homes.append((slot, location.pose, location.routes[-1].corners.tobytes()))
            if (obstacles := example.demonstration.obstacles) is not None:
                met.setdefault(slot, {})[len(location.routes) - 1] = location.pose.inverse().apply(obstacles)
        routes = [location.routes for location in self.model.locations]
        self._others = [OtherTrips(each, met.get(slot)) for slot, each in enumerate(routes)]
        # A route replaces its earlier copies, so numbers are known only now.
        numbers = [{route.corners.tobytes(): own for own, route in enumerate(each)} for each in routes]
        self._homes = [(slot, pose, numbers[slot][corners]) for slot, pose, corners in homes]

    def teach(self, progress: Callable[[float], None]) -> None:
        """Step for each trip in turn, the newest last, until the planner follows all that are lessons."""
        count, steps = len(self._trips), [math.inf]
        for done in range(PASSES):
            steps.append(0)
            for number in range(count):
                progress((done + number / count) / PASSES)
                steps[-1] += self._step(number)
            if not steps[-1] or steps[-1] >= max(steps[-2], PASSES):  # then the steps only undo each other
                return

    def verdicts(self, is_taught: bool) -> Iterator[Verdict]:
        """`is_taught` is whether the method has learned location terms."""
        verdicts = []
        for number, example in enumerate(map(self._example, range(len(self._trips)))):
            site = self._site_trip(number)
            attempt = self._attempt(number, example, site.location)
            verdicts.append(verdict_on(example, attempt, replace(site, is_taught=is_taught)))
            yield verdicts[-1]
        for name, number in self._trips.twins:
            twin = verdicts[number]
            yield replace(twin, name=name, reason=f"it is the same as {twin.name}, and counts once")

    def _step(self, number: int) -> bool:
        site = self._site_trip(number)
        location = site.location.learned
        terms, attempt = self._attempts[number]
        if terms == _terms_of(location) and not attempt.detours and number not in self._takeovers:
            return False
        example = self._example(number)
        attempt = self._attempt(number, example, location)
        if lessons := site.open_lessons(example, attempt, self._terrain_of(example)):
            stepped, attempt = step_location(site, example, lessons, self._terrain_of(example))
            self._attempts[number] = _terms_of(stepped.learned), attempt
            slot = self._homes[number][0]
            location = replace(self.model.locations[slot], field=stepped.field)
            self.model = with_location(self.model, slot, location)
        return bool(lessons)

    def _example(self, number: int) -> Example:
        example = self._trips[number]
        if example.demonstration.abandoned is None and example.demonstration.obstacles is None:
            return example
        if example.demonstration.abandoned is not None:
            self._takeovers.add(number)
        return self._trips.marked(for_location(example, self._terrain_of(example)))

    def _site_trip(self, number: int) -> SiteTrip:
        slot, pose, own = self._homes[number]
        location = replace(self.model.locations[slot], pose=pose)
        return SiteTrip(location, self._others[slot], own, self._constrained)

    def _attempt(self, number: int, example: Example, location: Location | None) -> Attempt:
        """Planned again only if the location terms have changed."""
        terms = _terms_of(location)
        if number not in self._attempts or self._attempts[number][0] != terms:
            if self._navigator is None or self._navigator[0] != (example.features.whole, terms):
                terrain = self._terrain_of(example)
                navigator = (location.applied_to(terrain) if location else terrain).navigator()
                self._navigator = (example.features.whole, terms), navigator
            self._attempts[number] = terms, Attempt.of(example, self._navigator[1])
        return self._attempts[number][1]

    def _terrain_of(self, example: Example) -> Costmap:
        if self._terrain is None or self._terrain[0] is not example.features.whole:
            self._terrain = example.features.whole, self.model.costmap_of(example.features.whole, ())
        return self._terrain[1]


def review(
    model: Model,
    demonstrations: Sequence[Demonstration],
    priors: Priors | None = None,
    check: Callable[[], object] = lambda: None,
) -> list[Verdict]:
    """What the planner does with each demonstration, under a model. `check` may raise, to end it early."""
    verdicts: list[Verdict] = []
    trips = TrainingSet(model, demonstrations, verdicts.append, priors, check)
    model = model if trips.model.recipe == model.recipe else trips.model  # other layers cost nothing
    return [*verdicts, *Sites(model, trips, priors).verdicts(model.method in ("auto", "online"))]


def _terms_of(location: Location | None) -> object:
    """What plans depend on, for comparing."""
    if not (location and location.has_lessons):
        return None
    return location.field, location.pose, location.poor_regions
