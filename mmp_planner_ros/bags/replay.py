"""Playing a bag into the intake, as `ros2 bag play` would into the trainer node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..codecs.common import decode_frame
from ..codecs.inputs import CLOUD, DEMONSTRATION, FIX, GRID, LOCATING, SENSORS, Input
from ..demonstrations.demonstration import Verdict
from ..demonstrations.intake import Intake
from ..demonstrations.pairing import GivenRoutes, Outcome
from ..errors import MmpError
from ..files.geotiff import Aerial
from ..files.paths import read_timed_paths
from ..files.scene import load_placed_map
from ..grids import OCCUPANCY, Geometry, Grid, Pose
from ..grids.grid import AERIAL_GRID, CLOUD_GRID
from ..grids.transforms import Transforms
from ..sensors.mapper import StampedGrid
from .bag import Bag
from .salvage import Record
from .sensors import Clouds, Fixes
from .statistics import Statistics, Track
from .topics import BagOptions, choose_topics

MAP = "--map"  # stands for the topic of a map that comes from a file


class Replay(ExitStack):
    """Use it in a `with` block, and run through `outcomes` once. A bad message is skipped, with a warning.

    The routes in the file `paths`, in the grid's frame, replace the bag's own. `diagnosis` reads the result.
    """

    def __init__(
        self,
        path: str | Path,
        map: str | Path | None,
        options: BagOptions,
        paths: str | Path | None = None,
    ) -> None:
        super().__init__()
        terrain = None if map is None else load_placed_map(map)
        self._aerial = terrain if isinstance(terrain, Aerial) else None
        self.map = terrain if isinstance(terrain, Grid) else None
        frame = self._aerial.frame if self._aerial else "map"
        routes, stamps = ({}, {}) if paths is None else read_timed_paths(paths, frame)
        self.bag = self.enter_context(Bag(path))
        self.statistics = Statistics()
        self.intake = Intake(
            not routes,
            options.base_frame,
            prefer_odometry=bool(options.odometry or self._aerial),
            ignored_layers=options.ignored_layers,
        )
        self.given = GivenRoutes(routes, stamps, self.intake.fusion) if routes else None
        self.options, self._routes = options, routes
        self.notes: list[str] = []
        self.skipped: Counter[str] = Counter()  # messages, by topic
        self.first_faults: dict[str, str] = {}
        self.undecided: str | None = None  # why the topics could not be chosen
        types = {name: topic.type for name, topic in self.bag.topics.items()}
        try:
            self.roles = choose_topics(types, options, self._first, terrain)
        except MmpError as error:
            self.roles, self.undecided = {}, str(error)
        self.clouds = Clouds(self.bag, self.roles, options) if CLOUD in self.roles.values() else None
        self.fixes = Fixes(self.bag, self.roles, self._aerial, options) if self._aerial else None

    def outcomes(self, progress: Callable[[float], None] | None = None) -> Iterator[Outcome]:
        for outcome in self._play(progress):
            if isinstance(outcome, Verdict):
                self.statistics.rejections.append(outcome)
            else:
                self.statistics.demonstrations += 1
                if self.fixes:  # a GPS track is too inexact to be obeyed as a trip is
                    outcome = replace(outcome, intent="route")
            yield outcome

    @property
    def poses(self) -> Track | None:
        """The motion that the robot is followed by."""
        transforms, statistics = self.intake.transforms, self.statistics
        in_use = [topic for topic, link in transforms.pose_topics.items() if link is transforms.odometry]
        if transforms.mover and (self.intake.follows_tf or not in_use or not self.intake.fusion):
            return statistics.frames[transforms.mover.child]
        return statistics.pose_topics[in_use[0]] if in_use else None

    def _first(self, topic: str, role: Input) -> Any:
        for record in islice(self.bag.records([topic]), 5):
            with suppress(MmpError):
                return role.decode(self.bag.message(record))
        return None

    def _play(self, progress: Callable[[float], None] | None) -> Iterator[Outcome]:
        if stand_in := self._stand_in():
            yield from self._feed(GRID, MAP, (stand_in, 0.0))
        # A map that was published once holds for the whole drive, even if the recorder came by it late.
        once = [t for t, role in self.roles.items() if role is GRID and self.bag.topics[t].messages == 1]
        for record in self.bag.records(once):
            yield from self._take(record)
        topics = self.roles.keys() - once
        total = sum(self.bag.topics[topic].messages for topic in topics)
        for done, record in enumerate(self.bag.records(topics)):
            if progress and done % 64 == 0:
                progress(min(done / total, 1.0))
            yield from self._take(record)
        if self.clouds:
            yield from self._feed_grids(self.clouds.mapper.flush())
        if self.statistics.grids:  # or else nothing was cut, and there is nothing to judge
            yield from self.given.rest() if self.given else self.intake.flush()
        if progress:
            progress(1.0)

    def _stand_in(self) -> Grid | None:
        """The map from a file, in its frame; or open terrain round the robot, where no grid is needed."""
        if self.fixes:
            return self.fixes.image(list(self._routes.values()))
        frame = decode_frame(self.options.map_frame or "")
        if self.map is None and (self.options.needs_grid or self.clouds or GRID in self.roles.values()):
            return None
        if self.map and frame:
            return replace(self.map, frame=frame)
        transforms = self._scan_transforms(frame or "map")
        frame = frame or ("map" if "map" in transforms.frames else transforms.world) or "map"
        if self.map is None:
            corner = np.zeros(2)
            with suppress(MmpError):
                corner += transforms.lookup(transforms.base, frame)[:2]
            geometry = Geometry((200, 200), 1000.0, Pose(*(corner - 100_000)))
            return Grid(geometry, {OCCUPANCY: np.zeros(geometry.shape)}, frame)
        if frame == "map" or is_odometry_frame(frame):
            return self.map
        self.notes.append(f'there is no frame "map", so the map is taken to lie in "{frame}"')
        return replace(self.map, frame=frame)

    def _scan_transforms(self, frame: str) -> Transforms:
        """The tree of frames, read until the robot is joined to `frame`."""
        scan = Intake(base_frame=self.options.base_frame)
        for record in self.bag.records([t for t, role in self.roles.items() if role in LOCATING]):
            with suppress(MmpError):
                self.roles[record.topic].take(scan, record.topic, self.bag.message(record))
            joined = [scan.transforms.world, *(link.child for link in scan.transforms.to_world)]
            if scan.transforms.base and frame in joined:
                break
        return scan.transforms

    def _take(self, record: Record) -> list[Outcome]:
        try:
            role = self.roles[record.topic]
            return self._route(role, record.topic, role.decode(self.bag.message(record)))
        except MmpError as error:
            self.skipped[record.topic] += 1
            self.first_faults.setdefault(record.topic, str(error))
            return []

    def _route(self, role: Input, topic: str, decoded: Any) -> list[Outcome]:
        """Hand a message to the intake, or to what turns it into grids and poses."""
        outcomes = []
        if self.fixes and role in (FIX, *LOCATING):
            for made_role, made in self.fixes.take(role, topic, decoded):
                outcomes += self._feed(made_role, AERIAL_GRID if made_role is GRID else topic, made)
        elif role not in SENSORS:
            outcomes += self._feed(role, topic, decoded)
        if self.clouds and role in (*SENSORS, *LOCATING):
            outcomes += self._feed_grids(role.feed(self.clouds.mapper, topic, decoded))
        return outcomes

    def _feed_grids(self, grids: list[StampedGrid]) -> list[Outcome]:
        return [outcome for stamped in grids for outcome in self._feed(GRID, CLOUD_GRID, stamped)]

    def _feed(self, role: Input, topic: str, decoded: Any) -> list[Outcome]:
        self.statistics.note(role, topic, decoded)
        if not self.given:
            return role.feed(self.intake, topic, decoded)
        outcomes = [] if role is DEMONSTRATION else role.feed(self.intake, topic, decoded)
        return outcomes + (self.given.passed() if role is GRID else [])


def is_odometry_frame(frame: str) -> bool:
    """Such a frame drifts, so no saved map can be assumed to lie in it."""
    return "odom" in frame.rpartition("/")[2]
