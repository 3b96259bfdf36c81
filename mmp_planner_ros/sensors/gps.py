"""GPS fixes: the track that the good ones give, and where they show the Earth to lie in a robot's frame."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import FloatArray
from ..grids import Pose
from ..grids.earth import to_degrees, to_metres, utm_frame
from ..grids.links import REWIND
from ..grids.rigid import Rigid
from ..grids.transforms import Transform, Transforms

WORST_ERROR = 5.0  # metres of stated standard deviation, past which a fix is poor
FAIR_ERROR = 1.0  # past this it is poor too,
WORSENING = 3.0  # if it is also so many times that of the recording's best quarter
SPIKE = 1.0  # metres that a fix may lie from its neighbours, beyond their noise
LONGEST_OUTAGE = 2.5  # seconds
SMOOTHNESS, SMOOTHING = 0.03, 3.0  # metres of noise to smooth a track down to, over at most ± these seconds
PAIRS, PAIR_SPACING = 200, 0.5  # that an anchor is fitted to, and the metres between them
MEASURED = math.radians(2)  # the standard error under which a heading counts as known


class Fix(NamedTuple):
    """Degrees, NaN where the receiver has no fix. `error` is a standard deviation in metres, 0 if unknown."""

    frame: str  # the antenna's
    stamp: float
    latitude: float
    longitude: float
    error: float = 0.0

    @property
    def is_usable(self) -> bool:
        return not math.isnan(self.latitude) and self.error <= WORST_ERROR


def track(fixes: Sequence[Fix], frame: str) -> FloatArray:
    """Each fix's smoothed position in an Earth-fixed frame, as (n, 2); NaN for a poor fix."""
    points = np.full((len(fixes), 2), np.nan)
    kept = np.flatnonzero([fix.is_usable for fix in fixes])
    if len(kept) < 3:
        return points
    stamps, latitudes, longitudes, errors = np.array([fix[1:] for fix in fixes if fix.is_usable]).T
    found = to_metres(np.column_stack([latitudes, longitudes]), frame)
    good = errors <= max(FAIR_ERROR, WORSENING * np.percentile(errors, 25))
    period = max(float(np.median(np.diff(stamps))), 0.01)
    # White noise of σ gives second differences a median length of 2.9 σ.
    noise = float(np.median(np.hypot(*np.diff(found, 2, axis=0).T))) / 2.9
    for run in _runs(np.flatnonzero(good), stamps, found, math.inf):
        middle = np.median(_windows(found[run], max(round(2 / period), 2), "edge"), axis=-1)
        good[run] = np.hypot(*(found[run] - middle).T) < SPIKE + 4 * noise
    reach = min(round((noise / SMOOTHNESS) ** 2 / 2), round(SMOOTHING / period))
    for run in _runs(np.flatnonzero(good), stamps, found, SPIKE + 8 * noise):
        points[kept[run]] = _smoothed(stamps[run], found[run], reach)
    return points


def _runs(indices: np.ndarray, stamps: FloatArray, points: FloatArray, leap: float) -> list[np.ndarray]:
    """`indices` split at outages, and at steps that are `leap` metres longer than the fastest driving."""
    if len(indices) < 2:
        return []
    gaps = np.diff(stamps[indices])
    steps = np.hypot(*np.diff(points[indices], axis=0).T)
    speed = np.percentile(steps / np.maximum(gaps, 0.01), 90)
    breaks = (gaps < 0) | (gaps > LONGEST_OUTAGE) | (steps > leap + 2 * speed * gaps)
    return np.split(indices, np.flatnonzero(breaks) + 1)


def _windows(values: FloatArray, reach: int, ends: str) -> FloatArray:
    """[row, column, neighbour]"""
    padded = np.pad(values, ((reach, reach), (0, 0)), ends)  # type: ignore[call-overload]
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0)


def _smoothed(stamps: FloatArray, points: FloatArray, reach: int) -> FloatArray:
    """A parabola through each point's neighbours in time, which unlike a mean does not cut corners."""
    if reach < 2 or len(stamps) < 5:
        return points
    rows = np.column_stack([stamps - stamps[0], points - points[0], np.ones(len(stamps))])
    near = _windows(rows, reach, "constant")
    weights = near[:, 3] * np.hanning(2 * reach + 3)[1:-1]
    powers = (near[:, :1] - rows[:, :1, None]) ** np.arange(3)[:, None]
    normal = np.einsum("nik,nk,njk->nij", powers, weights, powers) + 1e-9 * np.eye(3)
    moments = np.einsum("nik,nk,njk->nij", powers, weights, near[:, 1:3])
    return np.asarray(np.linalg.solve(normal, moments)[:, 0] + points[0])


class Anchor:
    """Where an Earth-fixed frame lies in one of the robot's, from the fixes and TF's poses at their times.

    Until the robot has moved enough to show otherwise, its frame is taken to point east, as REP 105 asks.
    """

    def __init__(self, transforms: Transforms, earth: str) -> None:
        self._transforms, self.earth = transforms, earth
        self.pose: Pose | None = None  # of `earth`
        self.heading_is_measured = False
        self._frame = ""
        self._pairs: deque[tuple[complex, complex]] = deque(maxlen=PAIRS)  # on the Earth, and in our frame
        self._yaw = math.nan  # the best known before these pairs

    def add(self, fix: Fix, frame: str) -> None:
        """Take a usable fix, once the poses of its time have come."""
        if frame != self._frame:
            self._frame, self._yaw, self.pose = frame, math.nan, None
            self._pairs.clear()
        degrees = [(fix.latitude, fix.longitude), (fix.latitude, fix.longitude + 1e-3)]
        here, east = to_metres(degrees, self.earth) @ np.array([1, 1j])
        if "utm" in self._transforms.frames and self._is_surveyed(fix, here, east):
            return
        local = self._antenna(fix)
        if math.isnan(self._yaw):
            self._yaw = -cmath.phase(east - here)
        slack = max(FAIR_ERROR, 2 * fix.error)
        has_moved = not self._pairs or abs(local - self._pairs[-1][1]) > PAIR_SPACING
        if has_moved or self._misfit(here, local) > slack:
            self._pairs.append((here, local))
            self._fit(fix.error)
        while len(self._pairs) > 5 and min(self._misfit(*self._pairs[-n]) for n in range(1, 6)) > 3 * slack:
            for _ in range(len(self._pairs) // 2):  # the frame has moved, as with a new datum
                self._pairs.popleft()
            self._fit(fix.error)

    def transform(self, stamp: float) -> Transform:
        assert self.pose is not None
        x, y, yaw = self.pose
        pose = Rigid(x, y, qz=math.sin(yaw / 2), qw=math.cos(yaw / 2))
        return Transform(self._frame, self.earth, stamp, pose)

    def _antenna(self, fix: Fix) -> complex:
        transforms = self._transforms
        carrier = transforms.require_carrier()
        on_robot = transforms.share_a_tree(fix.frame, transforms.base)
        antenna = fix.frame if on_robot and transforms.anchor(fix.frame) != fix.frame else transforms.base
        stamp = fix.stamp if abs(fix.stamp - carrier.stamps[-1]) < 5 * REWIND else None  # or of GPS's clock
        return complex(*transforms.lookup(antenna, self._frame, stamp)[:2])

    def _is_surveyed(self, fix: Fix, here: complex, east: complex) -> bool:
        """Take the frame `utm` of navsat_transform, if it is of this zone and agrees with the fix."""
        degrees = to_degrees([(here.real, here.imag), (east.real, east.imag)], self.earth)
        in_utm = to_metres(degrees, utm_frame(fix.latitude, fix.longitude))
        local, ahead = self._transforms.locate(in_utm, "utm", self._frame) @ np.array([1, 1j])
        if agrees := abs(local - self._antenna(fix)) < 10 * WORST_ERROR:
            self._place(here, local, cmath.phase((ahead - local) / (east - here)))
            self.heading_is_measured = True
        return bool(agrees)

    def _fit(self, error: float) -> None:
        """A robust rigid fit. The heading leaves the earlier one only as far as the pairs are sure."""
        earth, local = np.array(self._pairs).T
        weights = np.ones(len(earth))
        for _ in range(4):
            centres = np.average(earth, weights=weights), np.average(local, weights=weights)
            a, b = earth - centres[0], local - centres[1]
            yaw = cmath.phase(np.sum(weights * b * a.conj()))
            misfits = np.abs(b - a * cmath.exp(1j * yaw))
            weights = 1 / (1 + (misfits / (2 * np.median(misfits) + 0.05)) ** 2)
        spread = math.sqrt(min(np.average(np.abs(each) ** 2, weights=weights) for each in (a, b)))
        best = self._yaw
        if len(earth) > 3 and spread > 1:
            # GPS errs alike for many metres, so the fixes of each 10 m count as one.
            noise = max(float(np.median(misfits)), error / len(earth), 0.01)
            yaw_error = noise / spread / math.sqrt(1 + spread / 10)
            turn = math.remainder(yaw - self._yaw, math.tau)
            self._yaw = yaw if abs(turn) > 3 * yaw_error else self._yaw
            best = yaw - math.remainder(yaw - self._yaw, math.tau) / (1 + (turn / yaw_error) ** 2)
            self.heading_is_measured |= yaw_error < MEASURED
        self._place(*centres, best)

    def _place(self, on_earth: complex, local: complex, yaw: float) -> None:
        origin = local - on_earth * cmath.exp(1j * yaw)
        self.pose = Pose(float(origin.real), float(origin.imag), yaw)

    def _misfit(self, on_earth: complex, local: complex) -> float:
        assert self.pose is not None
        return abs(complex(*self.pose.apply((on_earth.real, on_earth.imag))) - local)
