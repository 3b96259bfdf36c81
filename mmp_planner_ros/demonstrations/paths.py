"""Routes that arrive whole, as a nav_msgs/Path does."""

from __future__ import annotations

import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import FloatArray
from ..errors import MissingTransformError, MmpError
from ..grids.fusion import NO_GRID, MapFusion
from ..grids.transforms import Transforms
from ..limits import MAX_WAITING_PATHS
from .demonstration import Verdict
from .pairing import Outcome, pair

TRANSFORM_TICKS = 5  # that a path waits for its transform


@dataclass(frozen=True, eq=False)
class StampedPath:
    """(n, 3) points in metres. An empty frame means the grid's; a stamp of 0 means none was given."""

    points: FloatArray
    frame: str = ""
    stamp: float = 0.0
    stamps: FloatArray | None = None  # of each point

    @property
    def latest(self) -> float:
        return max(self.stamp, 0.0 if self.stamps is None else float(self.stamps.max()))

    def in_frame(self, frame: str, transforms: Transforms) -> FloatArray:
        """(n, 2) points, by the transform at each one's stamp; failing that, at the path's, or the newest."""
        if self.frame in ("", frame):
            return self.points[:, :2]
        if self.stamps is not None and self.stamps.all():
            with suppress(MissingTransformError):
                poses = (transforms.lookup(self.frame, frame, stamp) for stamp in self.stamps.tolist())
                return np.array([pose.apply(*xyz)[:2] for pose, xyz in zip(poses, self.points.tolist())])
        with suppress(MissingTransformError):
            return transforms.locate(self.points, self.frame, frame, self.stamp or None)
        return transforms.locate(self.points, self.frame, frame)


class _Waiting(NamedTuple):
    due: float  # stamp
    tick: int  # of its arrival
    name: str
    path: StampedPath


class PathQueue:
    """Paths wait for their time, then for a first grid or a transform. One stuck holds up no other."""

    def __init__(self, transforms: Transforms, fusion: MapFusion) -> None:
        self._transforms, self._fusion = transforms, fusion
        self._early: deque[_Waiting] = deque()
        self._stuck: list[_Waiting] = []
        self._tried_with: object = None
        self._count = self._ticks = 0

    def add(self, path: StampedPath, due: float, name: str | None) -> list[Outcome]:
        self._count += 1
        name = name or f"path {self._count}"
        if len(self._early) + len(self._stuck) >= MAX_WAITING_PATHS:
            reason = f"{MAX_WAITING_PATHS:,} paths already wait for a grid or a transform"
            return [Verdict(name, "rejected", reason)]
        self._early.append(_Waiting(due, self._ticks, name, path))
        return []

    def tick(self) -> None:
        self._ticks += 1

    def take(self, until: float, give_up: bool = False) -> list[Outcome]:
        """Settle the paths that are due by `until`. With `give_up`, none is left to wait."""
        ready: list[_Waiting] = []
        if self._stuck and (give_up or self._tried_with != self._circumstances()):
            ready, self._stuck = self._stuck, []
        while self._early and self._early[0].due <= until:
            ready.append(self._early.popleft())
        if ready:
            self._tried_with = self._circumstances()
        return [outcome for waiting in ready if (outcome := self._settle(waiting, give_up))]

    def _circumstances(self) -> object:
        """While these stay the same, trying again is futile."""
        transforms = self._transforms
        return self._fusion.frames, len(transforms.links), transforms.odometry, self._ticks

    def _placeable(self, due: float) -> float | None:
        """The time at which grids of several frames can be combined: `due`, or None for now."""
        with suppress(MissingTransformError):
            if due > -math.inf and self._fusion.poses(due):
                return due
        self._fusion.poses()
        return None

    def _settle(self, waiting: _Waiting, give_up: bool) -> Outcome | None:
        reason, may_wait = NO_GRID, True
        if self._fusion:
            try:
                stamp = self._placeable(waiting.due)
                points = waiting.path.in_frame(self._fusion.frame, self._transforms)
                outcome = pair(waiting.name, points, self._fusion, stamp)
                if isinstance(outcome, Verdict) or not np.all(stamps := waiting.path.stamps):
                    return outcome
                return replace(outcome, stamps=stamps)
            except MmpError as error:
                reason, may_wait = str(error), self._ticks - waiting.tick < TRANSFORM_TICKS
        if may_wait and not give_up:
            self._stuck.append(waiting)
            return None
        return Verdict(waiting.name, "rejected", reason)
