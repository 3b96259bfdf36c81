"""Where frames were, and when: what tf2's buffer does, for bags and nodes alike."""

from __future__ import annotations

import math
from array import array
from bisect import bisect_right
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray
from ..errors import MissingTransformError, MmpError
from ..limits import MAX_FRAMES, MAX_TRANSFORMS, require_within
from .rigid import Rigid

BASE_FRAMES = ("base_link", "base_footprint", "base", "body")  # in order of preference
REWIND = 2.0  # seconds: a stamp further back than this means that the clock was reset
EARLY = 1.5  # seconds before its first stamp that a transform holds: AMCL dates its own a second ahead
LONGEST_GAP = 20.0  # seconds: over a longer silence a frame stays where it was
LEAP, LEAP_TIME = 0.5, 2.0  # metres, seconds: a correction so large and so quick was a step and not a glide


class Transform(NamedTuple):
    """Where frame `child` lay in `parent` at `stamp` seconds."""

    parent: str
    child: str
    stamp: float
    place: Rigid


class Link:
    """One frame's recent places in its parent."""

    def __init__(self, parent: str, child: str, static: bool) -> None:
        self.parent, self.child, self.static = parent, child, static
        self.stamps = array("d")
        self._places = array("d")  # seven numbers a stamp

    def add(self, stamp: float, place: Rigid) -> None:
        if self.static or self.runs_back(stamp):
            del self.stamps[:], self._places[:]
        at = bisect_right(self.stamps, stamp)
        if at and self.stamps[at - 1] == stamp:
            return
        self.stamps.insert(at, stamp)
        self._places[7 * at : 7 * at] = array("d", place)
        if len(self.stamps) > MAX_TRANSFORMS:
            del self.stamps[: MAX_TRANSFORMS // 8], self._places[: 7 * (MAX_TRANSFORMS // 8)]

    def runs_back(self, stamp: float) -> bool:
        return bool(self.stamps) and stamp < self.stamps[-1] - REWIND

    def next_stamp(self, after: float) -> float:
        at = bisect_right(self.stamps, after)
        return self.stamps[at] if at < len(self.stamps) else math.inf

    def at(self, stamp: float, carried: Rigid | None = None) -> Rigid:
        """The place at `stamp`. A link that corrects a moving frame at `carried` may leap."""
        after = bisect_right(self.stamps, stamp)
        if not after and not self.static and stamp < self.stamps[0] - EARLY:
            raise MissingTransformError(
                f'the transform from "{self.parent}" to "{self.child}" is known from '
                f"{self.stamps[0]:.1f} s, and is needed at {stamp:.1f} s"
            )
        earlier = self._place(max(after - 1, 0))
        if after in (0, len(self.stamps)) or self.stamps[after - 1] == stamp:
            return earlier
        later, gap = self._place(after), self.stamps[after] - self.stamps[after - 1]
        if gap > LONGEST_GAP or later == earlier:
            return earlier
        if (
            carried
            and gap < LEAP_TIME
            and math.dist(earlier.apply(*carried[:3]), later.apply(*carried[:3])) > LEAP
        ):
            return earlier
        return earlier.toward(later, (stamp - self.stamps[after - 1]) / gap)

    def _place(self, index: int) -> Rigid:
        return Rigid(*self._places[7 * index : 7 * index + 7])


class Transforms:
    """The tree of frames. Odometry joins the robot to the world where TF does not.

    Past its newest stamp a frame stays where it was, so a lookup never has to wait.
    """

    def __init__(self, base_frame: str | None = None) -> None:
        self.links: dict[str, Link] = {}  # by child
        self.pose_topics: dict[str, Link] = {}  # odometry under "", and a localiser's poses by topic
        self.odometry: Link | None = None  # the one of those that is in use
        self._chosen_base = (base_frame or "").lstrip("/")
        self.base = self._chosen_base  # the robot's own frame; empty while it is unknown
        self.mover: Link | None = None  # the link of TF that carries the robot: odom → base, as a rule

    @property
    def frames(self) -> list[str]:
        links = [*self.links.values(), *filter(None, [self.odometry])]
        return sorted({frame for link in links for frame in (link.parent, link.child)})

    @property
    def roots(self) -> list[str]:
        """The frames that have no parent."""
        carried = self.root(self.odometry.child) if self.odometry else None
        moved = carried if self.odometry and carried != self.root(self.odometry.parent) else None
        return [frame for frame in self.frames if frame not in self.links and frame != moved]

    def add(self, transform: Transform, static: bool = False) -> None:
        parent, child, stamp, place = transform
        link = self.links.get(child)
        if link is None or (link.parent, link.static) != (parent, static):
            if child in (parent, *(above.parent for above in self.chain(parent))):
                raise MmpError(f'the transform from "{parent}" to "{child}" would make a loop of frames')
            require_within("frames", len(self.links) + (link is None), MAX_FRAMES)
            link = self.links[child] = Link(parent, child, static)
            self._find_robot()
        link.add(stamp, place)

    def add_odometry(self, transform: Transform, topic: str = "") -> None:
        """Odometry, or the poses of `topic`. A transform with no child is of the robot's own frame."""
        parent, child, stamp, place = transform
        child = child or self.base or BASE_FRAMES[0]
        link = self.pose_topics.get(topic)
        if link is None or (link.parent, link.child) != (parent, child):
            link = self.pose_topics[topic] = Link(parent, child, static=False)
            self.choose_odometry(parent)
        link.add(stamp, place)

    def choose_odometry(self, frame: str) -> None:
        """Use odometry, unless only a pose topic joins the robot to `frame`."""
        world, chosen = self.root(frame), self.pose_topics.get("")
        if not (chosen or self.mover) and self.pose_topics:
            chosen = self.pose_topics[min(self.pose_topics)]
        joined = [topic for topic, link in self.pose_topics.items() if self.root(link.parent) == world]
        if joined and not (self.mover and self.root(self.mover.child) == world):
            chosen = self.pose_topics[min(joined)]
        if chosen is not self.odometry:
            self.odometry = chosen
            self._find_robot()

    def forget_motion(self) -> None:
        """Keep only static transforms, which are published once."""
        self.links = {child: link for child, link in self.links.items() if link.static}
        self.pose_topics, self.odometry = {}, None
        self._find_robot()

    def chain(self, frame: str) -> list[Link]:
        """The links from `frame` up to the root of its tree."""
        links = []
        while link := self.links.get(frame):
            links.append(link)
            frame = link.parent
        return links

    def root(self, frame: str) -> str:
        chain = self.chain(frame)
        return chain[-1].parent if chain else frame

    def anchor(self, frame: str) -> str:
        """`frame` if it stands still in the world; if it rides on the robot, the frame the robot moves in."""
        mover = self.mover
        if mover and mover in self.chain(frame):
            return mover.parent
        if not mover and self.odometry and self.root(frame) == self.root(self.odometry.child):
            return self.odometry.parent
        if not mover and (frame == self.base or _plain_name(frame) in BASE_FRAMES):
            raise MissingTransformError(f'the grid is in the robot\'s frame "{frame}", and no pose has come')
        return frame

    def lookup(self, source: str, target: str, stamp: float | None = None) -> Rigid:
        """The place of frame `source` in `target` at `stamp`; the newest for None."""
        stamp = math.inf if stamp is None else stamp
        if self.root(source) == self.root(target):
            return self._within_tree(source, target, stamp)
        return self.by_odometry(source, target, stamp)

    def by_odometry(self, source: str, target: str, stamp: float) -> Rigid:
        """As `lookup`, for a frame on the robot, with odometry in place of TF's own word on the robot."""
        link = self.odometry
        if not link or (self.root(source), self.root(target)) != (
            self.root(link.child),
            self.root(link.parent),
        ):
            known = ", ".join(self.roots[:12]) or "none"
            raise MissingTransformError(f'no transform joins "{source}" to "{target}". Root frames: {known}')
        in_odometry = link.at(stamp).compose(self._within_tree(source, link.child, stamp))
        return self._within_tree(link.parent, target, stamp, in_odometry)

    def locate(self, points: ArrayLike, source: str, target: str, stamp: float | None = None) -> FloatArray:
        """(n, 2) or (n, 3) points of frame `source`, as (n, 2) in `target`."""
        x, y, *z = np.asarray(points, dtype=float).T
        return np.column_stack(self.lookup(source, target, stamp).apply(x, y, z[0] if z else 0.0)[:2])

    def _find_robot(self) -> None:
        by_odometry = self.odometry.child if self.odometry else ""
        self.base = self._chosen_base or _likeliest_base(self.links) or by_odometry
        moving = (link for link in self.chain(self.base) if not link.static)
        # A legged or sprung robot also moves its base over its own footprint.
        self.mover = next((link for link in moving if not _plain_name(link.parent).startswith("base")), None)

    def _within_tree(self, source: str, target: str, stamp: float, moving: Rigid | None = None) -> Rigid:
        up, down = self.chain(source), self.chain(target)
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        place = _climb(up, stamp, moving)
        return _climb(down, stamp, None).inverse().compose(place) if down else place


def _climb(chain: list[Link], stamp: float, moving: Rigid | None) -> Rigid:
    """The place at the top of `chain` of its lowest frame, or of a frame at `moving` in that one."""
    place, moves = moving, moving is not None
    for link in chain:
        step = link.at(stamp, place if moves else None)
        place = step.compose(place) if place else step
        moves = moves or not link.static
    return place or Rigid()


def _plain_name(frame: str) -> str:
    """Without a prefix such as "robot_a/"."""
    return frame.rpartition("/")[2]


def _likeliest_base(links: dict[str, Link]) -> str:
    """The frame with the best of the usual names; none where several robots share the tree."""
    for name in BASE_FRAMES:
        if name in links:
            return name
        if found := [frame for frame in links if _plain_name(frame) == name]:
            return found[0] if len(found) == 1 else ""
    return ""
