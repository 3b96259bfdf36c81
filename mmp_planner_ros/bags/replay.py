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
from ..codecs.inputs import CLOUD, DEMONSTRATION, FIX, GRID, LOCATING, ODOMETRY, POSE, SENSORS, Input
from ..codecs.topics import is_planner_output
from ..demonstrations.demonstration import Verdict
from ..demonstrations.intake import Intake
from ..demonstrations.pairing import GivenRoutes, Outcome
from ..errors import MmpError
from ..files.geotiff import Aerial
from ..files.paths import read_timed_paths
from ..files.scene import load_placed_map
from ..grids import OCCUPANCY, Geometry, Grid, Pose
from ..grids.grid import AERIAL_GRID, CLOUD_GRID, unknown_layers
from ..grids.transforms import Transforms
from ..sensors.mapper import StampedGrid
from .bag import Bag
from .salvage import Record
from .sensors import Clouds, Fixes
from .statistics import Statistics, Track, commonest_reasons
from .topics import BagOptions, choose_topics

MAP = "--map"  # stands for the topic of a map that comes from a file
LONGEST_CONFLICT = 0.2  # share of a drive over which two publishers may contradict each other


class Replay(ExitStack):
    """Use it in a `with` block, and run through `outcomes` once. A bad message is skipped, with a warning.

    The routes in the file `paths`, in the grid's frame, replace the bag's own.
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
        self._map = terrain if isinstance(terrain, Grid) else None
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
        self._given = GivenRoutes(routes, stamps, self.intake.fusion) if routes else None
        self._options, self._routes = options, routes
        self._notes: list[str] = []
        self._skipped: Counter[str] = Counter()
        self._first_faults: dict[str, str] = {}
        self._undecided: str | None = None
        types = {name: topic.type for name, topic in self.bag.topics.items()}
        try:
            self.roles = choose_topics(types, options, self._first, terrain)
        except MmpError as error:
            self.roles, self._undecided = {}, str(error)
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

    @property
    def warnings(self) -> list[str]:
        """What was lost or looks wrong."""
        skipped = [
            f"{count:,} of {self.bag.topics[topic].messages:,} messages on {topic} were skipped: "
            + self._first_faults[topic]
            for topic, count in self._skipped.items()
        ]
        faults = self.statistics.faults_of_grids(self.poses) if self.statistics.demonstrations else []
        faults += self._faults_of_tf() if self.statistics.demonstrations else []
        seen = {name for grids in self.statistics.grids.values() for name in grids.having}
        return [
            *self.bag.warnings,
            *self._notes,
            *skipped,
            *(self.clouds.warnings() if self.clouds and self.clouds.mapper.used else ()),
            *(self.fixes.warnings() if self.fixes else ()),
            *faults,
            *unknown_layers(self._options.ignored_layers, seen),
        ]

    def problems(self) -> list[str]:
        """Why the bag cannot be learned from; none if it can."""
        if conflicts := self._conflicts():
            return conflicts
        if self.statistics.demonstrations:
            return []
        if faults := self._faults_of_tf():
            return faults
        if self._undecided:
            return [self._undecided]
        if not self.bag.topics:
            return ["the bag holds no messages"]
        if self.fixes and not self._given and (problem := self.fixes.problem()):
            return [problem]
        statistics, poses = self.statistics, None if self._given else self.poses
        missing = [self._no_grid()] if not statistics.grids else []
        missing += [self._no_poses()] if not (poses or statistics.paths or self._given) else []
        if not statistics.grids and poses:
            missing += statistics.faults_of_poses(poses)
        world = self.intake.transforms.world
        needs_map = self._map or not (statistics.grids or self.clouds)
        if poses and _drifts(world) and needs_map and not self._options.map_frame:
            missing.append(
                f'the poses are in "{world}", which drifts: a --map needs --map-frame to lie in it'
            )
        if missing:
            return missing + statistics.faults_of_grids(poses)
        reasons = (statistics.faults_of_poses(poses) if poses else []) or commonest_reasons(
            statistics.rejections
        )
        return statistics.faults_of_grids(poses) + reasons or ["the poses jump about, and form no route"]

    def _faults_of_tf(self) -> list[str]:
        transforms, poses = self.intake.transforms, self.poses
        frames = [link.child for link in transforms.to_world]
        return transforms.second_parents() + (
            self.statistics.faults_of_clocks(frames, poses) if poses else []
        )

    def _conflicts(self) -> list[str]:
        """Publishers that contradict each other for much of the drive leave none of it to be trusted."""
        transforms, poses = self.intake.transforms, self.poses
        if self._given or not poses:
            return []
        links = [
            link for link in transforms.to_world if self.intake.follows_tf or link is not transforms.mover
        ]
        return [
            f"{link.conflict}: stop one of the publishers"
            + ", or choose the poses with --odom" * (link is transforms.mover)
            for link in links
            if link.conflict_seconds > LONGEST_CONFLICT * (poses.last - poses.first) > 0
        ]

    def _no_grid(self) -> str:
        grids = self._topics_of(GRID)
        if self.clouds and (faults := self.clouds.warnings()):
            return f"no cloud can be used: {faults[0]}"
        for topic, role in self.roles.items():
            if role in (GRID, CLOUD):
                kind = "grid" if role is GRID else "cloud"
                return f"no {kind} on {topic} can be read: {self._first_faults.get(topic, 'all are lost')}"
        outputs = ", ".join(filter(is_planner_output, grids))
        aside = f" ({outputs} is a planner's output, which is never learned from)" if outputs else ""
        supply = "a GeoTIFF, on which its GPS fixes place the drive" if self._topics_of(FIX) else "one"
        return (
            f"there is no grid{aside}: record a PointCloud2, GridMap, FeatureGrid or OccupancyGrid; "
            f"--map can supply {supply}"
        )

    def _no_poses(self) -> str:
        if len(odometry := self._topics_of(ODOMETRY, POSE)) > 1 and not {ODOMETRY, POSE} & {
            *self.roles.values()
        }:
            return f"there are poses on {' and '.join(odometry)}: pick one with --odom"
        if self.statistics.frames:
            base = self.intake.transforms.base or "base_link or base_footprint"
            return (
                f"there are no poses: no odometry, and TF does not move {base}. "
                "Name the robot's frame with --base-frame; "
                f"TF moves {', '.join([*self.statistics.frames][:12])}"
            )
        return "there are no poses: record /tf, odometry or a pose topic, or paths on /demonstration"

    def _topics_of(self, *roles: Input) -> list[str]:
        return [
            name
            for name, topic in self.bag.topics.items()
            for role in roles
            if role.matches(name, topic.type)
        ]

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
            yield from self._given.rest() if self._given else self.intake.flush()
        if progress:
            progress(1.0)

    def _stand_in(self) -> Grid | None:
        """The map from a file, in its frame; or open terrain round the robot, where no grid is needed."""
        if self.fixes:
            return self.fixes.image(list(self._routes.values()))
        frame = decode_frame(self._options.map_frame or "")
        if self._map is None and (self._options.needs_grid or self.clouds or GRID in self.roles.values()):
            return None
        if self._map and frame:
            return replace(self._map, frame=frame)
        transforms = self._scan_transforms(frame or "map")
        frame = frame or ("map" if "map" in transforms.frames else transforms.world) or "map"
        if self._map is None:
            corner = np.zeros(2)
            with suppress(MmpError):
                corner += transforms.lookup(transforms.base, frame)[:2]
            geometry = Geometry((200, 200), 1000.0, Pose(*(corner - 100_000)))
            return Grid(geometry, {OCCUPANCY: np.zeros(geometry.shape)}, frame)
        if frame == "map" or _drifts(frame):
            return self._map
        self._notes.append(f'there is no frame "map", so the map is taken to lie in "{frame}"')
        return replace(self._map, frame=frame)

    def _scan_transforms(self, frame: str) -> Transforms:
        """The tree of frames, read until the robot is joined to `frame`."""
        scan = Intake(base_frame=self._options.base_frame)
        for record in self.bag.records([t for t, role in self.roles.items() if role in LOCATING]):
            with suppress(MmpError):
                self.roles[record.topic].take(scan, record.topic, self.bag.message(record))
            if scan.transforms.base and frame in (
                scan.transforms.world,
                *(link.child for link in scan.transforms.to_world),
            ):
                break
        return scan.transforms

    def _take(self, record: Record) -> list[Outcome]:
        try:
            role = self.roles[record.topic]
            return self._route(role, record.topic, role.decode(self.bag.message(record)))
        except MmpError as error:
            self._skipped[record.topic] += 1
            self._first_faults.setdefault(record.topic, str(error))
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
        if not self._given:
            return role.feed(self.intake, topic, decoded)
        outcomes = [] if role is DEMONSTRATION else role.feed(self.intake, topic, decoded)
        return outcomes + (self._given.passed() if role is GRID else [])


def _drifts(frame: str) -> bool:
    """Whether this is an odometry frame, which no saved map can be assumed to lie in."""
    return "odom" in frame.rpartition("/")[2]
