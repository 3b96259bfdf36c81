"""The colour of points that a calibrated camera sees."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import BoolArray, FloatArray
from ..grids.pixels import Pixels

WIDEST = np.radians(80)  # from the optical axis


@dataclass(frozen=True, eq=False)
class Image:
    """Few images are used, so `pixels` decodes on demand: RGB, top row first, at any scale."""

    frame: str
    stamp: float
    pixels: Callable[[], Pixels]
    rectified: bool = False


@dataclass(frozen=True, eq=False)
class Camera:
    """A calibration. The matrices give positions as shares of the image's width and height."""

    frame: str  # optical: z forward, x right, y down
    raw: FloatArray  # 3×3, after distortion
    rectified: FloatArray  # 3×4
    distortion: FloatArray  # OpenCV's k1, k2, p1, p2, k3 to k6; or for a fisheye, k1 to k4
    fisheye: bool = False

    def colours(self, image: Image, xyz: FloatArray) -> tuple[BoolArray, FloatArray]:
        """Which of the (3, n) points of the camera's frame are in the image, and their colours."""
        with np.errstate(all="ignore"):
            if image.rectified:
                u, v, depth = self.rectified[:, :3] @ xyz + self.rectified[:, 3:]
                u, v, seen = u / depth, v / depth, depth > 0
            else:
                x, y = xyz[:2] / xyz[2]
                u, v = self.raw[:2, :2] @ self._distorted(x, y) + self.raw[:2, 2:]
                seen = (xyz[2] > 0) & (np.hypot(x, y) < self._widest())
        seen &= (u >= 0) & (u < 1) & (v >= 0) & (v < 1)
        pixels = image.pixels()
        rows, cols = (v[seen] * pixels.shape[0]).astype(np.intp), (u[seen] * pixels.shape[1]).astype(np.intp)
        return seen, pixels[rows, cols].T.astype(np.float32)

    def _distorted(self, x: FloatArray, y: FloatArray) -> FloatArray:
        """cv2.projectPoints would also compute a Jacobian, at many times the cost."""
        r2, k = x * x + y * y, self.distortion
        if self.fisheye:
            angle = np.arctan(radius := np.sqrt(r2) + 1e-12)
            return np.array([x, y]) * (angle * np.polyval([*k[3::-1], 1], angle**2) / radius)
        radial = np.polyval([k[4], k[1], k[0], 1], r2) / np.polyval([k[7], k[6], k[5], 1], r2)
        tangential = 2 * (k[2] * y + k[3] * x)
        return np.array([x * (radial + tangential) + k[3] * r2, y * (radial + tangential) + k[2] * r2])

    def _widest(self) -> float:
        """The tangent past which the polynomial folds points from outside the view back into the image."""
        tangents = np.tan(np.linspace(0, WIDEST, 100))
        folds = np.flatnonzero(np.diff(self._distorted(tangents, np.zeros(100))[0]) <= 0)
        return float(tangents[folds[0] if len(folds) else -1])
