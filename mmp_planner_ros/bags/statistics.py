"""A few numbers on what passes by as a bag is read, and the faults that they show."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..codecs.inputs import DEMONSTRATION, GRID, ODOMETRY, POSE, TF, Input
from ..demonstrations.cutting import MIN_SPAN
from ..demonstrations.demonstration import Verdict, by_kind
from ..features.measurements import why_no_measurement
from ..grids import Grid
from ..grids.links import LONGEST_GAP, clocks_differ
from ..grids.transforms import Transform
from ..words import listed

SAMPLED = 16  # every so many grids of a long recording are looked into


@dataclass
class Span:
    """How many messages came, and their earliest and latest stamp in seconds."""

    messages: int = 0
    first: float = math.inf
    last: float = -math.inf

    def count(self, stamp: float) -> None:
        self.messages += 1
        self.first, self.last = min(self.first, stamp), max(self.last, stamp)

    @property
    def seconds(self) -> float:
        return self.last - self.first

    def __str__(self) -> str:
        return f"from {self.first:.1f} to {self.last:.1f} s"


@dataclass
class Track(Span):
    """The motion of one frame."""

    metres: float = 0.0
    newest: Transform | None = None

    def add(self, transform: Transform) -> None:
        self.count(transform.stamp)
        if self.newest:
            self.metres += math.dist(self.newest.pose[:2], transform.pose[:2])
        self.newest = transform


@dataclass
class Grids(Span):
    """The grids of one topic."""

    newest: Grid | None = None
    moves: bool = False
    having: Counter[str] = field(default_factory=Counter)  # messages with each layer
    _sampled: Counter[str] = field(default_factory=Counter)  # those of them that were looked into
    _empty: dict[str, float] = field(
        default_factory=lambda: defaultdict(float)
    )  # their shares of NaN, summed

    def add(self, grid: Grid, stamp: float) -> None:
        self.count(stamp)
        self.moves |= bool(self.newest and self.newest.geometry.origin != grid.geometry.origin)
        self.newest = grid
        self.having.update(grid.layers.keys())
        for name, layer in grid.layers.items():
            if self.having[name] <= SAMPLED or self.having[name] % SAMPLED == 0:
                self._empty[name] += np.count_nonzero(np.isnan(layer)) / layer.size
                self._sampled[name] += 1

    @property
    def nan_shares(self) -> dict[str, float]:
        return {name: total / self._sampled[name] for name, total in self._empty.items()}

    def to_dict(self) -> dict[str, Any]:
        assert self.newest is not None
        geometry = self.newest.geometry
        left_out = {name: why_no_measurement(name, self.newest) for name in self.newest.layers}
        layers = {
            name: {
                "messages": self.having[name],
                "nan_share": round(share, 4),
                "left_out": left_out.get(name),
            }
            for name, share in self.nan_shares.items()
        }
        return {
            "frame": self.newest.frame,
            "width": geometry.shape[1],
            "height": geometry.shape[0],
            "resolution": geometry.resolution,
            "moves": self.moves,
            "messages": self.messages,
            "stamps": [self.first, self.last],
            "layers": layers,
        }


@dataclass
class Statistics:
    grids: dict[str, Grids] = field(default_factory=lambda: defaultdict(Grids))  # by topic
    frames: dict[str, Track] = field(default_factory=lambda: defaultdict(Track))  # moving ones of TF
    pose_topics: dict[str, Track] = field(default_factory=lambda: defaultdict(Track))  # odometry under ""
    paths: int = 0
    demonstrations: int = 0
    rejections: list[Verdict] = field(default_factory=list)

    def note(self, role: Input, topic: str, decoded: Any) -> None:
        if role is GRID:
            self.grids[topic].add(*decoded)
        elif role is TF:
            for transform in decoded:
                self.frames[transform.child].add(transform)
        elif role in (ODOMETRY, POSE):
            self.pose_topics[topic if role is POSE else ""].add(decoded)
        elif role is DEMONSTRATION:
            self.paths += 1

    def faults_of_grids(self, poses: Track | None) -> list[str]:
        """What is wrong with the grids there are, whether or not it stops all learning."""
        faults = []
        for topic, grids in self.grids.items():
            for name, share in grids.nan_shares.items():
                if share == 1:
                    faults.append(f'{topic} has no data in layer "{name}": it is all NaN')
                if lacking := grids.messages - grids.having[name]:
                    faults.append(
                        f'{topic} lacks layer "{name}" in {lacking:,} of {grids.messages:,} messages'
                    )
            if poses and grids.moves and (grids.last < poses.first or poses.last < grids.first):
                faults.append(
                    f"{topic} and the poses do not overlap in time: it is stamped {grids}, and they {poses}; "
                    + clocks_differ(abs(grids.first - poses.first))
                )
        return faults

    def faults_of_clocks(self, frames: list[str], poses: Track) -> list[str]:
        """Which of these frames move for as long as the robot does, but at another time."""
        faults = []
        for frame, track in self.frames.items():
            offset = abs(track.first - poses.first)
            if frame in frames and offset > LONGEST_GAP + abs(track.seconds - poses.seconds):
                faults.append(
                    f'TF stamps "{frame}" {track}, and the poses run {poses}: {clocks_differ(offset)}'
                )
        return faults

    def faults_of_poses(self, poses: Track) -> list[str]:
        """Why these poses can give no demonstration on any grid."""
        if poses.messages > 1 and poses.first == poses.last:
            return [f"all {poses.messages:,} poses have the same stamp, {poses.first:.1f} s"]
        if poses.metres < MIN_SPAN:
            return [f"the robot moves only {poses.metres:.1f} m, and a demonstration needs {MIN_SPAN:.0f} m"]
        return []


def commonest_reasons(rejections: list[Verdict]) -> list[str]:
    """One of each of the three commonest kinds of reason."""
    kinds = by_kind(rejections)[:3]
    return [f"{listed([each.name for each in kind], 1)}: {kind[0].reason}" for kind in kinds]
