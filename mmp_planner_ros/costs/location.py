"""Location terms: what was taught at one site that no feature shows, such as "not this aisle"."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ..arrays import FloatArray
from ..grids import Grid, Pose
from ..grids.field import Field, interpolated
from ..grids.json_fields import numbers
from ..grids.region import Region
from ..grids.resample import placed
from ..grids.site import Site
from .costmap import MAX_DRIFT, Costmap, bounded
from .factor import MAX_LOG
from .speed import NO_TRACK, track_from_json, track_to_json

POOR = 50.0  # how many times more a poor region costs
SHOWN_LOG = 2  # 8-bit views tell factors apart from exp(−2) to exp(2)


@dataclass(frozen=True, eq=False)
class Outline:
    """A taught route's corners, in the site's frame. Later steps consult these for what was driven before."""

    name: str
    corners: FloatArray
    deliberate: bool  # the teacher chose both of its ends
    wanders: bool  # it left the plan for no apparent reason, where no earlier route did


@dataclass(frozen=True, eq=False)
class Location:
    """`field` holds a scalar R and a vector V. Cost is multiplied by exp(R ± |V|) along V and against it.

    All is in the frame of `site`, which lay at `pose` in the last map that it was found in.
    """

    site: Site
    field: Field
    name: str = ""
    pose: Pose = Pose()  # noqa: RUF009 (immutable)
    routes: tuple[Outline, ...] = ()  # the oldest first
    poor_regions: tuple[Region, ...] = ()
    speeds: FloatArray = dataclasses.field(default_factory=lambda: NO_TRACK)  # rows of x, y and driven m/s
    has_own_speeds: bool = False  # some of them are not explained by features

    @property
    def has_lessons(self) -> bool:
        return bool(self.field.tiles or self.poor_regions or self.has_own_speeds)

    @property
    def learned(self) -> Location:
        """Without the poor regions. Plans must be free to cross those in learning, or their loss is moot."""
        return replace(self, poor_regions=())

    def found_in(self, grid: Grid) -> Location | None:
        """This with its `pose` in `grid`, if that shows the site."""
        pose = self.site.locate(grid, self.pose).pose
        if pose is None:
            return None
        return self if pose == self.pose else replace(self, pose=pose)

    def applied_to(self, costmap: Costmap) -> Costmap:
        """A new costmap with these terms. It shares no array with the old one that they change."""
        if not (self.field.tiles or self.poor_regions):
            return costmap
        cost, drift = costmap.cost.copy(), costmap.drift
        geometry = placed(costmap.geometry, self.pose.inverse())
        if found := self.field.under(geometry):
            source, values = found
            window = geometry.window(source.corners, source.resolution)
            factor, directional = _as_factor_and_drift(values)
            cost[window] *= 1 + interpolated(factor - 1, source, geometry.crop(window))
            if directional.any():
                turned = np.asarray(cv2.transform(directional, geometry.origin.rotation.T), np.float32)
                drift = np.zeros((*cost.shape, 2), np.float32) if drift is None else drift.copy()
                np.add(drift[window], interpolated(turned, source, geometry.crop(window)), out=drift[window])
                if costmap.drift is not None:
                    bounded(drift[window])
        for region in self.poor_regions:
            cost[region.mask(geometry)] *= POOR
        low, high = self._range
        low, high = min(costmap.cheap, low * costmap.neutral), max(costmap.dear, high * costmap.neutral)
        return replace(costmap, cost=cost, drift=drift, cheap=low, dear=high)

    @cached_property
    def _range(self) -> tuple[float, float]:
        """The least and the greatest factor, which 8-bit views must have room for."""
        extremes = [of(tile[..., 0]) for tile in self.field.tiles.values() for of in (np.min, np.max)]
        logs = np.clip([0, *extremes], -SHOWN_LOG, SHOWN_LOG)
        return math.exp(logs.min()), math.exp(SHOWN_LOG if self.poor_regions else logs.max())

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "pose": self.pose,
            "poor_regions": [vars(region) for region in self.poor_regions],
            "routes": [vars(route) for route in self.routes],
            "speeds": track_to_json(self.speeds),
            "has_own_speeds": self.has_own_speeds,
            "field": self.field.to_json(),
            "site": self.site.to_json(),
        }

    @classmethod
    def from_json(cls, entry: Any) -> Location:
        def corners(shape: Any) -> FloatArray:
            if not len(points := numbers(shape, "corners", -1, 2, largest=1e9)):
                raise ValueError('"corners" is empty')
            return points

        return cls(
            Site.from_json(entry["site"]),
            Field.from_json(entry["field"], channels=3),
            str(entry["name"]),
            Pose(*numbers(entry, "pose", 3, largest=1e8).tolist()),
            tuple(
                Outline(str(route["name"]), corners(route), bool(route["deliberate"]), bool(route["wanders"]))
                for route in entry["routes"]
            ),
            tuple(Region(corners(region)) for region in entry["poor_regions"]),
            track_from_json(entry["speeds"]) if "speeds" in entry else NO_TRACK,
            bool(entry.get("has_own_speeds")),
        )


def _as_factor_and_drift(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """exp(R ± |V|) is exp(R) · cosh|V| · (1 ± tanh|V|), which is the form that the search takes."""
    norm = np.maximum(np.sqrt(values[..., 1] ** 2 + values[..., 2] ** 2), np.float32(1e-9))
    strength = np.minimum(norm, np.float32(math.atanh(MAX_DRIFT)))
    factor = np.exp(np.clip(values[..., 0], -MAX_LOG, MAX_LOG)) * np.cosh(strength)
    return factor, values[..., 1:] * (np.tanh(strength) / norm)[..., None]
