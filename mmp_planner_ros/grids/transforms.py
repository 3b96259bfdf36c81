"""Where frames were, and when: what tf2's buffer does, for bags and nodes alike."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray
from ..errors import MissingTransformError, MmpError
from ..limits import MAX_FRAMES, require_within
from .links import REWIND, Link
from .rigid import Rigid

BASE_FRAMES = ("base_link", "base_footprint", "base", "body")  # in order of preference
_WORLD_FRAME = re.compile(r"odom|map|world|earth|utm|origin|_init$")


class Transform(NamedTuple):
    """Where frame `child` lay in `parent` at `stamp` seconds."""

    parent: str
    child: str
    stamp: float
    pose: Rigid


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
        self.to_world: list[Link] = []  # the links from the robot to `world`
        self.world = ""  # the outermost frame that the robot moves in
        self._parents: dict[str, set[str]] = {}  # of each frame that has had several

    @property
    def frames(self) -> list[str]:
        links = [*self.links.values(), *self.pose_topics.values()]
        return sorted({frame for link in links for frame in (link.parent, link.child)})

    @property
    def carrier(self) -> Link | None:
        """The link that moves the robot: TF's, or else odometry."""
        return self.mover or self.odometry

    def require_carrier(self) -> Link:
        if self.carrier is None:
            raise MissingTransformError("no pose of the robot has come")
        return self.carrier

    @property
    def roots(self) -> list[str]:
        """The frames that have no parent."""
        carried = self.root(self.odometry.child) if self.odometry else None
        moved = carried if self.odometry and carried != self.root(self.odometry.parent) else None
        return [frame for frame in self.frames if frame not in self.links and frame != moved]

    def add(self, transform: Transform, static: bool = False) -> None:
        parent, child, stamp, pose = transform
        link = self.links.get(child)
        if link and link.parent != parent and not (static and link.static):
            self._parents[child] = {link.parent, parent}
            if not (static or link.static) and abs(stamp - link.stamps[-1]) < REWIND:
                link.note_conflict(_two_parents(child, self._parents[child]), stamp - REWIND, stamp)
                return
        if link is None or (link.parent, link.static) != (parent, static):
            if child in (parent, *(above.parent for above in self.chain(parent))):
                raise MmpError(f'the transform from "{parent}" to "{child}" would make a loop of frames')
            require_within("frames", len({*self.links, child}), MAX_FRAMES, "keep tracked objects out of TF")
            link = self.links[child] = Link(parent, child, static)
            self._find_robot()
        link.add(stamp, pose)

    def add_odometry(self, transform: Transform, topic: str = "") -> None:
        """Odometry, or the poses of `topic`. A transform with no child is of the robot's own frame."""
        parent, child, stamp, pose = transform
        child = child or self.base or BASE_FRAMES[0]
        link = self.pose_topics.get(topic)
        if link is None or (link.parent, link.child) != (parent, child):
            link = self.pose_topics[topic] = Link(parent, child, static=False)
            self.choose_odometry(parent)
        link.add(stamp, pose)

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

    def second_parents(self) -> list[str]:
        """A message for each frame between the robot and the world that has had two parents."""
        return [
            _two_parents(link.child, self._parents[link.child])
            for link in self.to_world
            if link.child in self._parents
        ]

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

    def share_a_tree(self, first: str, second: str) -> bool:
        return self.root(first) == self.root(second)

    def anchor(self, frame: str) -> str:
        """`frame` if it stands still in the world; if it rides on the robot, the frame the robot moves in."""
        mover = self.mover
        if mover and self.share_a_tree(frame, self.base):
            below = mover in self.chain(frame)
            if below == (mover in self.chain(self.base)):
                return mover.parent if below else mover.child
        if not mover and self.odometry and self.share_a_tree(frame, self.odometry.child):
            return self.odometry.parent
        if not mover and (frame == self.base or _plain_name(frame) in BASE_FRAMES):
            raise MissingTransformError(f'the grid is in the robot\'s frame "{frame}", and no pose has come')
        return frame

    def lookup(self, source: str, target: str, stamp: float | None = None) -> Rigid:
        """The pose of frame `source` in `target` at `stamp`; the newest for None."""
        stamp = math.inf if stamp is None else stamp
        if self.share_a_tree(source, target):
            return self._within_tree(source, target, stamp)
        return self.by_odometry(source, target, stamp)

    def by_odometry(self, source: str, target: str, stamp: float) -> Rigid:
        """As `lookup`, for a frame on the robot, with odometry in place of TF's pose of the robot."""
        link = self.odometry
        if not (link and self.share_a_tree(source, link.child) and self.share_a_tree(target, link.parent)):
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
        self.base = (
            self._chosen_base or _likeliest_base(self.links) or by_odometry or _likeliest_base(self.frames)
        )
        self.to_world, self.world = self.chain(self.base), self.root(self.base)
        self.mover = _mover(self.to_world)
        if not self.mover:  # tf2 lets a tree be upside down, with the world below the robot
            below = [
                child for child in self.links if self.root(child) == self.world and is_world_frame(child)
            ]
            for frame in sorted(below, key=lambda frame: len(self.chain(frame))):
                up, down = self._between(self.base, frame)
                if mover := next((link for link in down[::-1] if not link.static), None):
                    self.mover, self.to_world, self.world = mover, up + down[::-1], frame
        if not self.mover and self.odometry:
            self.world = self.root(self.odometry.parent)

    def _between(self, source: str, target: str) -> tuple[list[Link], list[Link]]:
        """The links from each frame up to their nearest common ancestor."""
        up, down = self.chain(source), self.chain(target)
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        return up, down

    def _within_tree(self, source: str, target: str, stamp: float, moving: Rigid | None = None) -> Rigid:
        up, down = self._between(source, target)
        pose = _climb(up, stamp, moving)
        return _climb(down, stamp, None).inverse().compose(pose) if down else pose


def is_world_frame(frame: str) -> bool:
    """Whether its name says that it stands still."""
    return bool(_WORLD_FRAME.search(_plain_name(frame)))


def _two_parents(child: str, parents: Collection[str]) -> str:
    names = " and ".join(f'"{parent}"' for parent in sorted(parents))
    return f'the frame "{child}" has two parents in TF, {names}'


def _mover(chain: list[Link]) -> Link | None:
    """The lowest link that moves, leaving aside a legged or sprung base's sway over its own footprint."""
    moving = (link for link in chain if not link.static)
    return next((link for link in moving if not _plain_name(link.parent).startswith("base")), None)


def _climb(chain: list[Link], stamp: float, moving: Rigid | None) -> Rigid:
    """The pose at the top of `chain` of its lowest frame, or of a frame at `moving` in that one."""
    pose, moves = moving, moving is not None
    for link in chain:
        step = link.at(stamp, pose if moves else None)
        pose = step.compose(pose) if pose else step
        moves = moves or not link.static
    return pose or Rigid()


def _plain_name(frame: str) -> str:
    """Without a prefix such as "robot_a/"."""
    return frame.rpartition("/")[2]


def _likeliest_base(frames: Collection[str]) -> str:
    """The frame with the best of the usual names; none where several robots share the tree."""
    for name in BASE_FRAMES:
        if name in frames:
            return name
        if found := [frame for frame in frames if _plain_name(frame) == name]:
            return found[0] if len(found) == 1 else ""
    return ""
