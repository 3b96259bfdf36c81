"""Cutting a drive into trips: from where the operator set off to where they stopped."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import FloatArray

# Distances are in metres, and times in seconds.
LONGEST = 200.0  # a drive that goes on for longer without a stop is cut
SPACING = 0.1  # the robot counts as standing until it is this far from its last point
JITTER_SPACING, MAX_SPACING = 2.5, 0.8  # noisy poses widen that to this multiple of their jitter, and so far
JITTER_POSES = 20  # over which jitter is averaged
STOP = 2.5  # standing this long ends a trip
TURNING_STOP = 4.0  # and so does turning on the spot this long
LONGEST_STOP = 10.0  # both grow with the spacing, up to this
TURN = 0.3  # radians: a robot that has turned this far is not standing
MIN_SPAN = 2.0  # a trip whose ends are closer than this goes nowhere, unless a wall is between them
SCRAP = 0.5  # a shorter piece gets no verdict
LOOP = 4.0  # driving this many times the distance between two points in sight of each other is a loop,
MIN_LOOP = 0.6  # if it is at least this long,
WIDEST_LOOP = 3.0  # and the points are at most this far apart
MANOEUVRE = 3.0  # a shorter loop, such as backing up, is erased; a longer one is cut at its far end
ACCELERATION = 2.0  # m/s²
JUMP = 0.4  # a step this much longer than speed and acceleration allow is a jump of localisation
BLIND_TIME, BLIND_STEP = 2.0, 1.5  # a step over both of these is a gap in the poses

InSight = Callable[[FloatArray, FloatArray], bool]


class Piece(NamedTuple):
    """(n, 2) points and their stamps. `fault` says why it can teach nothing, if so."""

    points: FloatArray
    stamps: FloatArray
    is_trip: bool  # the operator chose both ends; otherwise it is a stretch of a longer drive
    fault: str = ""


class Cutter:
    """Takes poses in order of time. `in_sight(a, b)` tells whether no wall lies between two points."""

    def __init__(self, in_sight: InSight = lambda a, b: True) -> None:
        self.longest = LONGEST
        self._in_sight = in_sight
        self._open = np.empty((0, 4))  # what is not yet cut: x, y, stamp, metres driven
        self._from_rest = True  # whether that began at a stop, or where teaching did
        self._still = (0.0, 0.0)  # since when, and at which yaw, the robot has neither moved nor turned
        self._last = (math.nan, math.nan, math.nan)  # x, y, stamp; standstill included
        self._stride = (0.0, 0.0)  # from the pose before that one
        self._speeds = (0.0, 0.0)  # the last two: a jump that spans two poses must not pass for speed
        self._jitter = 0.0

    def add(self, stamp: float, x: float, y: float, yaw: float = 0.0) -> list[Piece]:
        pieces = self.close(at_rest=False) if self._jumps(stamp, x, y) and len(self._open) else []
        if not len(self._open):
            self._open, self._still = np.array([[x, y, stamp, 0.0]]), (stamp, yaw)
            return pieces
        last_x, last_y, last_stamp, driven = self._open[-1].tolist()
        step = math.hypot(x - last_x, y - last_y)
        spacing = min(max(SPACING, JITTER_SPACING * self._jitter), MAX_SPACING)
        # Poses may cease while the robot stands, so a stop can show only as a slow step.
        halted = max((stamp - self._still[0]) / STOP, (stamp - last_stamp) / TURNING_STOP)
        if halted > min(max(spacing, step - spacing) / SPACING, LONGEST_STOP / TURNING_STOP):
            pieces += self._cut(len(self._open) - 1, at_rest=True)
            self._open[0, 2] = stamp - step  # as if it set off at 1 m/s
        if step >= spacing or abs(math.remainder(yaw - self._still[1], math.tau)) > TURN:
            self._still = stamp, yaw
        if step >= spacing:
            self._open = np.vstack([self._open, [x, y, stamp, driven + step]])
            pieces += self._cut_loops()
            if self._open[-1, 3] - self._open[0, 3] > self.longest:
                pieces += self._cut(len(self._open) - 1, at_rest=False)
        return pieces

    def close(self, at_rest: bool = True) -> list[Piece]:
        """End here, as when teach mode is turned off. The next pose is not joined to this one."""
        pieces = self._cut(len(self._open) - 1, at_rest) if len(self._open) else []
        self._open, self._from_rest = np.empty((0, 4)), at_rest
        return pieces

    def _jumps(self, stamp: float, x: float, y: float) -> bool:
        """Note a pose, and tell whether the robot cannot have driven to it from the last."""
        last_x, last_y, last_stamp = self._last
        speed = min(self._speeds)
        stride, elapsed = (x - last_x, y - last_y), stamp - last_stamp
        step = math.hypot(*stride)
        self._last = (x, y, stamp)
        self._speeds = (self._speeds[1], step / elapsed if elapsed > 0 else 0.0)
        too_fast = step > JUMP + 2 * self._jitter + (speed + ACCELERATION * elapsed) * elapsed
        if elapsed > 0:
            jolt = min(math.dist(stride, self._stride), JUMP)
            self._stride, self._jitter = stride, self._jitter + (jolt - self._jitter) / JITTER_POSES
        return too_fast or (elapsed > BLIND_TIME and step > BLIND_STEP)

    def _cut_loops(self) -> list[Piece]:
        """Deal with the loop or the reversal that the newest point ends, if it ends one."""
        points, driven = self._open[:, :2], self._open[-1, 3] - self._open[:, 3]
        to_newest = np.hypot(*(points - points[-1]).T)
        # A reversal shows at once, and whether it was only a manoeuvre shows later.
        returns = np.flatnonzero(
            (driven > np.maximum(LOOP * to_newest, MIN_LOOP)) & (to_newest < WIDEST_LOOP)
        )
        if not len(returns):
            return []
        start = int(returns[np.argmin(to_newest[returns])])
        if not self._in_sight(points[start], points[-1]):
            return []
        farness = to_newest + np.hypot(*(points - points[start]).T)
        far_end = start + 1 + int(np.argmax(farness[start + 1 : -1]))
        if driven[start] > MANOEUVRE:
            return self._cut(far_end, at_rest=False) + self._cut_loops()
        return []

    def _cut(self, end: int, at_rest: bool) -> list[Piece]:
        """Take off the points up to `end`, which stays as the start of the rest."""
        rows = _without_manoeuvres(self._open[: end + 1])
        is_trip = self._from_rest and at_rest
        self._open, self._from_rest = self._open[end:].copy(), at_rest
        if rows[-1, 3] - rows[0, 3] < SCRAP:
            return []
        first, last = rows[0, :2], rows[-1, :2]
        nowhere = (span := math.dist(first, last)) < MIN_SPAN and self._in_sight(first, last)
        fault = f"it goes nowhere: its ends are {span:.1f} m apart" if nowhere else ""
        return [Piece(rows[:, :2], rows[:, 2], is_trip, fault)]


def _without_manoeuvres(rows: FloatArray) -> FloatArray:
    """Skip from each point to the last one soon after it at which the robot was back in the same spot."""
    kept, at = [], 0
    while at < len(rows):
        kept.append(at)
        soon = rows[at + 1 : np.searchsorted(rows[:, 3], rows[at, 3] + 2 * MANOEUVRE)]
        driven = soon[:, 3] - rows[at, 3]
        apart = np.hypot(*(soon[:, :2] - rows[at, :2]).T)
        back = np.flatnonzero((driven > MIN_LOOP) & (apart < 2 * SPACING))
        at += 1 + (int(back[-1]) if len(back) else 0)
    return rows[kept]
