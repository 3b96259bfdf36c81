"""Measures of a route given as (n, 2) points."""

import numpy as np

from ..arrays import FloatArray


def distances_along(points: FloatArray) -> FloatArray:
    """How far along the route each of its points lies."""
    return np.concatenate([[0.0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])


def length(points: FloatArray) -> float:
    return float(distances_along(points)[-1])


def points_at(points: FloatArray, fractions: FloatArray) -> FloatArray:
    """The points that lie these shares (0..1) of the way along the route."""
    along = distances_along(points)
    return np.column_stack([np.interp(fractions * along[-1], along, axis) for axis in points.T])


def resample(points: FloatArray, spacing: float) -> FloatArray:
    """Evenly spaced points, at most `spacing` apart, with both ends."""
    return points_at(points, np.linspace(0, 1, int(np.ceil(length(points) / spacing - 1e-9)) + 1))


def separation(first: FloatArray, second: FloatArray, spacing: float = 0.1) -> float:
    """Modified Hausdorff distance in metres: the larger of each route's mean distance to the other."""
    from scipy.spatial import KDTree  # slow to import, and planning alone does not need it

    a, b = resample(first, spacing), resample(second, spacing)
    return float(max(KDTree(a).query(b)[0].mean(), KDTree(b).query(a)[0].mean()))


def distance_to_segments(points: FloatArray, starts: FloatArray, ends: FloatArray) -> FloatArray:
    """From each point to the segment in the same row."""
    segments, offsets = ends - starts, points - starts
    along = (segments * offsets).sum(axis=1) / np.maximum((segments**2).sum(axis=1), 1e-18)
    return np.asarray(np.linalg.norm(offsets - along.clip(0, 1)[:, None] * segments, axis=1))


def simplified(points: FloatArray, tolerance: float) -> FloatArray:
    """The corners that keep a route within `tolerance` of itself."""
    import cv2  # here, since commands that only read routes start faster without it

    local = (points - points[0]).astype(np.float32)  # float32 is too coarse for UTM coordinates
    return cv2.approxPolyDP(local, tolerance, closed=False)[:, 0] + points[0]
