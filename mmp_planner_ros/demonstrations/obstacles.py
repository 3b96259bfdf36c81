"""What Nav2's live costmaps show and the map does not: people, pallets, a closed door.

Only lethal cells are taken. The learned layer and the learned filter never make one, so nothing feeds back.
"""

from __future__ import annotations

import math
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..arrays import BoolArray, FloatArray, IntArray
from ..errors import MmpError
from ..grids import OCCUPANCY, Geometry, Grid
from ..grids.fusion import MapFusion
from ..grids.grid import OCCUPIED
from ..grids.transforms import Transforms

SPACING = 0.1  # metres between the points that are kept
WALL_NOISE = 0.25  # metres from a mapped wall within which a lethal cell is that wall
TRAIL = 0.25  # metres from the route within which nothing can have stood when the robot passed
NOTICE = 1.0  # seconds before the robot passes by which an obstacle must show, to be a reason for swerving
SILENCE = 60.0  # seconds for which a costmap holds without a message
MEMORY, MOST_REMEMBERED = 900.0, 500_000  # seconds, and points, of obstacles that have gone
WAITING = 64  # messages of each costmap that wait for the poses of their time


@dataclass(frozen=True, eq=False)
class LethalCells:
    """Of a whole costmap, as flat indices."""

    geometry: Geometry
    frame: str
    stamp: float
    cells: IntArray

    def updated(self, patch: LethalPatch) -> LethalCells:
        (height, width), shape = patch.lethal.shape, self.geometry.shape
        if not (0 <= patch.row <= shape[0] - height and 0 <= patch.col <= shape[1] - width):
            raise MmpError(f"the update lies outside the costmap's {shape[1]} × {shape[0]} cells")
        rows, cols = np.divmod(self.cells, shape[1])
        inside = (rows >= patch.row) & (rows < patch.row + height)
        inside &= (cols >= patch.col) & (cols < patch.col + width)
        rows, cols = np.nonzero(patch.lethal)
        added = (rows + patch.row) * shape[1] + cols + patch.col
        return replace(self, stamp=patch.stamp, cells=np.concatenate([self.cells[~inside], added]))


@dataclass(frozen=True, eq=False)
class LethalPatch:
    """Of an update message, whose first cell is the costmap's (`row`, `col`)."""

    row: int
    col: int
    stamp: float
    lethal: BoolArray


class Obstacles:
    """Each point, as x + iy in the map's frame, is kept with the time for which a costmap showed it."""

    def __init__(self, transforms: Transforms, fusion: MapFusion) -> None:
        self._transforms, self._fusion = transforms, fusion
        self._newest: dict[str, LethalCells] = {}  # by topic
        self._waiting: dict[str, deque[tuple[float, LethalCells]]] = defaultdict(
            lambda: deque(maxlen=WAITING)
        )
        self._shown: dict[str, tuple[np.ndarray, FloatArray, float]] = {}  # points, since when, last heard
        self._gone: deque[tuple[np.ndarray, FloatArray, float]] = deque()  # points, since when, until when
        self._gone_count = 0
        self._walls: tuple[Grid, BoolArray] | None = None

    def note(self, topic: str, due: float, message: LethalCells | LethalPatch) -> None:
        """`topic` is the whole costmap's. An update that comes without one cannot be placed."""
        if isinstance(message, LethalPatch):
            if topic not in self._newest or message.stamp < self._newest[topic].stamp:
                return
            message = self._newest[topic].updated(message)
        self._newest[topic] = message
        if due == -math.inf:  # no pose is being read, so only the newest will be wanted
            self._waiting[topic].clear()
        self._waiting[topic].append((due, message))

    def forget(self) -> None:
        """The clock has run back, or the map has another frame."""
        for kept in (self._waiting, self._shown, self._gone):
            kept.clear()
        self._newest = {topic: replace(each, stamp=-math.inf) for topic, each in self._newest.items()}
        self._gone_count = 0

    def advance(self, stamp: float) -> None:
        """Take up the costmaps that are due by `stamp`."""
        for topic, waiting in self._waiting.items():
            costmap = None
            while waiting and waiting[0][0] <= stamp:
                costmap = waiting.popleft()[1]
            if costmap:
                with suppress(MmpError):  # no transform places it
                    self._show(topic, self._unmapped(costmap, stamp), stamp)

    def met_on(self, route: FloatArray, stamps: FloatArray, since: float, within: Geometry) -> FloatArray:
        """(n, 2) points that showed after `since`, and before the robot passed them on `route`."""
        shown = [(points, first, heard + SILENCE) for points, first, heard in self._shown.values()]
        recent = [each[:2] for each in (*self._gone, *shown) if each[2] >= since and len(each[0])]
        if not recent:
            return np.empty((0, 2))
        from scipy.spatial import KDTree  # slow to import

        points, first = map(np.concatenate, zip(*recent))
        distance, nearest = KDTree(route).query(_as_rows(points))
        in_time = first <= np.maximum(stamps[nearest] - NOTICE, stamps[0] + NOTICE)
        met = _as_rows(np.unique(points[in_time & (distance > TRAIL)]))
        return met[within.contains(met)]

    def _show(self, topic: str, points: np.ndarray, stamp: float) -> None:
        old, old_since, heard = self._shown.get(topic, (points[:0], np.empty(0), stamp))
        stays = np.isin(old, points) & (stamp <= heard + SILENCE)
        since = np.full(len(points), stamp)
        since[np.searchsorted(points, old[stays])] = old_since[stays]
        self._shown[topic] = points, since, stamp
        if not stays.all():
            self._gone.append((old[~stays], old_since[~stays], min(stamp, heard + SILENCE)))
            self._gone_count += len(self._gone[-1][0])
        while self._gone and (self._gone[0][2] < stamp - MEMORY or self._gone_count > MOST_REMEMBERED):
            self._gone_count -= len(self._gone.popleft()[0])

    def _unmapped(self, costmap: LethalCells, stamp: float) -> np.ndarray:
        """Sorted, and each once."""
        points = costmap.geometry.centres(costmap.cells)
        if costmap.frame != self._fusion.frame:
            points = self._transforms.locate(points, costmap.frame, self._fusion.frame, stamp)
        if grid := self._fusion.map:
            if self._walls is None or self._walls[0] is not grid:
                walls = (grid.layers[OCCUPANCY] >= OCCUPIED).view(np.uint8)
                size = 2 * max(int(WALL_NOISE / grid.geometry.resolution + 1e-6), 1) + 1
                self._walls = grid, cv2.dilate(walls, np.ones((size, size), np.uint8)) > 0
            points = points[~self._walls[1][grid.geometry.index(points)]]
        return np.unique((np.floor(points / SPACING) + 0.5) * SPACING @ (1, 1j))


def _as_rows(points: np.ndarray) -> FloatArray:
    return np.column_stack([points.real, points.imag])
