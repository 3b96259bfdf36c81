"""Where things go on the report's maps, which are SVG in metres."""

from __future__ import annotations

import base64
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...arrays import FloatArray
from ...demonstrations.polyline import simplified
from ...grids import Geometry
from ...grids.pixels import Pixels, encode_image

LARGEST = 1600  # pixels along an image's longer side


@dataclass(frozen=True, eq=False)
class View:
    """A rectangle of the world. It is drawn from an `anchor` nearby: browsers' float32 cannot hold UTM."""

    anchor: FloatArray
    left: float
    bottom: float
    width: float
    height: float

    @classmethod
    def round(cls, points: FloatArray) -> View:
        low = points.min(axis=0)
        return cls(low, *low.tolist(), *np.ptp(points, axis=0).tolist())

    def close_up(self, points: FloatArray, aspect: float) -> View:
        """A view of `points` with room round them, which shows as little as it can beyond this one."""
        size = np.ptp(points, axis=0)
        width, height = (size + max(0.2 * size.max(), 1.0)).tolist()
        size = np.array([max(width, height * aspect), max(height, width / aspect)])
        corner = (points.min(axis=0) + points.max(axis=0) - size) / 2
        near = np.array([self.left, self.bottom])
        far = near + np.array([self.width, self.height]) - size
        inside = np.where(far < near, (near + far) / 2, corner.clip(near, far))
        rim = 0.02 * size[0]
        left, bottom = inside.clip(points.max(axis=0) + rim - size, points.min(axis=0) - rim).tolist()
        return replace(self, left=left, bottom=bottom, width=float(size[0]), height=float(size[1]))

    @property
    def aspect(self) -> float:
        return round(self.width / self.height, 4)

    @property
    def box(self) -> str:
        x, y = self.drawn(np.array([self.left, self.bottom + self.height]))
        return f"{x} {y} {self.width:.3f} {self.height:.3f}"

    @property
    def ruler(self) -> float:
        """A round number of metres for a scale bar."""
        return _round_number(self.width / 4)

    def ticks(self) -> Iterator[tuple[str, str, float, float]]:
        """The axis, the side that it is measured from, the share of the way along, and the coordinate."""
        step = _round_number(max(self.width, self.height) / 4)
        for axis, side, size in (("x", "left", self.width), ("y", "bottom", self.height)):
            start = getattr(self, side)
            for count in range(math.ceil(start / step), math.floor((start + size) / step) + 1):
                yield axis, side, (count * step - start) / size, count * step

    def drawn(self, points: FloatArray) -> FloatArray:
        """Points of the world in SVG's coordinates, where y runs down."""
        return np.round((points - self.anchor) * (1, -1), 3)

    def polyline(self, points: FloatArray) -> str:
        corners = simplified(self.drawn(points), 0.02)
        return " ".join(f"{x:.2f},{y:.2f}" for x, y in corners.tolist())

    def arrows(self, points: FloatArray, headings: FloatArray, length: float) -> str:
        """The path data of an arrow through each point."""
        ahead, aside = headings * length / 2, headings[:, ::-1] * (-1, 1) * length / 4
        corners = [
            points - ahead,
            points + ahead,
            points + ahead / 4 + aside,
            points + ahead,
            points + ahead / 4 - aside,
        ]
        arrows = self.drawn(np.stack(corners, axis=1)).reshape(-1, 10).tolist()
        return "".join("M{} {}L{} {}M{} {}L{} {} {} {}".format(*arrow) for arrow in arrows)

    def image(self, pixels: Pixels, geometry: Geometry) -> dict[str, str]:
        """The attributes of an <image> that covers `geometry`."""
        if (shrink := LARGEST / max(pixels.shape)) < 1:
            size = [math.ceil(side * shrink) for side in pixels.shape[1::-1]]
            pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
        height, width = (side * geometry.resolution for side in geometry.shape)
        x, y = self.drawn(geometry.corners[-1])
        return {
            "transform": f"translate({x} {y}) rotate({-math.degrees(geometry.origin.yaw):.5f})",
            "width": f"{width:.3f}",
            "height": f"{height:.3f}",
            "href": f"data:image/png;base64,{base64.b64encode(encode_image(pixels)).decode()}",
        }


def _round_number(about: float) -> float:
    power = 10.0 ** math.floor(math.log10(about))
    return next(power * digit for digit in (5, 2, 1) if power * digit <= about * 1.001)
