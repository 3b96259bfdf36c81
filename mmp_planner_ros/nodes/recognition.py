"""Keeping track of where a model's sites lie, as the terrain and the model change."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from ..costs.location import Location
from ..costs.model import Model, applicable
from ..grids import Grid
from ..grids.site.match import Match

PERIOD = 1.0  # seconds between attempts, while terrain keeps coming into view
LOAD = 0.1  # the share of the time that those attempts may take


@dataclass(frozen=True, eq=False)
class _Sighting:
    location: Location
    match: Match

    def is_of(self, other: Location) -> bool:
        """A site keeps its frame as it is taught more, and then shares a route with its earlier self."""
        if self.location.site is other.site:
            return True
        routes = {route.corners.tobytes() for route in self.location.routes}
        return self.location.name == other.name and any(
            route.corners.tobytes() in routes for route in other.routes
        )


class Recognition:
    """`locations` are the terms that apply now, and `problem` says why none does."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.locations: list[Location] = []
        self.problem: str | None = None
        self._clock = clock
        self._sightings: list[_Sighting] = []
        self._due, self._earliest = math.inf, -math.inf

    def terrain_changed(self, wholly: bool) -> None:
        self._due = -math.inf if wholly else min(self._due, self._earliest)

    def update(self, model: Model, terrain: Callable[[], Grid]) -> bool:
        """Whether other terms apply now, or elsewhere. `terrain` gives the whole extent, if it is needed."""
        started = self._clock()
        is_due, sightings = started >= self._due, []
        for location in model.sought:
            last = next((each for each in self._sightings if each.is_of(location)), None)
            if last and not is_due and (last.match.pose or last.location.site is location.site):
                match = last.match
            else:
                match = _match(location, terrain(), last.match if last else None)
            sightings.append(_Sighting(location, match))
        if is_due:
            self._due, self._earliest = math.inf, started + max(PERIOD, (self._clock() - started) / LOAD)
        before, self._sightings = self.locations, sightings
        self.locations, self.problem = applicable([(each.location, each.match) for each in sightings])
        return _placement(self.locations) != _placement(before)


def _match(location: Location, grid: Grid, last: Match | None) -> Match:
    """A site stays where it was found until the terrain is clearly another place."""
    if not (last and last.pose):
        return location.site.locate(grid, location.pose)
    match = location.site.locate(grid, last.pose)
    return last if match.pose is None and match.plausible else match


def _placement(locations: list[Location]) -> list[object]:
    return [(each.site, each.pose) for each in locations]
