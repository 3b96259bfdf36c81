"""How fast the teacher drives: a curve for each feature, and what was driven at each place in a site."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from ..arrays import FloatArray
from ..features.features import Features
from ..features.inflation import UNKNOWN
from ..grids import Geometry
from ..grids.json_fields import number, numbers, pack, unpack
from ..limits import MAX_PATH_POINTS, MAX_VALUES

if TYPE_CHECKING:
    from .location import Location

SLOWEST, FASTEST = 0.1, 50.0  # m/s
UNSEEN = 1.0  # metres across; a smaller gap in the data calls for no caution
VOTERS, VOTE_REACH = 9, 0.8  # a place's speed is the median of so many samples, within so many metres
DIFFERENT = 1.3  # a place counts if it was driven this many times slower or faster than its features say
LEAST_REACH, REACH = 0.6, 4.0  # bounds in metres on a slow place, which extends to the nearest faster one
BRAKING = 1.2  # metres: so near to a much slower place, the teacher was only braking or speeding up
NO_TRACK = np.empty((0, 3))


@dataclass(frozen=True, eq=False)
class Curve:
    """What a feature adds to the speed at each knot. The knots span the values that were driven on."""

    knots: FloatArray
    gains: FloatArray
    usual: float  # stands in for a missing value
    leeway: float  # terrain this far beyond the knots is familiar, and twice as far it is not

    def over(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The gain, and how unfamiliar each value is from 0 to 1; by tables, which are quick on a map."""
        low, high = self.knots[0] - 2 * self.leeway, self.knots[-1] + 2 * self.leeway
        scaled = np.clip((values - np.float32(low)) * np.float32(255 / (high - low)), 0, 255)
        cv2.patchNaNs(scaled, (self.usual - low) * 255 / (high - low))
        levels, at = cv2.convertScaleAbs(scaled), np.linspace(low, high, 256)
        beyond = np.clip(np.maximum(self.knots[0] - at, at - self.knots[-1]) / self.leeway - 1, 0, 1)
        gain, doubt = (table.astype(np.float32) for table in (np.interp(at, self.knots, self.gains), beyond))
        return np.asarray(cv2.LUT(levels, gain)), np.asarray(cv2.LUT(levels, doubt))


@dataclass(frozen=True, eq=False)
class Speed:
    """`base` plus the curves' gains, in m/s. `samples[n]` is a driven speed and then each curve's feature."""

    base: float
    curves: dict[str, Curve]
    cautious: float  # on unfamiliar terrain
    top: float
    samples: FloatArray

    def of_values(self, planes: Iterable[tuple[str, FloatArray]], shape: tuple[int, ...]) -> FloatArray:
        speed = np.full(shape, self.base, np.float32)
        doubt = np.zeros(shape, np.float32)
        for name, plane in planes:
            if name in self.curves:
                gain, unfamiliar = self.curves[name].over(plane)
                speed += gain
                np.maximum(doubt, unfamiliar, out=doubt)
        np.clip(speed, max(SLOWEST, self.cautious / 2), self.top, out=speed)
        return np.asarray(speed - doubt * np.maximum(speed - np.float32(self.cautious), 0))

    def of_terrain(self, features: Features) -> FloatArray:
        """In each cell, from its features alone."""
        speed = self.of_values(zip(features.names, features.planes), features.geometry.shape)
        unseen = features.missing | (False if features.nav2_cost is None else features.nav2_cost == UNKNOWN)
        if unseen.any():
            square = np.ones((int(UNSEEN / features.geometry.resolution) | 1,) * 2, np.uint8)
            wide = cv2.morphologyEx(unseen.view(np.uint8), cv2.MORPH_OPEN, square)
            np.minimum(speed, self.cautious, out=speed, where=wide > 0)
        return speed

    def at_places(self, speed: FloatArray, geometry: Geometry, locations: Iterable[Location]) -> FloatArray:
        """The terrain's `speed`, changed where the teacher drove markedly slower or faster than that."""
        tracks = [np.c_[each.pose.apply(each.speeds[:, :2]), each.speeds[:, 2]] for each in locations]
        track = np.vstack([NO_TRACK, *tracks])
        points, driven = np.hsplit(track[geometry.contains(track[:, :2])], [2])
        ratio, driven = voted(points, driven[:, 0], speed[geometry.index(points)])
        slower, faster = ratio < 1 / DIFFERENT, ratio > DIFFERENT
        if not (slower | faster).any():
            return speed
        radius, ramp = np.full(len(points), LEAST_REACH), np.zeros(len(points), bool)
        for band in np.unique(bands := np.floor(np.log2(driven) * 4)):  # a quarter of an octave of speed each
            quicker, alike = ~slower | (bands > band + 2), slower & (bands == band)
            radius[alike] = _tree(points[quicker]).query(points[alike])[0].clip(LEAST_REACH, REACH)
            ramp[alike] = _tree(points[slower & (bands < band - 1)]).query(points[alike])[0] < BRAKING
        slower &= ~ramp
        window, speed = geometry.window(points[slower | faster], REACH), speed.copy()
        near, discs = geometry.crop(window), np.c_[points, radius]
        speed[window] *= 1 + _drawn(discs[faster], ratio[faster] - 1, near)
        limit = self.top - _drawn(discs[slower], self.top - driven[slower], near)
        np.minimum(speed[window], np.maximum(limit, SLOWEST), out=speed[window])
        return speed

    def to_json(self) -> dict[str, Any]:
        curves = {name: vars(curve) for name, curve in self.curves.items()}
        return {**vars(self), "curves": curves, "samples": pack(self.samples.T, "<f4")}

    @classmethod
    def from_json(cls, entry: Any) -> Speed:
        curves = {}
        for name, curve in entry["curves"].items():
            if not len(knots := numbers(curve, "knots", -1)) or (np.diff(knots) <= 0).any():
                raise ValueError('"knots" must rise')
            gains = numbers(curve, "gains", len(knots), largest=1e6)
            leeway = number(curve, "leeway", 0, 1e18)
            curves[name] = Curve(knots, gains, number(curve, "usual", knots[0], knots[-1]), max(leeway, 1e-9))
        samples = unpack(entry["samples"], "<f4", MAX_VALUES // 100).reshape(len(curves) + 1, -1).T
        cautious, top = (number(entry, key, SLOWEST, FASTEST) for key in ("cautious", "top"))
        return cls(number(entry, "base", -1e6, 1e6), curves, cautious, top, samples)


def voted(points: FloatArray, driven: FloatArray, expected: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The median near each point of `driven / expected`, and of `driven`. It outvotes one pass in three."""
    if not len(points):
        return driven, driven
    _, near = _tree(points).query(points, VOTERS, distance_upper_bound=VOTE_REACH)
    # A missing neighbour has the index past the end, where infinity sorts it last.
    votes = np.sort(np.pad([driven / expected, driven], ((0, 0), (0, 1)), constant_values=np.inf)[:, near])
    ratio, speed = votes[:, np.arange(len(points)), ((near < len(points)).sum(axis=1) - 1) // 2]
    return ratio, speed


def _tree(points: FloatArray) -> Any:
    from scipy.spatial import cKDTree  # slow to import, and `mmp plan` seldom needs it

    return cKDTree(points)


def _drawn(discs: FloatArray, values: FloatArray, onto: Geometry) -> FloatArray:
    """In each cell, the greatest value of the discs (x, y, radius) that cover it, or 0."""
    raster, order = np.zeros(onto.shape, np.float32), np.argsort(values)
    rows, cols = onto.index(discs[order, :2])
    radii = np.ceil(discs[order, 2] / onto.resolution).astype(int)
    for row, col, radius, value in zip(*(each.tolist() for each in (rows, cols, radii, values[order]))):
        cv2.circle(raster, (col, row), radius, (max(value, 0),), cv2.FILLED)
    return raster


def track_to_json(track: FloatArray) -> str:
    """Rows of x, y and speed, as steps in hundredths, which compress well."""
    return pack(np.diff(np.round(track * 100), axis=0, prepend=0).T, "<i8")


def track_from_json(text: str) -> FloatArray:
    track = unpack(text, "<i8", 3 * MAX_PATH_POINTS).reshape(3, -1).T.cumsum(axis=0) / 100
    if (track[:, 2] <= 0).any():
        raise ValueError("a driven speed is not positive")
    return np.asarray(track)
