"""Telling when Nav2, and not the teacher, is driving."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from ..arrays import FloatArray
from ..errors import MissingTransformError
from ..grids.transforms import Transforms
from .override import ON_PLAN, Motion, Override, Twist
from .paths import StampedPath
from .polyline import length, points_at

HOLD = 2.0  # seconds that a command or a plan of Nav2's stands for: it replans once a second
RELAY = 0.5  # seconds within which AssistedTeleop passes a person's command on
ARRIVED = 0.3  # metres from a plan's end
FINAL_APPROACH = 5.0  # metres from a plan's end within which a behaviour tree may stop replanning


class Autonomy:
    """Three signs, any of which is enough: a goal under way, a velocity command, a plan that is followed.

    A plan is the weakest sign, since a person may drive the same way. It lapses when its goal ends, or when
    the commands or the replanning that came with it stop. Under AssistedTeleop, the person is driving,
    and so is one who overrides Nav2 at a multiplexer.

    Signs are noted as they arrive, and take effect when `drives` is asked about their time.
    """

    def __init__(self, transforms: Transforms) -> None:
        self._transforms = transforms
        self.actions: set[str] = set()  # those that have a goal under way, as last noted
        self._goal, self._assisted = _Switch(), _Switch()
        self._commands: deque[float] = deque(maxlen=10_000)
        self._teleop: deque[float] = deque(maxlen=10_000)
        self._last_teleop: Twist = (0.0, 0.0, 0.0)
        self._plans: deque[tuple[float, StampedPath]] = deque(maxlen=100)
        self._override = Override()
        self.plan: FloatArray | None = None  # the newest that passed by the robot, until its goal ends
        self._followed: FloatArray | None = None
        self._commanded = self._planned = self._planning_since = -math.inf  # stamps

    def note_goal(self, stamp: float, action: str, under_way: bool) -> None:
        self.actions = self.actions | {action} if under_way else self.actions - {action}
        self._goal.note(stamp, bool(self.actions))

    def note_assisted(self, stamp: float, under_way: bool) -> None:
        self._assisted.note(stamp, under_way)

    def note_command(self, stamp: float, twist: Twist) -> None:
        self._override.nav2.note(stamp, twist)
        # AssistedTeleop repeats a keyboard's last command, and only ever scales it down.
        if any(twist) and not _is_scaled(twist, self._last_teleop):
            self._commands.append(stamp)

    def note_teleop(self, stamp: float, twist: Twist) -> None:
        self._override.teleop.note(stamp, twist)
        self._last_teleop = twist
        if any(twist):
            self._teleop.append(stamp)

    def note_manual(self, stamp: float, twist: Twist) -> None:
        self._override.manual.note(stamp, twist)

    def note_plan(self, stamp: float, plan: StampedPath) -> None:
        self._plans.append((stamp, plan))

    def rewind(self) -> None:
        """Forget all times, since the clock has run back. A goal stays until Nav2 says otherwise."""
        for switch in (self._goal, self._assisted):
            switch.advance(math.inf)
        for signs in (self._commands, self._teleop, self._plans):
            signs.clear()
        self._override = Override()
        self._forget_plan()

    def drives(
        self, stamp: float, position: tuple[float, float], frame: str, motion: Callable[[], Motion | None]
    ) -> bool:
        """Whether Nav2 drove the robot to `position` in `frame`. Ask in order of time."""
        self._assisted.advance(stamp)
        while self._commands and self._commands[0] < stamp:
            if not self._relayed(commanded := self._commands.popleft()):
                self._commanded = commanded
        while self._plans and self._plans[0][0] <= stamp:
            self._take_up(*self._plans.popleft(), position, frame)
        ended = self._goal.advance(stamp)
        if ended is not None and max(self._planned, self._commanded) <= ended + RELAY:
            self._forget_plan()
        if self._followed is not None and not self._follows(self._followed, stamp, position):
            self._followed = None
        recent = stamp < max(self._commanded, self._planned) + HOLD
        if not self._assisted.on and (self._goal.on or recent or self._followed is not None):
            return not self._override.update(stamp, motion(), self.plan)
        self._override.on = False
        return False

    def _forget_plan(self) -> None:
        self.plan = self._followed = None
        self._commanded = self._planned = self._planning_since = -math.inf

    def _relayed(self, stamp: float) -> bool:
        """Whether a command at `stamp` was a person's, passed on by AssistedTeleop."""
        while self._teleop and self._teleop[0] < stamp - RELAY:
            self._teleop.popleft()
        return self._assisted.on or (bool(self._teleop) and self._teleop[0] <= stamp + RELAY)

    def _follows(self, plan: FloatArray, stamp: float, position: tuple[float, float]) -> bool:
        distances = np.hypot(*(plan - position).T)
        commands_stopped = self._planned - HOLD < self._commanded < stamp - HOLD
        replanning_stopped = self._planning_since + HOLD <= self._planned < stamp - HOLD
        if commands_stopped or (replanning_stopped and distances[-1] > FINAL_APPROACH):
            return False
        return bool(distances.min() <= ON_PLAN and distances[-1] >= ARRIVED)

    def _take_up(self, stamp: float, plan: StampedPath, position: tuple[float, float], frame: str) -> None:
        """A plan that does not pass by the robot is only someone's query."""
        try:
            points = StampedPath(plan.points, plan.frame, stamp).in_frame(frame, self._transforms)
        except MissingTransformError:
            self._planned = stamp
            return
        points = points_at(points, np.linspace(0, 1, min(int(length(points) / 0.2), 10_000) + 2))
        if np.hypot(*(points - position).T).min() <= ON_PLAN:
            if stamp > self._planned + HOLD:
                self._planning_since = stamp
            self._planned, self._followed, self.plan = stamp, points, points


class _Switch:
    """A state that is noted ahead of time."""

    def __init__(self) -> None:
        self.on = False
        self._changes: deque[tuple[float, bool]] = deque(maxlen=1000)

    def note(self, stamp: float, on: bool) -> None:
        if on != (self._changes[-1][1] if self._changes else self.on):
            self._changes.append((stamp, on))

    def advance(self, stamp: float) -> float | None:
        """Apply the changes before `stamp`. If the last of them turned it off, return when."""
        changed = None
        while self._changes and self._changes[0][0] < stamp:
            changed, self.on = self._changes.popleft()
        return None if self.on else changed


def _is_scaled(twist: Twist, original: Twist) -> bool:
    """Whether `twist` is `original` times a factor from 0 to 1."""
    if not any(original):
        return False
    factor = math.hypot(*twist) / math.hypot(*original)
    return factor <= 1 + 1e-6 and math.dist(twist, [factor * part for part in original]) < 1e-6
