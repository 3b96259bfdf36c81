"""One edge of the tree of frames: a frame's recent poses in its parent."""

from __future__ import annotations

import math
from array import array
from bisect import bisect_right
from collections import deque

from ..errors import MissingTransformError
from ..limits import MAX_TRANSFORMS
from .rigid import Rigid

REWIND = 2.0  # seconds: a stamp further back than this means that the clock was reset
EARLY = 1.5  # seconds before its first stamp that a transform holds: AMCL dates its own a second ahead
LONGEST_GAP = 20.0  # seconds: over a longer silence a frame stays where it was
LEAP, LEAP_TIME = 0.5, 2.0  # metres, seconds: a correction so large and so quick is not interpolated
OTHER_CLOCK = 3600.0  # seconds: a lookup so long before the first stamp means that the clocks differ
UNSET_CLOCK = 1e6  # seconds by which a lone first stamp may precede the second
# Two publishers of one transform make it jump out and back by a steady offset, which noise does not.
SPIKE, SPIKES, SPIKE_LIKENESS = 0.05, 10, 0.25  # least metres; how many in a row; relative difference


class Link:
    def __init__(self, parent: str, child: str, static: bool) -> None:
        self.parent, self.child, self.static = parent, child, static
        self.stamps = array("d")
        self._poses = array("d")  # seven numbers a stamp
        self.conflict = ""  # how publishers have contradicted each other on this link, if they have
        self.conflict_seconds = 0.0  # in all
        self._conflict_span = (math.inf, -math.inf)  # the stamps of the last one
        self._arrivals: deque[complex] = deque(maxlen=3)  # x + iy, in the order received
        self._spike, self._spike_stamps = 0j, deque[float](maxlen=SPIKES)

    def __str__(self) -> str:
        return f'the transform from "{self.parent}" to "{self.child}"'

    def add(self, stamp: float, pose: Rigid) -> None:
        unset = len(self.stamps) == 1 and stamp > self.stamps[0] + UNSET_CLOCK
        if self.static or unset or self.runs_back(stamp):
            del self.stamps[:], self._poses[:]
            self._conflict_span = (math.inf, -math.inf)
        if not self.static:
            self._look_for_second_publisher(stamp, complex(pose.x, pose.y))
        at = bisect_right(self.stamps, stamp)
        if at and self.stamps[at - 1] == stamp:
            return
        self.stamps.insert(at, stamp)
        self._poses[7 * at : 7 * at] = array("d", pose)
        if len(self.stamps) > MAX_TRANSFORMS:
            del self.stamps[: MAX_TRANSFORMS // 8], self._poses[: 7 * (MAX_TRANSFORMS // 8)]

    def note_conflict(self, conflict: str, start: float, end: float) -> None:
        """Refuse lookups from `start` until shortly after `end`."""
        first, last = self._conflict_span
        self.conflict_seconds += max(end + REWIND - max(start, last), 0)
        self.conflict = conflict
        self._conflict_span = (min(first, start) if start <= last else start, max(last, end + REWIND))

    def runs_back(self, stamp: float) -> bool:
        return bool(self.stamps) and stamp < self.stamps[-1] - REWIND

    def next_stamp(self, after: float) -> float:
        at = bisect_right(self.stamps, after)
        return self.stamps[at] if at < len(self.stamps) else math.inf

    def at(self, stamp: float, carried: Rigid | None = None) -> Rigid:
        """The pose at `stamp`. A link that corrects a moving frame at `carried` may leap."""
        self._require_known(stamp)
        after = bisect_right(self.stamps, stamp)
        earlier = self._pose(max(after - 1, 0))
        if after in (0, len(self.stamps)) or self.stamps[after - 1] == stamp:
            return earlier
        later, gap = self._pose(after), self.stamps[after] - self.stamps[after - 1]
        if gap > LONGEST_GAP or later == earlier:
            return earlier
        correction = math.dist(earlier.apply(*carried[:3]), later.apply(*carried[:3])) if carried else 0.0
        if gap < LEAP_TIME and correction > LEAP:
            return earlier
        return earlier.toward(later, (stamp - self.stamps[after - 1]) / gap)

    def _require_known(self, stamp: float) -> None:
        if self._conflict_span[0] <= min(stamp, self.stamps[-1]) <= self._conflict_span[1]:
            raise MissingTransformError(self.conflict)
        if not self.static and (early := self.stamps[0] - stamp) > EARLY:
            cause = f": {clocks_differ(early)}" if early > OTHER_CLOCK else ""
            raise MissingTransformError(
                f"{self} is known from {self.stamps[0]:.1f} s, and is needed at {stamp:.1f} s{cause}"
            )

    def _pose(self, index: int) -> Rigid:
        return Rigid(*self._poses[7 * index : 7 * index + 7])

    def _look_for_second_publisher(self, stamp: float, position: complex) -> None:
        self._arrivals.append(position)
        if len(self._arrivals) < 3:
            return
        out, back = self._arrivals[1] - self._arrivals[0], position - self._arrivals[1]
        if min(abs(out), abs(back)) < max(SPIKE, abs(out) / 2, abs(back) / 2) or (back / out).real >= 0:
            return
        spike, stamps = (out - back) / 2, self._spike_stamps
        alike = min(abs(spike - self._spike), abs(spike + self._spike)) < SPIKE_LIKENESS * abs(spike)
        if stamps and not (alike and abs(stamp - stamps[-1]) < REWIND):
            stamps.clear()
        self._spike = spike
        stamps.append(stamp)
        if len(stamps) == SPIKES:
            self.note_conflict(f"two nodes publish {self}, and they disagree", min(stamps), stamp)


def clocks_differ(seconds: float) -> str:
    """Part of a message, with what to do."""
    units = (86400, "days"), (3600, "hours")
    unit, name = next(((unit, name) for unit, name in units if seconds >= 2 * unit), (1, "s"))
    advice = "synchronise the computers, or check use_sim_time"
    return f"the clocks differ by {seconds / unit:,.0f} {name}; {advice}"
