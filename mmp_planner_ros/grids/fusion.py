"""All that the robot knows of the terrain: its grid topics, remembered and combined."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..arrays import BoolArray, FloatArray
from ..errors import MmpError
from .earth import epsg_of
from .geometry import Geometry, Pose, Window
from .grid import CLOUD_GRID, ELEVATION, OCCUPANCY, Grid
from .links import REWIND
from .memory import GridMemory
from .resample import block_at, block_round, hull, lattice_offset, overlap, placed
from .transforms import Transforms

NO_GRID = "no grid has come"
EXTENT_STEP = 64  # cells by which the served extent moves
SLIP = 0.25  # metres that localisation may move remembered terrain before all of it counts as changed


class MapFusion:
    """Each topic is remembered in its own frame, and moved onto the leading topic's lattice when it is read.

    An occupancy map leads, so that no wall is resampled away; otherwise an aerial image does, or else the
    widest grid of the frame nearest the root.
    `changes` serves `reach` metres of remembered terrain round a rolling window.
    """

    def __init__(self, transforms: Transforms, reach: float = 20.0) -> None:
        self._transforms, self._reach = transforms, reach
        self._memories: dict[str, GridMemory] = {}
        self._stamps: dict[str, float] = {}  # each topic's newest
        self._touched: dict[str, FloatArray] = {}  # corners of what each topic has changed, in its own frame
        self._served: Geometry | None = None
        self._served_poses: dict[str, Pose] = {}

    def __bool__(self) -> bool:
        return bool(self._memories)

    @property
    def frame(self) -> str:
        return self._leader.newest.frame

    @property
    def frames(self) -> set[str]:
        return {memory.newest.frame for memory in self._memories.values()}

    @property
    def resolution(self) -> float:
        return self._leader.lattice.resolution

    @property
    def layers(self) -> list[str]:
        return sorted({name for memory in self._memories.values() for name in memory.newest.layers})

    @property
    def map(self) -> Grid | None:
        """The occupancy map as it last came, if there is one."""
        grid = self._leader.newest
        return grid if OCCUPANCY in grid.layers else None

    def rolls(self, topic: str) -> bool:
        return topic in self._memories and self._memories[topic].rolls

    def add(self, topic: str, grid: Grid, stamp: float) -> None:
        grid = self._anchored(grid, stamp)
        memory = self._memories.get(topic)
        if memory is None and not _is_from_clouds(topic):  # clouds may have only stood in for this grid
            self._memories = {
                name: kept for name, kept in self._memories.items() if not _is_from_clouds(name)
            }
        rewound = self.rolls(topic) and 0 < stamp < self._stamps[topic] - REWIND
        self._stamps[topic] = stamp or self._stamps.get(topic, 0.0)  # 0 is no stamp at all
        if memory is None or rewound or not memory.continues(grid):
            self._memories[topic] = GridMemory(grid)
            self._memories[topic].constant = memory is None
            self._served = None
            return
        layers, lattice = memory.newest.layers.keys(), memory.lattice
        changed = memory.add(grid)
        if (grid.layers.keys(), memory.lattice) != (layers, lattice):
            self._served = None
        if changed:
            points = np.vstack([grid.geometry.corners, self._touched.get(topic, np.empty((0, 2)))])
            self._touched[topic] = _box(points)

    def forget_rolling(self) -> None:
        """Keep only maps that stay in place, which may have been published just once."""
        self._memories = {topic: memory for topic, memory in self._memories.items() if not memory.rolls}
        self._stamps = dict.fromkeys(self._memories, -math.inf)
        self._served = None

    def in_view(self, points: FloatArray) -> BoolArray:
        """Which points lie in a rolling window now."""
        seen = np.zeros(points.shape[:-1], bool)
        for topic, pose in self.poses().items():
            if self.rolls(topic):
                seen |= placed(self._memories[topic].newest.geometry, pose).contains(points)
        return seen

    def read(self, geometry: Geometry, stamp: float | None = None) -> Grid:
        """Every topic's layers on `geometry`, with frames as they lay at `stamp` (None: now)."""
        layers: dict[str, FloatArray] = {}
        for topic, pose in self.poses(stamp).items():
            seen = self._memories[topic].read(placed(geometry, pose.inverse()))
            if len(self._memories) == 1:
                return seen
            for name, layer in seen.without(self._outranked(topic)).layers.items():
                layers[name] = _merge(name, layers[name], layer) if name in layers else layer
        return Grid(geometry, layers, self.frame)

    def around(self, points: FloatArray, margin: float, stamp: float | None = None) -> Grid | None:
        """The terrain within `margin` metres of the box round `points`; None if none of it is known.

        A lone map that never changed is shared whole. Anything else is a copy that keeps nothing else alive.
        """
        leader = self._leader
        if len(self._memories) == 1 and leader.constant:
            return leader.newest
        near = _box(points, margin)
        known = [
            pose.apply(corners)
            for topic, pose in self.poses(stamp).items()
            if (corners := self._memories[topic].bounds(pose.inverse().apply(near))) is not None
        ]
        if not known:
            return None
        block = overlap(block_round(leader.lattice, np.vstack(known)), block_round(leader.lattice, near))
        return self.read(leader.lattice.crop(block), stamp) if block else None

    def changes(self) -> tuple[Geometry, Window | None]:
        """The extent to serve now, and the block of it that is changed or new since the last call."""
        poses = self.poses()
        extent = self._extent(poses)
        whole = block_at((0, 0), extent.shape)
        corner = lattice_offset(self._served, extent) if self._served else None
        if self._served is None or corner is None:
            blocks, self._served_poses = [whole], poses
        else:
            blocks = _outside(block_at(corner, self._served.shape), whole)
            for topic, pose in poses.items():
                if (points := self._changed_by(topic, pose)) is not None:
                    blocks += filter(None, [overlap(block_round(extent, points), whole)])
        self._served, self._touched = extent, {}
        return extent, hull(blocks) if blocks else None

    @property
    def _leader(self) -> GridMemory:
        if not self._memories:
            raise MmpError(NO_GRID)
        return self._memories[min(self._memories, key=self._rank)]

    def _outranked(self, topic: str) -> set[str]:
        """The layers that clouds leave to the user's own grids, whose datum or unit may differ."""
        if not _is_from_clouds(topic):
            return set()
        return {
            name
            for other, memory in self._memories.items()
            if other != topic
            for name in memory.newest.layers
        }

    def _rank(self, topic: str) -> tuple[bool, bool, int, float, str]:
        grid = self._memories[topic].newest
        depth = len(self._transforms.chain(grid.frame)) if len(self._memories) > 1 else 0
        area = math.prod(grid.geometry.shape) * grid.geometry.resolution**2
        return OCCUPANCY not in grid.layers, not epsg_of(grid.frame), depth, -area, topic

    def poses(self, stamp: float | None = None) -> dict[str, Pose]:
        """Where each topic's frame lies in ours, the leader first."""
        frame, lookup = self.frame, self._transforms.lookup
        topics = sorted(self._memories, key=self._rank)
        return {
            topic: lookup(self._memories[topic].newest.frame, frame, stamp).flattened() for topic in topics
        }

    def _anchored(self, grid: Grid, stamp: float) -> Grid:
        """A grid that rides on the robot, put down where the robot was."""
        frame = self._transforms.anchor(grid.frame)
        if frame == grid.frame:
            return grid
        pose = self._transforms.lookup(grid.frame, frame, stamp or None)
        layers = dict(grid.layers)
        if ELEVATION in layers:
            rows, cols = np.indices(grid.geometry.shape)
            x, y = np.moveaxis(grid.geometry.to_metres(np.stack([rows, cols], axis=-1)), -1, 0)
            layers[ELEVATION] = np.asarray(pose.apply(x, y, layers[ELEVATION])[2])  # type: ignore[arg-type]
        return replace(grid, geometry=placed(grid.geometry, pose.flattened()), layers=layers, frame=frame)

    def _in_reach(self, memory: GridMemory) -> FloatArray:
        """Corners of what is served of one topic, in its own frame."""
        window = memory.newest.geometry.corners
        remembered = memory.bounds(_box(window, self._reach)) if memory.rolls else None
        return window if remembered is None else remembered

    def _extent(self, poses: dict[str, Pose]) -> Geometry:
        leader = self._leader
        corners = np.vstack([pose.apply(self._in_reach(self._memories[t])) for t, pose in poses.items()])
        fits = block_round(leader.lattice, corners) == block_at((0, 0), leader.lattice.shape)
        if fits and not leader.rolls:
            return leader.lattice
        return leader.lattice.crop(block_round(leader.lattice, corners, EXTENT_STEP))

    def _changed_by(self, topic: str, pose: Pose) -> FloatArray | None:
        """Points round what one topic has changed, in our frame."""
        memory, before = self._memories[topic], self._served_poses[topic]
        if pose != before:
            served = _box(memory.newest.geometry.corners, 2 * self._reach if memory.rolls else 0.0)
            if np.abs(pose.apply(served) - before.apply(served)).max() > SLIP:
                self._served_poses[topic] = pose
                return np.vstack([pose.apply(served), before.apply(served)])
        if topic not in self._touched:
            return None
        return pose.apply(self._touched[topic])


def _is_from_clouds(topic: str) -> bool:
    return topic.rpartition("/")[2] == CLOUD_GRID


def _box(points: FloatArray, margin: float = 0.0) -> FloatArray:
    """The four corners of the upright box round `points`, grown by `margin`."""
    left, bottom = points.min(axis=0) - margin
    right, top = points.max(axis=0) + margin
    return np.array([(left, bottom), (right, bottom), (right, top), (left, top)])


def _outside(old: Window, new: Window) -> list[Window]:
    """Strips that cover the part of `new` that `old` does not."""
    kept = overlap(old, new)
    if kept is None:
        return [new]
    rows, cols = new
    strips = [
        (slice(rows.start, kept[0].start), cols),
        (slice(kept[0].stop, rows.stop), cols),
        (rows, slice(cols.start, kept[1].start)),
        (rows, slice(kept[1].stop, cols.stop)),
    ]
    return [strip for strip in strips if overlap(strip, new)]


def _merge(name: str, leading: FloatArray, other: FloatArray) -> FloatArray:
    """One layer that two topics give: an obstacle in either stands, and otherwise gaps are filled."""
    return np.fmax(leading, other) if name == OCCUPANCY else np.where(np.isnan(leading), other, leading)
