"""A rolling grid of the terrain round the robot, from clouds whose poses are known."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import FloatArray, IntArray
from ..errors import MmpError
from ..grids import COLOUR, ELEVATION, Geometry, Grid, Pose
from ..grids.rigid import Rigid
from ..limits import MAX_CLOUD_CELLS, require_within
from .camera import Camera, Image
from .cloud import Cloud, moved, on_body
from .evidence import Intensity, Majority, Mean
from .gaps import bridged, despeckled, smoothed
from .scan import BLOCK, CLUTTER, Scan, scan_of

OBSTACLE_HEIGHT, NEARNESS, INTENSITY = "obstacle_height", "obstacle_nearness", "intensity"
CLOSE = 10.0  # metres; a return from farther off weighs less, as its error grows
CLUTTERED = 0.1  # the weight of ground seen under an obstacle, which may be the obstacle's foot
FIXED, SIGHTINGS = 0.7, 2  # an obstacle is in this share of the views of its cell, and in so many at least
ALIGNMENT = 0.9  # share of a scan's misfit that is removed; the rest keeps the grid from drifting off TF
BERTH = 1.5  # metres from an obstacle over which its nearness falls by a factor e
SPECKLE = 0.5  # metres over which intensity is averaged: beams differ in gain, and far cells have few returns
RING_GAP = 2.0  # metres over which every layer is interpolated
BLIND_GAP = 12.0  # metres over which elevation is, so that far rings and the blind ring are not holes
OVER_SENSOR, LEAST_HEIGHT = 0.3, 1.0  # metres: the robot's height if none is given
HIGHEST = 100.0  # metres above or below the sensor


@dataclass(frozen=True)
class CloudSettings:
    """In metres. A `robot_height` of 0 takes the sensor for the top of the robot."""

    resolution: float = 0.25
    range: float = 30.0
    robot_height: float = 0.0

    def __post_init__(self) -> None:
        if not (0.02 <= self.resolution <= 2 and self.range >= 1 and self.robot_height >= 0):
            raise MmpError(
                "a grid from clouds needs a resolution of 0.02 to 2 m, a range of 1 m or more, "
                "and a robot's height that is not negative"
            )
        cells = (2 * self.range / self.resolution) ** 2
        require_within("cells in the grid from clouds", cells, MAX_CLOUD_CELLS, "shorten the range")


class RollingTerrain:
    """Each layer is what most scans saw, so traffic leaves no trace. No layer depends on point density."""

    def __init__(self, frame: str, settings: CloudSettings) -> None:
        self.frame, self._settings = frame, settings
        self._side = side = BLOCK * (2 * math.ceil(settings.range / settings.resolution / BLOCK) + 1)
        self._corner = 0, 0  # the first cell's row and column, from the frame's origin
        self._ground, self._blocked, self._height = Majority(side), Mean(side), Mean(side)
        self._intensity: Intensity | None = None
        self._colour: Mean | None = None
        # The cells, points and weights of the ground in the last cloud.
        self._newest: tuple[IntArray, FloatArray, FloatArray]

    def add(self, cloud: Cloud, pose: Rigid, robot: Rigid, sensor: Rigid, seconds: float) -> None:
        """`pose` is that of the cloud's frame, and `seconds` the time that the cloud stands for."""
        self._follow(robot)
        scan = self._scan(cloud, pose, robot, sensor)
        if not len(scan.ground_cells):
            raise MmpError(f"it sees no ground within {self._settings.range:g} m")
        x, y, distance = self._offsets(scan.cells, sensor)
        weight, blocked = _weight(distance, seconds), scan.height > 0
        self._blocked.add(scan.cells, weight, blocked.astype(np.float32))
        self._height.add(scan.cells[blocked], np.ones(blocked.sum()), scan.height[blocked])

        cells, ground = scan.ground_cells, scan.ground + sensor.z
        x, y, distance = self._offsets(cells, sensor)
        weight = _weight(distance, seconds) * np.where(scan.bare, 1.0, CLUTTERED)
        self._ground.add(cells, weight, ground - self._misfit(cells, x, y, ground, scan.bare))
        self._newest = cells, np.array([x + sensor.x, y + sensor.y, ground]), weight
        if cloud.intensity is not None:
            self._intensity = self._intensity or Intensity(self._side)
            self._intensity.add_at(cells, weight, distance, scan.appearance[0])
        if cloud.colour is not None:
            self._paint(cells, weight, *scan.appearance[-3:])

    def add_image(self, image: Image, camera: Camera, pose: Rigid) -> None:
        """Colour the ground that the newest cloud saw, from a camera at `pose`."""
        cells, points, weight = self._newest
        seen, colours = camera.colours(image, moved(points, pose.inverse()))
        self._paint(cells[seen], weight[seen], *colours)

    def grid(self) -> Grid:
        resolution = self._settings.resolution
        # What moves is met once in each cell, and what has been seen absent is not fixed.
        height = np.where(self._height.weight[0] >= SIGHTINGS, self._height.values[0], np.float32(np.nan))
        layers = {OBSTACLE_HEIGHT: np.where(self._blocked.values[0] < FIXED, np.float32(0), height)}
        if self._intensity:
            layers[INTENSITY] = smoothed(self._intensity.corrected(), SPECKLE / resolution)
        if self._colour:
            layers.update(zip(COLOUR, self._colour.values))
        layers = {name: bridged(layer, RING_GAP / resolution) for name, layer in layers.items()}
        layers[NEARNESS] = _nearness(layers[OBSTACLE_HEIGHT], BERTH / resolution)
        elevation = bridged(despeckled(self._ground.values[0]), BLIND_GAP / resolution)
        return Grid(self._geometry, {ELEVATION: elevation, **layers}, self.frame)

    @property
    def _geometry(self) -> Geometry:
        y, x = np.multiply(self._corner, self._settings.resolution)
        return Geometry((self._side, self._side), self._settings.resolution, Pose(x, y))

    def _follow(self, robot: Rigid) -> None:
        step = BLOCK * self._settings.resolution
        row, col = (BLOCK * (math.floor(at / step) - self._side // BLOCK // 2) for at in (robot.y, robot.x))
        if (row, col) != self._corner:
            for evidence in self._ground, self._blocked, self._height, self._intensity, self._colour:
                if evidence:
                    evidence.scroll(row - self._corner[0], col - self._corner[1])
            self._corner = row, col

    def _scan(self, cloud: Cloud, pose: Rigid, robot: Rigid, sensor: Rigid) -> Scan:
        settings, origin, side = self._settings, self._geometry.origin, self._side
        centred = Rigid(*sensor[:3], *robot[3:]).inverse()
        with np.errstate(invalid="ignore", over="ignore"):
            body = on_body(moved(cloud.xyz, centred.compose(pose)))
            x, y, z = moved(cloud.xyz, Rigid(*sensor[:3]).inverse().compose(pose))
            squared = x * x + y * y
            col = (x + np.float32(sensor.x - origin.x)) / np.float32(settings.resolution)
            row = (y + np.float32(sensor.y - origin.y)) / np.float32(settings.resolution)
        # Some drivers give a beam with no return as zeros.
        in_range = (squared > 1e-4) & (squared < settings.range**2) & (np.abs(z) < HIGHEST)
        kept = np.flatnonzero(in_range & ~body & (np.minimum(row, col) >= 0) & (np.maximum(row, col) < side))
        cell = row[kept].astype(np.intp) * side + col[kept].astype(np.intp)
        channels = [*([] if cloud.intensity is None else [cloud.intensity])]
        channels += [] if cloud.colour is None else list(cloud.colour)
        mounted = robot.inverse().apply(*sensor[:3])[2]
        headroom = settings.robot_height or max(mounted + OVER_SENSOR, LEAST_HEIGHT)
        return scan_of(cell, z[kept], [each[kept] for each in channels], side, settings.resolution, headroom)

    def _offsets(self, cells: IntArray, sensor: Rigid) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Metres from the sensor to each cell: along x, along y and in all."""
        x, y = (self._geometry.centres(cells) - sensor[:2]).T
        return x, y, np.sqrt(x * x + y * y)

    def _misfit(
        self, cells: IntArray, x: FloatArray, y: FloatArray, ground: FloatArray, bare: np.ndarray
    ) -> FloatArray:
        """The plane by which a scan lies above the ground seen so far.

        Odometry's height and tilt are often poor or absent, and would make distant ground look rough.
        """
        gap = ground - self._ground.values[0].ravel()[cells]
        shared, terms = bare & ~np.isnan(gap), np.array([np.ones_like(x), x, y])
        gap, known, plane = gap[shared], terms[:, shared], np.zeros(3)
        for scale in (1.0, 0.2, 0.05):  # metres of misfit at which a cell has half its weight
            weighted = known / (1 + ((gap - plane @ known) / scale) ** 2)
            plane = np.linalg.solve(weighted @ known.T + 10 * np.eye(3), weighted @ gap)
        return np.asarray(ALIGNMENT * plane @ terms)

    def _paint(self, cells: IntArray, weight: FloatArray, *colours: FloatArray) -> None:
        self._colour = self._colour or Mean(self._side, len(COLOUR))
        self._colour.add(cells, weight, *colours)


def _nearness(height: FloatArray, cells: float) -> FloatArray:
    """1 on an obstacle, and falling to 0 away from it: drivers leave room, which height alone cannot show."""
    distance = cv2.distanceTransform((~(height >= CLUTTER)).view(np.uint8), cv2.DIST_L2, 5)
    nearness = np.exp(-np.minimum(distance / cells, 10)) - math.exp(-10)
    return np.where(np.isnan(height), height, np.maximum(nearness, 0))


def _weight(distance: FloatArray, seconds: float) -> FloatArray:
    return seconds * (CLOSE / np.maximum(distance, CLOSE)) ** 2
