"""What an operator is shown of the kept trips: when and where each was driven, and whether it is followed."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..arrays import FloatArray
from ..costs.model import Model
from ..demonstrations.demonstration import (
    CONFLICTING,
    FOLLOWED,
    NOT_FOLLOWED,
    SET_ASIDE,
    Demonstration,
    Verdict,
)
from ..demonstrations.polyline import simplified
from ..grids import Grid, Pose
from ..grids.site import Site
from .formats import Revision

UNCHECKED = "unchecked"  # since the trainer started
LISTED = 50  # `describe` names this many of the newest trips, and as many older ones that are not followed


def state_of(verdict: Verdict | None) -> str:
    """A kept trip that a refit rejects is set aside."""
    return UNCHECKED if verdict is None else verdict.state or SET_ASIDE


@dataclass(frozen=True, eq=False)
class Trip:
    """A kept trip without its terrain. `corners` are in the map that it was driven on."""

    number: int
    date: float
    site: str
    frame: str
    corners: FloatArray
    verdict: Verdict | None = None
    home: tuple[Site, Pose] | None = None  # its site, and where that lay in its map

    @classmethod
    def of(cls, number: int, frame: str, fields: Mapping[str, Any]) -> Trip:
        """`fields` are those of a Demonstration."""
        corners = simplified(fields["points"], 0.05)
        return cls(number, fields.get("date", 0.0), fields.get("site", ""), frame, corners)

    @property
    def state(self) -> str:
        return state_of(self.verdict)

    def pose_in(self, grid: Grid | None) -> Pose | None:
        """Where its map lies in the present one; None if that is another place."""
        if grid is None or self.home is None:
            return Pose()
        site, then = self.home
        now = site.locate(grid, then).pose
        return None if now is None else Pose() if now == then else now.compose(then.inverse())

    @property
    def when_and_where(self) -> str:
        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.date)) if self.date else "undated"
        ends = " to ".join(f"({x:.1f}, {y:.1f})" for x, y in self.corners[[0, -1]])
        return f"{date}, {ends}" + (self.site and f" at {self.site}")

    def __str__(self) -> str:
        why = f": {self.verdict.reason}" if self.verdict and self.verdict.reason else ""
        return f"{self.number}: {self.when_and_where}, {self.state}{why}"


@dataclass(frozen=True, eq=False)
class Finding:
    """What a model does with one trip."""

    verdict: Verdict
    home: tuple[Site, Pose] | None

    @classmethod
    def of(cls, model: Model, trip: Demonstration, verdict: Verdict) -> Finding:
        found = (each.found_in(trip.grid) for each in reversed(model.locations) if each.name == trip.site)
        return cls(verdict, next(((each.site, each.pose) for each in found if each), None))

    def added_to(self, trip: Trip) -> Trip:
        return replace(trip, verdict=self.verdict, home=self.home)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The history at one moment. It never changes, so any thread may read it."""

    revision: Revision
    model: Model
    known: Mapping[int, Trip]  # the kept trips, and those that an undo would bring back
    fault: str | None  # why changes are not on disk
    damage: tuple[str, ...]
    has_other_inflation: bool  # than a refit would give the model

    @property
    def trips(self) -> list[Trip]:
        return [self.known[number] for number in self.revision.numbers if number in self.known]

    def tally(self) -> str:
        counts = Counter(trip.state for trip in self.trips)
        states = (FOLLOWED, CONFLICTING, SET_ASIDE, NOT_FOLLOWED, UNCHECKED)
        return ", ".join(f"{counts[state]} {state}" for state in states if counts[state] or state == FOLLOWED)

    def describe(self) -> str:
        trips = self.trips
        older = [trip for trip in trips[:-LISTED] if trip.state not in (FOLLOWED, UNCHECKED)][-LISTED:]
        kept = f"{len(trips)} {'trip is' if len(trips) == 1 else 'trips are'} kept"
        heading = f"{kept}: {self.tally()}; the last change was {self.revision.change}"
        return "\n".join([heading, *map(str, older + trips[-LISTED:])])
