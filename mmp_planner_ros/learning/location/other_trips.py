"""The other routes taught at a site, as evidence for and against a detour."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...arrays import BoolArray, FloatArray, IntArray
from ...costs.location import Outline
from ...demonstrations.demonstration import CONFLICTING, NOT_FOLLOWED, SET_ASIDE, Demonstration
from ...demonstrations.polyline import length, resample
from ...grids import COLOUR, Pose
from ...words import listed
from ..example import Example
from ..settings import (
    AGREES,
    CLEARLY,
    HEADING_WEIGHT,
    OPPOSES,
    PASSING,
    REMEMBERED,
    REPEATS,
    SPOT_SPACING,
    WANDERING_COUNTS,
    WANDERING_SHARE,
)
from ..temporary import in_the_way
from .detours import Detour, Side


class Objection(NamedTuple):
    """Why a detour is not learned, and the state that this leaves its trip in."""

    reason: str
    state: str = NOT_FOLLOWED


class OtherTrips:
    """`routes` are in the site's frame, oldest first, and are numbered from 0.

    Methods take the number of the route that is being judged, `own`, and the site's `pose` in its map.
    """

    def __init__(self, routes: Sequence[Outline], obstacles: Mapping[int, FloatArray] | None = None) -> None:
        """`obstacles` are the temporary ones that routes met, by number."""
        self.routes, self._obstacles = routes, obstacles or {}

    def objection(self, detour: Detour, example: Example, own: int, pose: Pose) -> Objection | None:
        """Why a detour is no lesson, unless it is one."""
        trip, radius = example.demonstration, example.features.robot_radius
        agreeing, opposed = self.sides_taken(detour, own, pose)
        opposed = opposed[[not self._had_no_choice(other, detour, pose, radius) for other in opposed]]
        later = opposed[opposed > own]
        if len(later) > 1 or any(self.routes[other].deliberate for other in later):
            return Objection(f"it conflicts with {self.names(later)}, and the newer wins", CONFLICTING)

        wander = self._wander or set(trip.grid.layers) == set(COLOUR)  # GPS tracks nearly always do
        if wander:  # then the newest does not win: any route that went the plan's way speaks against it
            opposed = self._through_the_middle(detour.plan, own, pose)
            driven = 0 if len(opposed) else len(agreeing) + 1
        else:
            driven = int(np.sum(np.append(agreeing, own) > opposed.max(initial=-1)))
        needed = _drives_needed(trip, detour, wander)
        if driven >= needed:
            return None
        if len(opposed):
            return Objection(
                f"it conflicts with {self.names(opposed)}, which went the plan's way", CONFLICTING
            )
        cause = "such routes often wander" if wander else "the robot did not stop at both ends"
        rule = f"a detour counts once it is driven {needed} times"
        return Objection(f"it is set aside as an outlier: {cause}, so {rule}", SET_ASIDE)

    def sides_taken(self, detour: Detour, own: int, pose: Pose) -> tuple[IntArray, IntArray]:
        """The numbers of the other routes that took the teacher's side of it, and of those on the plan's."""
        teacher, plan = (self._passes(side, own, pose).mean(axis=1) for side in (detour.teacher, detour.plan))
        agreeing = (teacher > AGREES) & (teacher > plan + CLEARLY)
        opposed = (plan > OPPOSES) & (plan > teacher + CLEARLY)
        return np.flatnonzero(agreeing), np.flatnonzero(opposed)

    def traffic(self, side: Side, own: int, pose: Pose) -> FloatArray:
        """1 at the points of a side that another route passed, going the same way."""
        along = np.cumsum(side.trace.lengths)
        passed = np.max(self._passes(side, own, pose), axis=0)
        return np.interp(along, np.linspace(0, along[-1], len(passed)), passed)

    def names(self, numbers: IntArray) -> str:
        """The newest first. A table's routes often have only a number for a name."""
        names = (self.routes[number].name for number in numbers[::-1])
        return listed([f"path {name}" if name.isdigit() else name for name in names], 3)

    @cached_property
    def _wander(self) -> bool:
        """Whether the teacher often leaves the plan for no apparent reason, as a crowd of walkers does."""
        wanders = [route.wanders for route in self.routes[-REMEMBERED:]]
        return bool(sum(wanders) >= np.clip(WANDERING_SHARE * len(wanders), *WANDERING_COUNTS))

    def _passes(self, side: Side, own: int, pose: Pose) -> BoolArray:
        """`[route, spot]`: whether each other route passes each spot along a side, going the same way."""
        along = np.cumsum(side.trace.lengths)
        count = int(length(side.points[::4]) / SPOT_SPACING) + 2
        spots = np.searchsorted(along, np.linspace(0, along[-1], count))
        points = pose.inverse().apply(side.points[spots])
        states, owners = self._states
        near = (np.abs(states[:, :2] - points.mean(axis=0)) < np.ptp(points, axis=0) + 1).all(axis=1)
        near &= owners != own
        tree = KDTree(np.hstack([points, HEADING_WEIGHT * side.headings[spots] @ pose.rotation]))
        distance, spot = tree.query(states[near], distance_upper_bound=PASSING)
        passed = np.zeros((len(self.routes), count), bool)
        passed[owners[near][np.isfinite(distance)], spot[np.isfinite(distance)]] = True
        return passed

    def _through_the_middle(self, side: Side, own: int, pose: Pose) -> IntArray:
        """The other routes that passed most of the middle half of a side."""
        passed = self._passes(side, own, pose)
        spots = passed.shape[1]
        return np.flatnonzero(passed[:, spots // 4 : spots * 3 // 4 + 1].mean(axis=1) > 0.5)

    def _had_no_choice(self, other: int, detour: Detour, pose: Pose, radius: float) -> bool:
        """Whether a temporary obstacle kept another route from the teacher's side."""
        if other not in self._obstacles:
            return False
        obstacles = pose.apply(self._obstacles[other])
        return in_the_way(obstacles, detour.plan, detour.teacher, detour.encloses_obstacle, radius)

    @cached_property
    def _states(self) -> tuple[FloatArray, IntArray]:
        """Points along all routes with their weighted headings, and the number of each one's route."""
        dense = [resample(route.corners, 0.2) for route in self.routes]
        # The last point of each route has the heading of the one before it.
        steps = np.vstack([np.diff(each, axis=0, append=2 * each[-1:] - each[-2:][:1]) for each in dense])
        headings = HEADING_WEIGHT * steps / np.maximum(np.hypot(*steps.T), 1e-9)[:, None]
        return np.hstack([np.vstack(dense), headings]), np.repeat(np.arange(len(dense)), [*map(len, dense)])


def _drives_needed(trip: Demonstration, detour: Detour, wander: bool) -> int:
    """How often a detour must have been driven since anyone took the plan's way; 0 if it counts anyway."""
    if trip.intent == "trip" or (trip.intent == "route" and not wander):
        return 0
    return 1 + REPEATS if wander or detour.is_short else 2
