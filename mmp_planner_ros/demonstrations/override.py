"""Telling when a person wins at a velocity multiplexer such as twist_mux, while Nav2 goes on commanding."""

from __future__ import annotations

import math
from collections import deque
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ..arrays import FloatArray

Twist = tuple[float, float, float]  # forward and left in m/s, and the turn in rad/s

TIMEOUT = 0.5  # seconds for which twist_mux gives an input the robot after each of its messages
WINDOW = 1.0  # seconds over which motion is measured, and by which it may trail its command
STANDING = 0.1  # m/s
NOISE = np.array([0.1, 0.1, 0.2])  # by which a twist may differ from its command,
LEAST_GAIN, MOST_GAIN = 1 / 3, 1.3  # after these factors, for wheels that slip or are badly calibrated
ON_PLAN = 0.75  # metres from a plan within which the robot is following it


class Motion(NamedTuple):
    """What the robot does in the WINDOW after a pose."""

    position: tuple[float, float]
    velocity: FloatArray  # in the frame of `position`
    twist: FloatArray

    @property
    def speed(self) -> float:
        return math.hypot(*self.velocity)


class Commands:
    """The recent twists of one source."""

    def __init__(self) -> None:
        self._twists: deque[tuple[float, Twist]] = deque(maxlen=10_000)

    def note(self, stamp: float, twist: Twist) -> None:
        if all(map(math.isfinite, twist)):
            self._twists.append((stamp, twist))

    def between(self, first: float, last: float) -> FloatArray:
        """(n, 3). Those from long before `first` are forgotten."""
        while self._twists and self._twists[0][0] < first - 2 * WINDOW:
            self._twists.popleft()
        due = takewhile(lambda each: each[0] <= last, self._twists)
        return np.array([twist for stamp, twist in due if stamp >= first]).reshape(-1, 3)


class Override:
    """The multiplexer's manual input shows it, if that has a known name. Otherwise the robot's motion does.

    By motion, a person counts only while Nav2 wants to go another way. In doubt, Nav2 is driving.
    """

    def __init__(self) -> None:
        self.nav2, self.teleop, self.manual = Commands(), Commands(), Commands()
        self.on = False
        self._has_manual = False

    def update(self, stamp: float, motion: Motion | None, plan: FloatArray | None) -> bool:
        """Whether a person drives at `stamp`. Ask in order of time."""
        manual = self.manual.between(stamp - TIMEOUT, stamp).any()
        self._has_manual |= bool(manual)
        if manual or motion is None:
            self.on = bool(manual)
        elif motion.speed >= STANDING:  # whoever stopped the robot still has it
            self.on = not self._has_manual and self._by_motion(stamp, motion, plan)
        return self.on

    def _by_motion(self, stamp: float, motion: Motion, plan: FloatArray | None) -> bool:
        # AssistedTeleop's input may also go to the multiplexer, or to nothing that listens.
        teleop = self.teleop.between(stamp, stamp + WINDOW)
        if teleop.any() and (self.on or _matches(motion, teleop)):
            return True
        if _matches(motion, self.nav2.between(stamp, stamp + WINDOW)):
            return False
        signs = _leaves(motion, plan), _defies(motion, self.nav2.between(stamp - WINDOW, stamp + WINDOW))
        return any(signs) if self.on else all(signs)


def _matches(motion: Motion, commands: FloatArray) -> bool:
    return bool(len(commands) and (np.abs(motion.twist - commands.mean(axis=0)) < NOISE).all())


def _defies(motion: Motion, commands: FloatArray) -> bool:
    """Whether no mix of the commands gives the motion, even slowed down, as by a collision monitor."""
    if not len(commands):
        return False
    share = min(motion.speed / max(np.hypot(*commands[:, :2].T).max(), STANDING), 1.0)
    possible = np.vstack([commands * share * LEAST_GAIN, commands * MOST_GAIN])
    low, high = possible.min(axis=0) - NOISE, possible.max(axis=0) + NOISE
    return bool(((motion.twist < low) | (motion.twist > high)).any())


def _leaves(motion: Motion, plan: FloatArray | None) -> bool:
    """Whether the robot is off the plan, or heads more than 45° away from it."""
    if plan is None:
        return False
    distances = np.hypot(*(plan - motion.position).T)
    nearest = int(distances.argmin())
    onward = plan[nearest : nearest + 5][-1] - plan[nearest]
    is_across = motion.velocity @ onward < math.sqrt(0.5) * motion.speed * math.hypot(*onward)
    return bool(distances[nearest] > ON_PLAN or is_across)
