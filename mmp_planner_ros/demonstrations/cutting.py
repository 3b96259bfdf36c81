"""Cutting a drive into pieces that each go somewhere."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arrays import FloatArray

# Every constant of the cutting is here. Distances are metres, times seconds.
PIECE_CELLS = 120  # a piece is about this many cells long, so coarse outdoor grids get longer ones,
SHORTEST_PIECE, LONGEST_PIECE = 12.0, 40.0  # within these bounds
LONGEST_TAIL = 1.3  # pieces' lengths that the last piece of a stretch may have; a longer one is halved
SPACING = 0.1  # the robot stands still until it is this far from its last point,
JITTER_SPACING, MAX_SPACING = 2.5, 0.8  # or this many times the poses' jitter, up to a limit
JITTER_POSES = 20  # over which jitter is averaged
MIN_SPAN = 2.0  # a piece whose ends are closer than this goes nowhere
SCRAP = 0.5  # shorter than this is manoeuvring, and not worth a verdict
DETOUR = 2.5  # driving this many times the distance between two points is a reversal or a loop,
MIN_DETOUR = 0.6  # once it is this long: a small correction of the pose is neither
JUMP, ACCELERATION = 0.4, 2.0  # a step this much longer than speed and acceleration (m/s²) allow is a jump
BLIND_TIME, BLIND_STEP = 2.0, 1.5  # after so long without a pose, the way over so long a step is unknown
PAUSE = 10.0  # standing this long, the teacher has arrived


class Piece(NamedTuple):
    """(n, 2) points and their stamps. `fault` says why it can teach nothing, if so."""

    points: FloatArray
    stamps: FloatArray
    fault: str = ""


def piece_length(resolution: float) -> float:
    return min(max(PIECE_CELLS * resolution, SHORTEST_PIECE), LONGEST_PIECE)


class Cutter:
    """Takes positions in order of time, and gives each piece once the drive has gone well past its end."""

    def __init__(self) -> None:
        self._open = np.empty((0, 4))  # the stretch not yet cut: x, y, stamp, metres driven
        self._last = (math.nan, math.nan, math.nan)  # x, y, stamp; standstill included
        self._stride = (0.0, 0.0)  # from the pose before that one
        self._speeds = (0.0, 0.0)  # the last two: a jump that spans two poses must not pass for speed
        self._jitter = 0.0
        self._length = SHORTEST_PIECE

    def add(self, stamp: float, x: float, y: float, length: float = SHORTEST_PIECE) -> list[Piece]:
        """`length` is how long pieces should be, in metres."""
        self._length = length
        pieces = self.close() if self._jumps(stamp, x, y) else []
        if not len(self._open):
            self._open = np.array([[x, y, stamp, 0.0]])
            return pieces
        last_x, last_y, last_stamp, driven = self._open[-1].tolist()
        step = math.hypot(x - last_x, y - last_y)
        if step < min(max(SPACING, JITTER_SPACING * self._jitter), MAX_SPACING):
            if stamp - last_stamp > PAUSE:
                pieces += self._cut_stretch(len(self._open) - 1)
                self._open[0, 2] = stamp
            return pieces
        self._open = np.vstack([self._open, [x, y, stamp, driven + step]])
        while (turn := self._turning_point()) is not None:
            pieces += self._cut_stretch(turn)
        if self._driven_to(-1) >= (1 + LONGEST_TAIL / 2) * length:
            pieces += self._cut(self._index_at(length))
        return pieces

    def close(self) -> list[Piece]:
        """End the stretch here: the next position is not joined to it."""
        pieces = self._cut_stretch(len(self._open) - 1) if len(self._open) else []
        self._open = np.empty((0, 4))
        return pieces

    def _jumps(self, stamp: float, x: float, y: float) -> bool:
        """Note a pose, and tell whether the robot cannot have driven to it from the last."""
        (last_x, last_y, last_stamp), speed = self._last, min(self._speeds)
        stride, elapsed = (x - last_x, y - last_y), stamp - last_stamp
        step = math.hypot(*stride)
        self._last, self._speeds = (x, y, stamp), (self._speeds[1], step / elapsed if elapsed > 0 else 0.0)
        too_fast = step > JUMP + 2 * self._jitter + (speed + ACCELERATION * elapsed) * elapsed
        if elapsed > 0:
            jolt = min(math.dist(stride, self._stride), JUMP)
            self._stride, self._jitter = stride, self._jitter + (jolt - self._jitter) / JITTER_POSES
        return too_fast or (elapsed > BLIND_TIME and step > BLIND_STEP)

    def _turning_point(self) -> int | None:
        """If the newest point ends a reversal or a loop, the index of its far end."""
        points, driven = self._open[:, :2], self._open[-1, 3] - self._open[:, 3]
        to_newest = np.hypot(*(points - points[-1]).T)
        returns = np.flatnonzero((driven > DETOUR * to_newest) & (driven > MIN_DETOUR))
        if not len(returns):
            return None
        start = int(returns[-1])
        farness = to_newest + np.hypot(*(points - points[start]).T)
        return start + 1 + int(np.argmax(farness[start + 1 : -1]))

    def _driven_to(self, index: int) -> float:
        return float(self._open[index, 3] - self._open[0, 3])

    def _index_at(self, metres: float) -> int:
        return int(np.searchsorted(self._open[:, 3], self._open[0, 3] + metres))

    def _cut_stretch(self, end: int) -> list[Piece]:
        if self._driven_to(end) <= LONGEST_TAIL * self._length:
            return self._cut(end)
        middle = self._index_at(self._driven_to(end) / 2)
        return self._cut(middle) + self._cut(end - middle)

    def _cut(self, end: int) -> list[Piece]:
        """Take off the points up to `end`, which stays as the start of the rest."""
        length, rows = self._driven_to(end), self._open[: end + 1].copy()
        self._open = self._open[end:]
        if length < SCRAP:
            return []
        span = math.dist(rows[0, :2], rows[-1, :2])
        fault = f"it goes nowhere: its ends are {span:.1f} m apart" if span < MIN_SPAN else ""
        return [Piece(rows[:, :2], rows[:, 2], fault)]
