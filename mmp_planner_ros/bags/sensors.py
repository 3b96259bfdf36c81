"""A bag's point clouds and GPS fixes, on their way to the intake as grids and poses."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..arrays import FloatArray
from ..codecs.inputs import CLOUD, FIX, GRID, IMAGE, ODOMETRY, STATIC_TF, TF, Input
from ..demonstrations.intake import Intake
from ..errors import MmpError
from ..files.geotiff import Aerial, Windows
from ..grids import Grid
from ..grids.rigid import Rigid
from ..grids.transforms import Transform, Transforms
from ..sensors.gps import WORST_ERROR, Anchor, Fix, track
from ..sensors.mapper import CloudMapper
from .bag import Bag
from .topics import BagOptions

ANTENNA = "the GPS antenna"  # a frame that no TF has


class Clouds:
    def __init__(self, bag: Bag, roles: Mapping[str, Input], options: BagOptions) -> None:
        self.mapper = CloudMapper(options.cloud_settings, Transforms(options.base_frame))
        self._clouds, self._images = ([t for t in roles if roles[t] is role] for role in (CLOUD, IMAGE))
        self._messages = sum(bag.topics[topic].messages for topic in self._clouds)

    def summary(self) -> Iterator[str]:
        yield f"{', '.join(self._clouds)}: {self.mapper.used:,} of {self._messages:,} clouds were used"
        if self._images:
            yield f"{', '.join(self._images)}: {self.mapper.images_used:,} images were used"

    def warnings(self) -> list[str]:
        mapper = self.mapper
        faults = [f'the sensor in "{frame}": {fault}' for frame, fault in mapper.faults.items()]
        if self._images and mapper.used and not (mapper.images_used or faults):
            faults.append(
                f"no image on {self._images[0]} is stamped shortly before a cloud, so there is no colour"
            )
        return faults


class Fixes:
    """The fixes are read ahead and smoothed, and stand in for the robot's own poses.

    Those poses only serve to lay the bag's other frames, with their grids and Nav2's plans, on the image.
    """

    def __init__(self, bag: Bag, roles: Mapping[str, Input], aerial: Aerial, options: BagOptions) -> None:
        self.topic = next((topic for topic, role in roles.items() if role is FIX), "")
        self._aerial, self._fixes = aerial, list[Fix]()
        for record in bag.records([self.topic]):
            with suppress(MmpError):  # it is reported when it is played
                self._fixes.append(FIX.decode(bag.message(record)))
        self._points = track(self._fixes, aerial.frame)
        self._good = self._points[~np.isnan(self._points[:, 0])]
        self._windows = Windows(aerial)
        self._ahead = iter(self._points.tolist())
        self._robot = Intake(base_frame=options.base_frame)
        self._anchor = Anchor(self._robot.transforms, aerial.frame)

    def image(self, routes: list[FloatArray]) -> Grid | None:
        """The part of the image that given routes need. A drive gets its parts as it goes."""
        if not routes:
            return None
        self._ahead = iter(())
        return self._aerial.around(np.concatenate(routes))

    def take(self, role: Input, topic: str, decoded: Any) -> list[tuple[Input, Any]]:
        """What the intake gets for a fix, a transform or a pose."""
        transforms = self._robot.transforms
        if role is not FIX:
            role.feed(self._robot, topic, decoded)
            return [(role, decoded)] if role in (TF, STATIC_TF) else []
        x, y = next(self._ahead, (math.nan, math.nan))
        if math.isnan(x):
            return []
        made: list[tuple[Input, Any]] = []
        if grid := self._windows.moved_to(np.array([x, y])):
            made.append((GRID, (grid, decoded.stamp)))
        if transforms.world and self._aerial.frame not in transforms.links:
            with suppress(MmpError):
                self._anchor.add(decoded, transforms.world)
                made.append((STATIC_TF, [self._anchor.transform(decoded.stamp)]))
        return [*made, (ODOMETRY, Transform(self._aerial.frame, ANTENNA, decoded.stamp, Rigid(x, y)))]

    def summary(self) -> Iterator[str]:
        yield f"the image spans {self._aerial.place}"
        if self.topic:
            yield f"{self.topic}: {len(self._good):,} of {len(self._fixes):,} fixes are good"

    def warnings(self) -> list[str]:
        poor = len(self._fixes) - len(self._good)
        left_out = f"{poor:,} of {len(self._fixes):,} fixes on {self.topic} are poor, and were left out"
        return [left_out] if poor and len(self._good) else []

    def problem(self) -> str | None:
        if not self.topic:
            return f"there is no NavSatFix to place the drive on {self._aerial.name}"
        if not len(self._good):
            return (
                f"the {len(self._fixes):,} fixes on {self.topic} are all poor: the receiver has no fix, "
                f"or states an error over {WORST_ERROR:g} m"
            )
        if self._aerial.reaches(self._good):
            return None
        fix = next(fix for fix in self._fixes if fix.is_usable)
        return (
            f"the drive is at latitude {fix.latitude:.5f}, longitude {fix.longitude:.5f}, "
            f"and {self._aerial.name} spans {self._aerial.place}"
        )
