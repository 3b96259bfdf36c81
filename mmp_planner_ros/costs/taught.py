"""A trace of the routes that a model learned from, so that evaluation can tell them from new ones."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..arrays import FloatArray
from ..demonstrations.polyline import points_at, resample

PROBES = 8  # points kept of each route
IN_A_ROW = 3  # so many neighbouring probes on a route are no coincidence
TOLERANCE = 0.012  # metres: a route survives rounding to centimetres


@dataclass(frozen=True, eq=False)
class Taught:
    """`probes[route, PROBES, (x, y)]` in metres."""

    probes: FloatArray = field(default_factory=lambda: np.zeros((0, PROBES, 2)))

    def including(self, *routes: FloatArray) -> Taught:
        fractions = (np.arange(PROBES) + 0.5) / PROBES
        return Taught(
            np.concatenate([self.probes, [points_at(route, fractions).round(3) for route in routes]])
        )

    def overlaps(self, route: FloatArray) -> bool:
        from scipy.spatial import KDTree  # slow to import, and planning alone does not need it

        distance, _ = KDTree(resample(route, TOLERANCE)).query(self.probes, distance_upper_bound=TOLERANCE)
        runs = np.lib.stride_tricks.sliding_window_view(distance < TOLERANCE, IN_A_ROW, axis=1)
        return bool(runs.all(axis=2).any())
