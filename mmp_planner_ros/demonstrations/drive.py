"""Following the robot through the transform history, and pairing each of its trips with the terrain."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..grids import OCCUPANCY, Pose
from ..grids.fusion import MapFusion
from ..grids.grid import OCCUPIED
from ..grids.rigid import Rigid
from ..grids.transforms import Transforms
from .abandoned import AbandonedPlan
from .autonomy import Autonomy
from .cutting import BLIND_TIME, LONGEST, Cutter, Piece
from .demonstration import Demonstration, Verdict
from .obstacles import Obstacles
from .override import WINDOW, Motion
from .pairing import Outcome, pair
from .polyline import resample

POSE_PERIOD = 0.04  # seconds: poses that come faster add work and no detail
TRIP_CELLS = 1000  # the longest trip where there is no map, since each keeps its own copy of the terrain
NARROWEST = 0.4  # metres: a gap that the robot can see through and not drive through is no way
NAV2_DRIVES = "Nav2 was driving"


class Drive:
    """Reads poses in order of time. TF is preferred; odometry fills in where TF is silent."""

    def __init__(self, transforms: Transforms, fusion: MapFusion, name: str, prefer_odometry: bool) -> None:
        self._prefer_odometry = prefer_odometry
        self._transforms, self._fusion, self._name = transforms, fusion, name
        self.autonomy = Autonomy(transforms)
        self.obstacles = Obstacles(transforms, fusion)
        self.only_takeovers = False
        self._abandoned = AbandonedPlan()
        self._cutter = Cutter(self._in_sight)
        self._frame = ""  # of the open stretch
        self._count = 0
        self._at, self._began = -math.inf, math.nan
        self._left_out: tuple[str, float, float] | None = None  # why, from when, until when

    def restart(self, stamp: float) -> None:
        """Read on from `stamp`. Call `close` first."""
        self._at, self._began, self._abandoned = stamp, math.nan, AbandonedPlan()

    def next_stamp(self) -> float:
        """The time of the next pose; infinity if none has come."""
        return self._next_pose()[0]

    @property
    def follows_tf(self) -> bool:
        """Whether TF has the robot moving in the same tree as the grid."""
        transforms, mover = self._transforms, self._transforms.mover
        if not (mover and self._fusion) or (self._prefer_odometry and transforms.odometry):
            return False
        return transforms.share_a_tree(mover.child, self._fusion.frame)

    def position(self, stamp: float, by_odometry: bool) -> Rigid:
        """Where the robot was in the map's frame."""
        transforms, base = self._transforms, self._transforms.base
        if not (by_odometry and transforms.odometry):
            return transforms.lookup(base, self._fusion.frame, stamp)
        if not transforms.share_a_tree(base, transforms.odometry.child):
            base = transforms.odometry.child
        return transforms.by_odometry(base, self._fusion.frame, stamp)

    def step(self) -> list[Outcome]:
        """Take the next pose."""
        stamp, by_odometry = self._next_pose()
        frame, resolution = self._fusion.frame, self._fusion.resolution
        outcomes = self.close() if frame != self._frame else []
        if self._frame not in ("", frame):
            self._abandoned = AbandonedPlan()
            self.obstacles.forget()
        self._at, self._frame = stamp, frame
        self._began = stamp if math.isnan(self._began) else self._began
        self.obstacles.advance(stamp)
        try:
            pose = self.position(stamp, by_odometry).from_above()
        except MmpError as error:
            return outcomes + self._leave_out(str(error))
        if self.autonomy.drives(stamp, pose[:2], frame, partial(self._motion, pose, by_odometry)):
            outcomes += self._leave_out(NAV2_DRIVES)
            self._abandoned.nav2_drives(pose[:2], self.autonomy.plan)
            return outcomes
        self._abandoned.operator_drives(stamp, pose[:2])
        outcomes += self._end_leaving_out()
        is_mapped = OCCUPANCY in self._fusion.layers
        self._cutter.longest = LONGEST if is_mapped else float(np.clip(TRIP_CELLS * resolution, 60, LONGEST))
        return outcomes + self._paired(self._cutter.add(stamp, *pose))

    def close(self, at_rest: bool = True) -> list[Outcome]:
        """End the open trip. The next pose starts a new one."""
        return self._paired(self._cutter.close(at_rest)) + self._end_leaving_out()

    def skip_to(self, stamp: float, reason: str) -> list[Outcome]:
        """Leave out all poses up to `stamp`."""
        first = self.next_stamp()
        if first > stamp:
            return []
        self._began = first if math.isnan(self._began) else self._began
        self._at, self._left_out = stamp, (reason, first, stamp)
        return self.close()

    def _next_pose(self) -> tuple[float, bool]:
        """Its stamp, and whether it is odometry's."""
        transforms, after = self._transforms, self._at + POSE_PERIOD
        mover, odometry = transforms.mover, transforms.odometry
        by_tf = mover.next_stamp(after) if mover else math.inf
        if odometry is None:
            return by_tf, False
        by_odometry = odometry.next_stamp(after)
        if self.follows_tf and by_tf <= max(by_odometry, self._at + BLIND_TIME):
            return by_tf, False
        return by_odometry, True

    def _motion(self, pose: Pose, by_odometry: bool) -> Motion | None:
        """From `pose` on. It is measured in the odometry frame, which localisation does not move."""
        transforms = self._transforms
        link = transforms.odometry if by_odometry else transforms.mover
        if link is None or link.stamps[-1] < self._at + WINDOW:
            return None
        base, stamps = transforms.base, (self._at, self._at + WINDOW)
        try:
            before, after = (
                link.at(stamp) if by_odometry else transforms.lookup(base, transforms.anchor(base), stamp)
                for stamp in stamps
            )
        except MmpError:
            return None
        x, y, turn = before.inverse().compose(after).from_above()
        forward, left = Pose(yaw=-turn / 2).apply((x, y))  # a chord of an arc lies at half its turn
        return Motion(pose[:2], pose.rotation @ (x, y) / WINDOW, np.array([forward, left, turn]) / WINDOW)

    def _leave_out(self, reason: str) -> list[Outcome]:
        # A missing transform's reason names the time, so any two of those count as one.
        if self._left_out and (self._left_out[0] == NAV2_DRIVES) == (reason == NAV2_DRIVES):
            self._left_out = (*self._left_out[:2], self._at)
            return []
        outcomes = self.close(at_rest=reason == NAV2_DRIVES)
        self._left_out = (reason, self._at, self._at)
        return outcomes

    def _end_leaving_out(self) -> list[Outcome]:
        left_out, self._left_out = self._left_out, None
        if left_out is None or self.only_takeovers or left_out[2] - left_out[1] < 1.0:
            return []
        return [Verdict(self._next_name(*left_out[1:]), "rejected", left_out[0])]

    def _paired(self, pieces: list[Piece]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for piece in pieces:
            points, stamps, is_trip, fault = piece
            abandoned = self._abandoned.left_for(piece)
            if abandoned is None and self.only_takeovers:
                continue
            name = self._next_name(stamps[0], stamps[-1])
            if not fault and self._frame != self._fusion.frame:
                fault = f'the grid changed its frame from "{self._frame}" to "{self._fusion.frame}"'
            if fault:
                outcomes.append(Verdict(name, "rejected", fault))
                continue
            outcome = pair(name, points, self._fusion, stamps[-1], abandoned)
            if isinstance(outcome, Demonstration):
                since = stamps[0] if abandoned is None else self._abandoned.since
                outcome = replace(
                    outcome,
                    intent="trip" if is_trip or abandoned is not None else "stretch",
                    stamps=stamps,
                    obstacles=self.obstacles.met_on(points, stamps, since, outcome.cropped().grid.geometry),
                )
            outcomes.append(outcome)
        return outcomes

    def _in_sight(self, here: FloatArray, there: FloatArray) -> bool:
        """Whether no wall lies between two points, so that their distance on the map is the straight one."""
        if OCCUPANCY not in self._fusion.layers:
            return True
        middle = resample(np.array([here, there]), self._fusion.resolution / 2)
        across = (there - here)[::-1] * (-1, 1) / max(math.dist(here, there), 1e-9)
        line = np.vstack([middle + share * NARROWEST * across for share in np.linspace(-0.5, 0.5, 9)])
        try:
            grid = self._fusion.around(line, 0.0, self._at)
        except MmpError:
            return True
        return grid is None or not (grid.layers[OCCUPANCY][grid.geometry.index(line)] >= OCCUPIED).any()

    def _next_name(self, start: float, end: float) -> str:
        """With the seconds since the first pose, by which to find the trip in a recording."""
        self._count += 1
        return f"{self._name} {self._count} ({start - self._began:.0f}-{end - self._began:.0f} s)"
