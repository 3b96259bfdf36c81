"""Which of a model's sites a trip belongs to, and what the model remembers of it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...costs.location import Location, Outline
from ...costs.model import Model
from ...demonstrations.demonstration import Demonstration
from ...demonstrations.polyline import simplified
from ...grids.field import Field
from ...grids.site import Site
from ...limits import MAX_SITES, require_within
from ..example import Example
from ..settings import REMEMBERED, TUBE
from .attempts import Attempt
from .other_trips import OtherTrips


def find_site(model: Model, trip: Demonstration) -> tuple[int, Location]:
    """The slot and the terms of the site where a trip was driven; new ones, if the model knows none."""
    for slot, known in reversed(list(enumerate(model.locations))):
        if known.name == trip.site and (found := known.found_in(trip.grid)):
            return slot, found
    require_within("sites in the model", len(model.locations) + 1, MAX_SITES)
    field = Field(max(TUBE / 4, trip.grid.geometry.resolution))
    return len(model.locations), Location(Site.of(trip.grid), field, trip.site)


def remember(location: Location, example: Example, attempt: Attempt) -> Location:
    """With the trip as its newest route, and what the trip's grid adds to the site."""
    trip = example.demonstration
    chosen = example.takeover.deviation if example.takeover else trip.points
    corners = simplified(location.pose.inverse().apply(chosen), 0.1).round(2)
    is_copy = trip.stamps is None  # a route may be sent twice, but a drive along the same line is a new one
    earlier = [each for each in location.routes if not (is_copy and np.array_equal(each.corners, corners))]
    recent = OtherTrips(earlier[-REMEMBERED:])
    slight = [each for each in attempt.detours if each.is_slight]
    wanders = any(not (earlier and len(recent.sides_taken(each, -1, location.pose)[0])) for each in slight)
    route = Outline(trip.name, corners, trip.intent != "stretch", wanders)
    return replace(location, site=location.site.including(trip.grid, location.pose), routes=(*earlier, route))


def with_location(model: Model, slot: int, location: Location) -> Model:
    return replace(model, locations=(*model.locations[:slot], location, *model.locations[slot + 1 :]))


def trimmed(model: Model) -> Model:
    """Keep the model's size from growing with the number of trips, or with places that taught nothing."""
    idle = [each for each in model.locations if not each.has_lessons][:-2]
    kept = (replace(each, routes=each.routes[-REMEMBERED:]) for each in model.locations if each not in idle)
    return replace(model, locations=tuple(kept))
