"""PointCloud2, images, CameraInfo and NavSatFix → the sensors' types."""

from __future__ import annotations

import io
import math
from functools import partial
from typing import Any

import cv2
import numpy as np
from PIL import Image as Pillow

from ..arrays import FloatArray
from ..errors import MmpError
from ..grids.pixels import Pixels
from ..limits import MAX_CAMERA_PIXELS, MAX_CLOUD_POINTS, require_within
from ..sensors.camera import Camera, Image
from ..sensors.cloud import Cloud
from ..sensors.gps import Fix
from .common import decode_header

POINTS_USED = 150_000  # of a cloud; a denser one is thinned evenly
_NO_FIX = -1  # of NavSatStatus
_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}  # of PointField
_INTENSITY = ("reflectivity", "intensity", "intensities", "i")  # the calibrated one first
# Each encoding's bytes a pixel, and its conversion. OpenCV names a Bayer pattern by its second row.
_ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}


def decode_cloud(message: Any) -> Cloud:
    """Fields are found by name, and may have any type, order, padding and byte order."""
    frame, stamp = decode_header(message.header)
    points = _Points(message)
    if not frame:
        raise MmpError("the cloud has no frame_id")
    if lacking := [axis for axis in "xyz" if axis not in points.fields]:
        raise MmpError(f"the cloud has no field {lacking[0]}. It has: {', '.join(points.fields) or 'none'}")
    axes = [points.read(axis) for axis in "xyz"]
    if axes[0].dtype.kind != "f":
        raise MmpError(f"the cloud's x is {axes[0].dtype.name}, with no unit; it must be float32 or float64")
    xyz = np.array(axes, dtype=axes[0].dtype.newbyteorder("="))
    name = next((name for name in _INTENSITY if name in points.fields), None)
    intensity = _finite(points.read(name)) if name else None
    return Cloud(frame, stamp, xyz, intensity, _colour(points))


class _Points:
    def __init__(self, message: Any) -> None:
        self._message, self._data = message, np.frombuffer(message.data, np.uint8)
        self.fields = {field.name.lower(): field for field in message.fields}
        rows, cols, step = message.height, message.width, message.point_step
        if not rows * cols:
            raise MmpError("the cloud is empty")
        require_within("points in the cloud", rows * cols, MAX_CLOUD_POINTS, "give single scans, not a map")
        # Drivers often leave row_step unset or stale, so it counts only where the data bears it out.
        padded = message.row_step > cols * step and len(self._data) == rows * message.row_step
        self._row_step = message.row_step if padded else cols * step
        if len(self._data) < rows * self._row_step:
            raise MmpError(f"the cloud has {len(self._data):,} bytes, and needs {cols:,} × {rows:,} × {step}")
        # A stride that shared a factor with the number of beams would keep only some of the rings.
        self._stride = math.ceil(rows * cols / POINTS_USED)
        while math.gcd(self._stride, 10 * rows * cols) > 1:
            self._stride += 1

    def read(self, name: str, as_type: str | None = None) -> np.ndarray:
        message, field = self._message, self.fields[name]
        if field.datatype not in _TYPES:
            raise MmpError(f"the cloud's field {name} has the unknown datatype {field.datatype}")
        dtype = np.dtype((">" if message.is_bigendian else "<") + (as_type or _TYPES[field.datatype]))
        if field.offset + dtype.itemsize > message.point_step:
            raise MmpError(f"the cloud's field {name} ends outside its point_step of {message.point_step}")
        shape, strides = (message.height, message.width), (self._row_step, message.point_step)
        return np.ndarray(shape, dtype, self._data, field.offset, strides).reshape(-1)[:: self._stride]


def _finite(values: np.ndarray) -> FloatArray:
    with np.errstate(over="ignore", invalid="ignore"):
        floats = values.astype(np.float32)
    floats[~(np.abs(floats) < 1e12)] = 0
    return floats


def _colour(points: _Points) -> FloatArray | None:
    if packed := next((name for name in ("rgb", "rgba") if name in points.fields), None):
        bits = points.read(packed, "u4")  # 0xRRGGBB, whatever type the field claims
        return np.array([bits >> shift & 255 for shift in (16, 8, 0)], np.float32)
    if points.fields.keys() >= set("rgb"):
        return np.array([_finite(points.read(name)) for name in "rgb"])
    return None


def decode_image(message: Any) -> Image:
    """From an Image or a CompressedImage. A fault in the pixels shows only when they are asked for."""
    if hasattr(message, "format"):
        return Image(*decode_header(message.header), partial(_decompressed, message))
    if message.encoding not in _ENCODINGS:
        raise MmpError(f'the image\'s encoding is "{message.encoding}", not one of {", ".join(_ENCODINGS)}')
    return Image(*decode_header(message.header), partial(_converted, message))


def _converted(message: Any) -> Pixels:
    depth, conversion = _ENCODINGS[message.encoding]
    rows = message.height
    cols = message.width
    data = np.frombuffer(message.data, np.uint8)
    if not (rows and 0 < cols * depth <= message.step and len(data) >= rows * message.step):
        raise MmpError(f"the image has {len(data):,} bytes, which is not {cols} × {rows} {message.encoding}")
    pixels = np.ndarray((rows, cols, depth), np.uint8, data, 0, (message.step, depth, 1))
    try:
        return pixels if conversion is None else np.asarray(cv2.cvtColor(pixels, conversion), np.uint8)
    except cv2.error as error:
        raise MmpError(f"an image of {cols} × {rows} cannot be {message.encoding}") from error


def _decompressed(message: Any) -> Pixels:
    try:
        with Pillow.open(io.BytesIO(message.data), formats=("JPEG", "PNG")) as image:
            require_within("pixels in the camera's image", image.width * image.height, MAX_CAMERA_PIXELS)
            if image.mode not in ("RGB", "RGBA", "P"):
                raise MmpError("the image has no colour")
            image.draft("RGB", (480, 360))  # a JPEG decodes several times faster at a fraction of its size
            pixels = np.asarray(image.convert("RGB"))
    except MmpError:
        raise
    except Exception as error:  # each decoder fails in its own way
        raise MmpError(f'the image, of format "{message.format}", is not an intact JPEG or PNG') from error
    # image_transport hands the encoder its channels in the order that the format's last word names.
    return pixels[..., ::-1] if message.format.endswith("compressed rgb8") else pixels


def decode_camera(message: Any) -> Camera:
    """From CameraInfo, whose matrices have capital names in ROS 1."""
    d, k, r, p = (
        np.array(getattr(message, name if hasattr(message, name) else name.upper()), float) for name in "dkrp"
    )
    if not (k[0] > 0 and k[4] > 0 and message.width and message.height and np.isfinite([*d, *k, *p]).all()):
        raise MmpError("the camera is not calibrated")
    roi = message.roi
    left, top = (roi.x_offset, roi.y_offset) if roi.width and roi.height else (0, 0)
    width, height = roi.width or message.width, roi.height or message.height
    to_shares = np.array([[1, 0, 0.5 - left], [0, 1, 0.5 - top], [0, 0, 1]]) / [[width], [height], [1]]
    raw, rectified = k.reshape(3, 3), np.zeros((3, 4))
    # P's last column places the right camera of a pair, whose frame is the left one's.
    rectified[:] = p.reshape(3, 4) if p[0] else np.column_stack([raw, np.zeros(3)])
    rectified[:, :3] = rectified[:, :3] @ (r.reshape(3, 3) if r.any() else np.eye(3))
    return Camera(
        decode_header(message.header)[0],
        to_shares @ raw,
        to_shares @ rectified,
        np.concatenate([d, np.zeros(8)])[:8],
        fisheye=message.distortion_model in ("equidistant", "fisheye"),
    )


def decode_fix(message: Any) -> Fix:
    """From NavSatFix. Receivers with no fix say so in the status, or give NaN or zeros."""
    frame, stamp = decode_header(message.header)
    latitude, longitude = message.latitude, message.longitude
    on_earth = abs(latitude) <= 90 and abs(longitude) <= 360 and (latitude or longitude)
    if message.status.status == _NO_FIX or not on_earth:
        return Fix(frame, stamp, math.nan, math.nan)
    variance = max(0.0, message.position_covariance[0], message.position_covariance[4])
    return Fix(frame, stamp, latitude, longitude, math.sqrt(variance))
