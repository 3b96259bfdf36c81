"""Bridging the cells between a lidar's rings."""

from __future__ import annotations

import cv2
import numpy as np

from ..arrays import BoolArray, FloatArray

RELAXATIONS = 3  # on each level of the pyramid


def interpolated(layer: FloatArray) -> FloatArray:
    """The layer with a smooth surface stretched over its NaN cells, from coarse to fine."""
    missing = np.isnan(layer)
    if missing.all() or not missing.any():
        return layer
    known = (~missing).view(np.uint8)
    values = np.where(missing, np.float32(0), layer)
    half = (layer.shape[1] + 1) // 2, (layer.shape[0] + 1) // 2
    total, share = (cv2.resize(a, half, interpolation=cv2.INTER_AREA) for a in (values, known.astype("f")))
    with np.errstate(invalid="ignore"):
        coarse = np.asarray(total / share, np.float32)
    surface = cv2.resize(interpolated(coarse), layer.shape[::-1], interpolation=cv2.INTER_LINEAR)
    for _ in range(RELAXATIONS):
        surface = cv2.blur(cv2.copyTo(values, known, surface), (3, 3))
    return np.asarray(cv2.copyTo(values, known, surface))


def despeckled(layer: FloatArray) -> FloatArray:
    """The median of each known cell and its neighbours, which drops a lone outlier and keeps a kerb."""
    return np.where(np.isnan(layer), layer, cv2.medianBlur(interpolated(layer), 3)).astype(np.float32)


def smoothed(layer: FloatArray, cells: float) -> FloatArray:
    """A Gaussian mean in each known cell."""
    mean = cv2.GaussianBlur(interpolated(layer), (0, 0), cells)
    return np.where(np.isnan(layer), layer, mean).astype(np.float32)


def bridged(layer: FloatArray, cells: float) -> FloatArray:
    """The layer with gaps up to `cells` wide interpolated. It does not grow outward."""
    known = ~np.isnan(layer)
    return np.where(_closed(known, cells / 2), interpolated(layer), np.float32(np.nan))


def _closed(known: BoolArray, radius: float) -> BoolArray:
    """The cells that no empty disc of `radius` cells covers."""
    margin = int(radius) + 2
    empty = np.pad((~known).view(np.uint8), margin, constant_values=1)
    centres = cv2.distanceTransform(empty, cv2.DIST_L2, 5) > radius
    covered = cv2.distanceTransform((~centres).view(np.uint8), cv2.DIST_L2, 5) <= radius
    return np.asarray(known | ~covered[margin:-margin, margin:-margin])
