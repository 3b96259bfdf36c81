"""Generated recordings of a lidar, a camera and a GPS receiver."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import FloatArray
from ..generated.lidar import Box, Lidar
from ..grids import Pose
from ..grids.pixels import Pixels, encode_image
from ..grids.rigid import Rigid
from .recording import Event, Messages

_DATATYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")  # PointField's, from 1


class SensorMessages(Messages):
    def cloud(self, stamp: float, points: np.ndarray, frame: str = "lidar") -> Any:
        """From a structured array of one or two dimensions."""
        layout: Mapping[str, Any] = points.dtype.fields or {}
        points = np.atleast_2d(points)
        fields = [
            self.make("sensor_msgs/PointField", name, offset, _DATATYPES.index(kind.str[1:]) + 1, 1)
            for name, (kind, offset, *_) in layout.items()
        ]
        big_endian = any(each[0].byteorder == ">" for each in layout.values())
        rows, cols = points.shape
        sizes = big_endian, points.itemsize, cols * points.itemsize
        data = np.frombuffer(points.tobytes(), np.uint8)
        header = self.header(frame, stamp)
        return self.make("sensor_msgs/PointCloud2", header, rows, cols, fields, *sizes, data, False)

    def mounts(self, stamp: float, frames: Mapping[str, Rigid]) -> Any:
        """Frames on base_link, for /tf_static."""
        message = self.tf(stamp, *(("base_link", frame, Pose()) for frame in frames))
        for stamped, pose in zip(message.transforms, frames.values()):
            stamped.transform.translation = self.make("geometry_msgs/Vector3", *pose[:3])
            stamped.transform.rotation = self.make("geometry_msgs/Quaternion", *pose[3:])
        return message

    def image(self, stamp: float, pixels: Pixels, kind: str = "JPEG", frame: str = "camera") -> Any:
        """A CompressedImage of RGB pixels, top row first."""
        data = np.frombuffer(encode_image(pixels[::-1], kind), np.uint8)
        return self.make("sensor_msgs/CompressedImage", self.header(frame, stamp), kind.lower(), data)

    def camera(
        self,
        stamp: float,
        size: tuple[int, int],
        focal: float,
        d: Sequence[float] = (),
        model: str = "plumb_bob",
    ) -> Any:
        """`size` is the width and the height."""
        k = np.array([[focal, 0, size[0] / 2 - 0.5], [0, focal, size[1] / 2 - 0.5], [0, 0, 1]])
        matrices = np.array(d, float), k.ravel(), np.eye(3).ravel(), np.column_stack([k, np.zeros(3)]).ravel()
        whole = self.make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        header = self.header("camera", stamp)
        return self.make("sensor_msgs/CameraInfo", header, *size[::-1], model, *matrices, 0, 0, whole)

    def fix(self, stamp: float, degrees: Sequence[float], error: float = 0.5, status: int = 0) -> Any:
        head = self.header("gps", stamp), self.make("sensor_msgs/NavSatStatus", status, 1)
        return self.make("sensor_msgs/NavSatFix", *head, *degrees, 0.0, error**2 * np.eye(3).ravel(), 2)


def lidar_drive(
    lidar: Lidar,
    poses: Sequence[Pose],
    boxes: Callable[[float], Sequence[Box]],
    albedo: Callable[[FloatArray, FloatArray], FloatArray] | None = None,
    period: float = 0.1,
    messages: SensorMessages = SensorMessages(),  # noqa: B008 (immutable)
) -> Iterator[Event]:
    """/tf and /points at each pose, from 100 s on. `boxes` gives the scene at each second of the drive."""
    random = np.random.default_rng(0)
    yield Event(100.0, "/tf_static", messages.mounts(100.0, {"lidar": Rigid(z=lidar.height)}))
    for tick, pose in enumerate(poses):
        stamp = 100 + tick * period
        xyz, intensity = lidar.scan(pose, boxes(tick * period), random, albedo)
        points = np.rec.fromarrays([*xyz, intensity], [(name, "f4") for name in ("x", "y", "z", "intensity")])
        yield Event(stamp, "/tf", messages.tf(stamp, ("odom", "base_link", pose)))
        yield Event(stamp, "/points", messages.cloud(stamp, points))
