"""Keeping the plan that Nav2 was following, for the trips of the operator who takes over from it."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import FloatArray
from .cutting import Piece
from .override import ON_PLAN
from .polyline import distances_along

AT_GOAL = 1.0  # metres
FIRST_PAUSE, PAUSE = 60.0, 15.0  # seconds of standing that end a takeover: before its first trip, and after
INTERLUDE = 1.0  # metres that Nav2 may drive within a takeover, as when the joystick is let go for a moment
BEHIND, AHEAD = 50.0, 150.0  # metres of the plan that are kept, from where it was abandoned


class AbandonedPlan:
    """A takeover lasts until the operator reaches the goal or pauses for long, or Nav2 drives on."""

    def __init__(self) -> None:
        self.since = -math.inf  # when the latest takeover began
        self._plan: FloatArray | None = None  # Nav2's newest
        self._route: FloatArray | None = None  # that, continued back to where Nav2 set off for its goal
        self._abandoned: FloatArray | None = None
        self._position = (math.nan, math.nan)  # where the operator last drove
        self._deadline = -math.inf  # by which the takeover's next trip must begin

    def nav2_drives(self, position: tuple[float, float], plan: FloatArray | None) -> None:
        if plan is not None and plan is not self._plan:
            self._plan, self._route = plan, _continued_back(plan, self._route)
        if self._route is not None and math.dist(position, self._route[-1]) < AT_GOAL:
            self._route = None
        if self._abandoned is not None:
            has_new_goal = plan is not None and math.dist(plan[-1], self._abandoned[-1]) > AT_GOAL
            if has_new_goal or math.dist(position, self._position) > INTERLUDE:
                self._abandoned = None

    def operator_drives(self, stamp: float, position: tuple[float, float]) -> None:
        route, self._route, self._position = self._route, None, position
        if route is None:
            return
        if self._abandoned is None or stamp > self._deadline:
            along = distances_along(route)
            along -= along[np.hypot(*(route - position).T).argmin()]
            self._abandoned = route[(along >= -BEHIND) & (along <= AHEAD)]
            self.since = stamp
        self._deadline = stamp + FIRST_PAUSE

    def left_for(self, piece: Piece) -> FloatArray | None:
        """The plan that a piece was driven in place of, if any. Ask for each piece as it is cut."""
        abandoned, end = self._abandoned, piece.points[-1]
        if abandoned is None or piece.stamps[0] > self._deadline:
            return None
        self._deadline = piece.stamps[-1] + PAUSE
        if math.dist(end, abandoned[-1]) < AT_GOAL:
            self._abandoned = None
            return abandoned
        # A piece is cut behind the robot where the operator has turned back, and so thought better of it.
        return abandoned if math.dist(end, self._position) < AT_GOAL else None


def _continued_back(plan: FloatArray, earlier: FloatArray | None) -> FloatArray:
    """A replan, after the part of the earlier route to the same goal that has been driven."""
    if earlier is None or math.dist(plan[-1], earlier[-1]) > AT_GOAL:
        return plan
    distances = np.hypot(*(earlier - plan[0]).T)
    return np.vstack([earlier[: distances.argmin()], plan]) if distances.min() <= ON_PLAN else plan
