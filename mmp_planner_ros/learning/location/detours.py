"""Where a trip and a plan part ways, and whether that is a lesson."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from ...arrays import BoolArray, FloatArray
from ...costs.location import Outline
from ...demonstrations.polyline import resample
from ...features.inflation import LETHAL
from ...grids import COLOUR, Pose
from ...planning.search import Trace
from ..example import Example
from ..settings import CORRIDOR, MEAN_TOLERANCE, REMEMBERED, REPEATS, SHORT_TRIP, SLIGHT, TOLERANCE, WANDERING
from ..temporary import in_the_way


@dataclass(frozen=True, eq=False)
class Side:
    """One route's `part` between where two routes fork and where they join."""

    part: slice
    trace: Trace
    points: FloatArray  # in metres, as are the headings
    headings: FloatArray
    gaps: FloatArray  # metres to the other route


@dataclass(frozen=True, eq=False)
class Detour:
    teacher: Side
    plan: Side
    round_an_obstacle: bool

    @property
    def gap(self) -> float:
        return float(max(self.teacher.gaps.max(), self.plan.gaps.max()))

    @property
    def is_short(self) -> bool:
        """Whether the teacher's way is so little longer that they may not have noticed."""
        return bool(self.teacher.trace.lengths.sum() < (1 + SLIGHT) * self.plan.trace.lengths.sum())

    @property
    def is_slight(self) -> bool:
        return self.is_short and not self.round_an_obstacle


def find_detours(example: Example, teacher: Trace, plan: Trace) -> list[Detour]:
    """A plan with none *follows* the trip."""
    geometry, nav2_cost = example.geometry, example.features.nav2_cost
    scale = max(1.0, 3 * geometry.resolution / TOLERANCE)  # coarse cells cannot place a route so finely
    strictness = float(np.clip(teacher.lengths.sum() * geometry.resolution / SHORT_TRIP, 0.5, 1))
    driven, planned = geometry.centres(teacher.cells), geometry.centres(plan.cells)
    (plan_gaps, nearest), teacher_gaps = KDTree(driven).query(planned), KDTree(planned).query(driven)[0]
    together = np.flatnonzero(plan_gaps[1:-1] < scale * CORRIDOR + 1e-6) + 1
    meetings = np.array(
        [[0, *np.maximum.accumulate(nearest[together]), len(driven) - 1], [0, *together, len(planned) - 1]]
    )

    def side(route: Trace, points: FloatArray, gaps: FloatArray, first: int, last: int) -> Side:
        part = slice(first, last + 1)
        piece = Trace(route.cells[part], route.lengths[part], route.headings[part])
        return Side(part, piece, points[part], piece.headings @ geometry.origin.rotation.T, gaps[part])

    is_near = max(plan_gaps.mean(), teacher_gaps.mean()) < scale * strictness * MEAN_TOLERANCE
    detours, tolerance = [], TOLERANCE if is_near else MEAN_TOLERANCE
    widest = np.maximum(
        *(np.maximum.reduceat(gaps, at[:-1]) for gaps, at in zip((teacher_gaps, plan_gaps), meetings))
    )
    for (fork, join), (plan_fork, plan_join) in (
        meetings[:, at : at + 2] for at in np.flatnonzero(widest > scale * CORRIDOR)
    ):
        sides = (
            side(teacher, driven, teacher_gaps, fork, join),
            side(plan, planned, plan_gaps, plan_fork, plan_join),
        )
        encloses = nav2_cost is not None and _encloses_a_wall(
            nav2_cost, *(each.trace.cells for each in sides)
        )
        if encloses or max(each.gaps.max() for each in sides) > scale * strictness * tolerance:
            detours.append(Detour(*sides, encloses))
    return detours


def _encloses_a_wall(nav2_cost: np.ndarray, there: np.ndarray, back: np.ndarray) -> bool:
    ring = np.column_stack(np.divmod(np.concatenate([there, back[::-1]]), nav2_cost.shape[1])[::-1]).astype(
        np.int32
    )
    left, top, width, height = cv2.boundingRect(ring)
    inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [ring], (1,), offset=(-left, -top))
    return bool((nav2_cost[top : top + height, left : left + width][inside > 0] == LETHAL).any())


class OtherTrips:
    """The routes taught at a site, oldest first, as evidence for and against a detour."""

    def __init__(self, routes: Sequence[Outline], obstacles: Mapping[int, FloatArray] | None = None) -> None:
        """`obstacles` are those that routes met, by number, in the site's frame."""
        self.routes, self._obstacles = routes, obstacles or {}

    @cached_property
    def wander(self) -> bool:
        """Whether the teacher often leaves the plan for no apparent reason, as a crowd of walkers does."""
        wanders = [route.wanders for route in self.routes[-REMEMBERED:]]
        return bool(sum(wanders) >= np.clip(WANDERING[0] * len(wanders), *WANDERING[1:]))

    def objection(self, detour: Detour, example: Example, own: int, pose: Pose) -> str:
        """Why a detour of route number `own` is no lesson; empty if it is one. The site lies at `pose`."""
        same, opposed = self.sides_taken(detour, own, pose)
        opposed = opposed[[not self._had_no_choice(other, detour, pose) for other in opposed]]
        later = opposed[opposed > own]
        if len(later) > 1 or any(self.routes[other].deliberate for other in later):
            return f"it conflicts with {self.names(later)}, and the newer wins"
        intent, layers = example.demonstration.intent, example.demonstration.grid.layers
        wander = self.wander or set(layers) == set(COLOUR)  # tracks over an aerial image nearly always do
        needed = (
            0
            if intent == "trip"
            else REPEATS
            if wander
            else 0
            if intent == "route"
            else REPEATS
            if detour.is_short
            else 1
        )
        if wander:  # then routes are peers, and any that went mostly the plan's way speaks against it
            far = self.passes(detour.plan, own, pose)
            opposed = np.flatnonzero(far[:, far.shape[1] // 4 : far.shape[1] * 3 // 4 + 1].mean(axis=1) > 0.5)
            repeats = 0 if len(opposed) else len(same) + 1
        else:
            repeats = int(np.sum(np.append(same, own) > opposed.max(initial=-1)))
        if not needed or repeats > needed:
            return ""
        if len(opposed):
            return f"it conflicts with {self.names(opposed)}, which went the plan's way"
        doubt = "such routes often wander" if wander else "the robot did not stop at both ends"
        return (
            f"it is set aside as an outlier: {doubt}, so a detour counts once it is driven {needed + 1} times"
        )

    def sides_taken(self, detour: Detour, own: int, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the other routes that took the teacher's side of it, and the plan's."""
        teacher, plan = (self.passes(side, own, pose).mean(axis=1) for side in (detour.teacher, detour.plan))
        return np.flatnonzero((teacher > 0.8) & (teacher > plan + 0.1)), np.flatnonzero(
            (plan > 0.85) & (plan > teacher + 0.1)
        )

    def passes(self, side: Side, own: int, pose: Pose) -> BoolArray:
        """`[route, spot]`: whether each other route passes, the same way, spots 0.5 m apart along a side."""
        spots = np.searchsorted(
            along := np.cumsum(side.trace.lengths), np.linspace(0, along[-1], self._spots(side))
        )
        there = np.hstack(
            [pose.inverse().apply(side.points[spots]), 0.6 * side.headings[spots] @ pose.rotation]
        )
        states, owners = self._states
        near = (np.abs(states[:, :2] - there[:, :2].mean(axis=0)) < np.ptp(there[:, :2], axis=0) + 1).all(
            axis=1
        ) & (owners != own)
        distance, spot = KDTree(there).query(states[near], distance_upper_bound=0.9)
        passed = np.zeros((len(self.routes), len(spots)), bool)
        passed[owners[near][np.isfinite(distance)], spot[np.isfinite(distance)]] = True
        return passed

    def traffic(self, side: Side, own: int, pose: Pose) -> FloatArray:
        """1 at the points of a side that another route passed, going the same way."""
        along, passed = np.cumsum(side.trace.lengths), np.max(self.passes(side, own, pose), axis=0)
        return np.interp(along, np.linspace(0, along[-1], len(passed)), passed)

    def names(self, numbers: np.ndarray) -> str:
        named = ", ".join(self.routes[number].name for number in numbers[-3:])
        return named + f" and {len(numbers) - 3} more" * (len(numbers) > 3)

    def _had_no_choice(self, other: int, detour: Detour, pose: Pose) -> bool:
        """Whether a temporary obstacle kept another route from the teacher's side."""
        return other in self._obstacles and in_the_way(
            pose.apply(self._obstacles[other]), detour.plan, detour.teacher, detour.round_an_obstacle
        )

    @staticmethod
    def _spots(side: Side) -> int:
        return int(np.hypot(*np.diff(side.points[::4], axis=0).T).sum() / 0.5) + 2

    @cached_property
    def _states(self) -> tuple[FloatArray, np.ndarray]:
        """Points along all routes with their scaled headings, and the number of each one's route."""
        dense = [resample(route.corners, 0.2) for route in self.routes]
        steps = np.vstack(
            [np.diff(points, axis=0, append=2 * points[-1:] - points[-2:][:1]) for points in dense]
        )
        headings = 0.6 * steps / np.maximum(np.hypot(*steps.T), 1e-9)[:, None]
        return np.hstack([np.vstack(dense), headings]), np.repeat(np.arange(len(dense)), [*map(len, dense)])
