"""From a robot's clouds, images and poses to grids. The costmap node and the bag reader both feed this.

A cloud waits until the poses and images of its time have come, so the grids depend on the stamps alone.
"""

from __future__ import annotations

import math
from bisect import insort
from collections import defaultdict, deque
from collections.abc import Iterable
from operator import attrgetter

from ..errors import MissingTransformError, MmpError
from ..grids import Grid
from ..grids.links import REWIND
from ..grids.rigid import Rigid
from ..grids.transforms import Transform, Transforms
from ..limits import MAX_SENSORS, require_within
from .camera import Camera, Image
from .cloud import Cloud
from .terrain import CloudSettings, RollingTerrain

# All in seconds.
CLOUD_PERIOD, IMAGE_PERIOD = 0.08, 0.18  # a sensor's messages that come faster add work and no detail
GRID_PERIOD = 0.45
HOLD = 0.15  # that a cloud waits for streams which have not been heard from yet
PATIENCE = 7.0  # that it waits for those which have: large clouds crowd TF out, and DDS resends every 3 s
IMAGES_KEPT = PATIENCE + 1
IMAGE_AGE = 0.3  # between an image and the cloud that it colours

StampedGrid = tuple[Grid, float]


class CloudMapper:
    """Every method returns the grids that it completes. Sensors are told apart by their frames."""

    def __init__(self, settings: CloudSettings, transforms: Transforms) -> None:
        self._settings, self.transforms = settings, transforms
        self.used = self.images_used = 0
        self.faults: dict[str, str] = {}  # by sensor: why its newest message was not used
        self._cameras: dict[str, Camera] = {}
        self._start_afresh()

    def add_cloud(self, cloud: Cloud) -> list[StampedGrid]:
        last = self._cloud_stamps.get(cloud.frame)
        if last is not None and cloud.stamp < last - REWIND:  # the clock has run back
            last = None
            self._start_afresh()
        if last is None or cloud.stamp >= last + CLOUD_PERIOD:
            require_within("frames of clouds", len({*self._cloud_stamps, cloud.frame}), MAX_SENSORS)
            self._cloud_stamps[cloud.frame] = cloud.stamp
            insort(self._waiting, cloud, key=attrgetter("stamp", "frame"))
        return self._advance()

    def add_image(self, image: Image) -> list[StampedGrid]:
        require_within("cameras", len({*self._images, image.frame}), MAX_SENSORS)
        if abs(image.stamp - self._image_stamps.get(image.frame, -math.inf)) >= IMAGE_PERIOD:
            self._image_stamps[image.frame] = image.stamp
            self._images[image.frame].append(image)
        return self._advance()

    def add_camera(self, camera: Camera) -> list[StampedGrid]:
        require_within("cameras", len({*self._cameras, camera.frame}), MAX_SENSORS)
        self._cameras[camera.frame] = camera
        return []

    def add_transforms(self, transforms: Iterable[Transform], static: bool = False) -> list[StampedGrid]:
        for transform in transforms:
            self.transforms.add(transform, static)
        return self._advance()

    def add_odometry(self, transform: Transform, topic: str = "") -> list[StampedGrid]:
        self.transforms.add_odometry(transform, topic)
        return self._advance()

    def flush(self) -> list[StampedGrid]:
        """The clouds have stopped: if there is no grid yet, use those that wait.

        Otherwise the last few are left, since live nobody can tell the end of a drive from a delay.
        """
        return self._advance(wait=False) if self._terrain is None else []

    def _start_afresh(self) -> None:
        self._terrain: RollingTerrain | None = None
        self._waiting: list[Cloud] = []
        self._images: dict[str, deque[Image]] = defaultdict(
            lambda: deque(maxlen=math.ceil(IMAGES_KEPT / IMAGE_PERIOD))
        )
        self._cloud_stamps: dict[str, float] = {}  # the newest received, by frame
        self._image_stamps: dict[str, float] = {}
        self._used_stamps: dict[str, float] = {}  # of the newest clouds used
        self._emitted = -math.inf

    def _advance(self, wait: bool = True) -> list[StampedGrid]:
        grids = []
        while self._waiting and (not wait or self._is_due(self._waiting[0])):
            cloud = self._waiting.pop(0)
            try:
                terrain = self._use(cloud)
            except MmpError as error:
                self.faults[cloud.frame] = str(error)
                continue
            self.used += 1
            self.faults.pop(cloud.frame, None)
            self._colour(terrain, cloud.stamp)
            if abs(cloud.stamp - self._emitted) >= GRID_PERIOD:
                self._emitted = cloud.stamp
                grids.append((terrain.grid(), cloud.stamp))
        return grids

    def _is_due(self, cloud: Cloud) -> bool:
        waited, transforms = self._waiting[-1].stamp - cloud.stamp, self.transforms
        if not HOLD <= waited < PATIENCE:
            return waited >= PATIENCE
        carrier = transforms.carrier
        if carrier is None or cloud.frame not in transforms.frames:
            return False
        joints = [link for link in transforms.chain(cloud.frame) if link not in transforms.to_world]
        heard = [link.stamps[-1] for link in (carrier, *joints) if not link.static]
        heard += [stamp for stamp in self._image_stamps.values() if stamp > cloud.stamp - PATIENCE]
        return min(heard) >= cloud.stamp

    def _use(self, cloud: Cloud) -> RollingTerrain:
        transforms, stamp = self.transforms, cloud.stamp
        carrier = transforms.require_carrier()
        if stamp > carrier.stamps[-1] + REWIND:
            raise MissingTransformError(
                f"it is stamped {stamp:.1f} s, and the robot's newest pose {carrier.stamps[-1]:.1f} s"
            )
        frame = transforms.anchor(transforms.base)
        robot, pose = (transforms.lookup(each, frame, stamp) for each in (transforms.base, cloud.frame))
        if self._terrain is None or self._terrain.frame != frame:
            self._terrain = RollingTerrain(frame, self._settings)
        # A cloud in a frame of the world or of the base does not say where its sensor is.
        placed = transforms.anchor(cloud.frame) != cloud.frame and math.dist(pose[:3], robot[:3]) > 1e-3
        sensor = pose if placed else robot.compose(Rigid(z=self._settings.robot_height or 1.0))
        seconds = min(stamp - self._used_stamps.get(cloud.frame, stamp - CLOUD_PERIOD), GRID_PERIOD)
        self._used_stamps[cloud.frame] = stamp
        self._terrain.add(cloud, pose, robot, sensor, seconds)
        return self._terrain

    def _colour(self, terrain: RollingTerrain, stamp: float) -> None:
        """Use each camera's newest image that is not later than the cloud, once."""
        for frame, images in sorted(self._images.items()):
            image = None
            while images and images[0].stamp <= stamp:
                image = images.popleft()
            if image is None or image.stamp < stamp - IMAGE_AGE:
                continue
            try:
                if frame not in self._cameras:
                    raise MmpError("no CameraInfo has come for its images")
                pose = self.transforms.lookup(frame, terrain.frame, image.stamp)
                terrain.add_image(image, self._cameras[frame], pose)
                self.images_used += 1
                self.faults.pop(frame, None)
            except MmpError as error:
                self.faults[frame] = str(error)
