"""Telling when Nav2, and not the teacher, is driving."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from ..arrays import FloatArray
from ..errors import MissingTransformError
from ..grids.transforms import Transforms
from .paths import StampedPath
from .polyline import length, points_at

HOLD = 2.0  # seconds that a command or a plan of Nav2's stands for: it replans once a second
ON_PLAN = 0.75  # metres from a plan within which the robot is following it
ARRIVED = 0.3  # metres from a plan's end


class Autonomy:
    """Three signs, any of which is enough: a goal under way, a velocity command, a plan that is followed.

    Signs are noted as they arrive, and take effect when `drives` is asked about their time.
    """

    def __init__(self, transforms: Transforms) -> None:
        self._transforms = transforms
        self._goals: deque[tuple[float, bool]] = deque(maxlen=1000)
        self._commands: deque[float] = deque(maxlen=10_000)
        self._plans: deque[tuple[float, StampedPath]] = deque(maxlen=100)
        self._has_goal = False
        self._until = -math.inf
        self._followed: FloatArray | None = None

    def note_goal(self, stamp: float, under_way: bool) -> None:
        self._goals.append((stamp, under_way))

    def note_command(self, stamp: float) -> None:
        self._commands.append(stamp)

    def note_plan(self, stamp: float, plan: StampedPath) -> None:
        self._plans.append((stamp, plan))

    def rewind(self) -> None:
        """Forget all times, since the clock has run back. A goal stays until Nav2 says otherwise."""
        self._has_goal = self._goals[-1][1] if self._goals else self._has_goal
        self._until, self._followed = -math.inf, None
        for signs in (self._goals, self._commands, self._plans):
            signs.clear()

    def drives(self, stamp: float, position: tuple[float, float], frame: str) -> bool:
        """Whether Nav2 drove the robot to `position` in `frame`. Ask in order of time."""
        while self._goals and self._goals[0][0] < stamp:
            self._has_goal = self._goals.popleft()[1]
        while self._commands and self._commands[0] < stamp:
            self._until = max(self._until, self._commands.popleft() + HOLD)
        while self._plans and self._plans[0][0] <= stamp:
            self._take_up(*self._plans.popleft(), position, frame)
        if self._followed is not None:
            distances = np.hypot(*(self._followed - position).T)
            if distances.min() > ON_PLAN or distances[-1] < ARRIVED:
                self._followed = None
        return self._has_goal or stamp < self._until or self._followed is not None

    def _take_up(self, stamp: float, plan: StampedPath, position: tuple[float, float], frame: str) -> None:
        """A plan that does not pass by the robot is only someone's query."""
        try:
            points = StampedPath(plan.points, plan.frame, stamp).in_frame(frame, self._transforms)
        except MissingTransformError:
            self._until = max(self._until, stamp + HOLD)
            return
        points = points_at(points, np.linspace(0, 1, min(int(length(points) / 0.2), 10_000) + 2))
        if np.hypot(*(points - position).T).min() <= ON_PLAN:
            self._until, self._followed = max(self._until, stamp + HOLD), points
