"""A route that arrives whole, as a nav_msgs/Path does."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray
from ..errors import MissingTransformError
from ..grids.transforms import Transforms


@dataclass(frozen=True, eq=False)
class StampedPath:
    """(n, 3) points in metres. An empty frame means the grid's; a stamp of 0 means none was given."""

    points: FloatArray
    frame: str = ""
    stamp: float = 0.0
    stamps: FloatArray | None = None  # of each point

    def in_frame(self, frame: str, transforms: Transforms) -> FloatArray:
        """(n, 2) points, each moved as at its own time; as at the path's, or now, if history is too short."""
        if self.frame in ("", frame):
            return self.points[:, :2]
        if self.stamps is not None and self.stamps.all():
            try:
                places = (transforms.lookup(self.frame, frame, stamp) for stamp in self.stamps.tolist())
                return np.array(
                    [place.apply(*point)[:2] for place, point in zip(places, self.points.tolist())]
                )
            except MissingTransformError:
                pass
        try:
            return transforms.locate(self.points, self.frame, frame, self.stamp or None)
        except MissingTransformError:
            return transforms.locate(self.points, self.frame, frame)
