"""What a temporary obstacle explains of a trip, and so must leave no lesson."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from ..arrays import BoolArray, FloatArray
from ..demonstrations.polyline import distance_to_segments
from ..features.filters import distance_to
from ..features.inflation import LETHAL
from ..planning.navigate import MAX_NAV2_FACTOR
from .settings import BERTH, BLOCKING, CLEARER, CROWDING, SLOWING, SWERVE_REACHES

if TYPE_CHECKING:
    from .example import Example
    from .location.detours import Side


def in_the_way(obstacles: FloatArray, taken: Side, shunned: Side, round_a_wall: bool, radius: float) -> bool:
    """Whether obstacles explain why a robot of that `radius` took one side of a detour."""
    to_taken, to_shunned = (KDTree(side.points).query(obstacles)[0] for side in (taken, shunned))
    nearest = to_shunned[to_shunned + CLEARER < to_taken].min(initial=np.inf) - radius
    widest = taken.points[taken.gaps >= 0.8 * taken.gaps.max()]
    is_swerve = KDTree(widest).query(obstacles)[0].min() < BERTH
    return bool(nearest < BLOCKING if round_a_wall else nearest < CROWDING and is_swerve)


def undisturbed(points: FloatArray, obstacles: FloatArray) -> BoolArray:
    """Where the operator's speed owes nothing to an obstacle."""
    return np.asarray(KDTree(obstacles).query(points)[0] > SLOWING)


def swerves(example: Example, obstacles: FloatArray) -> BoolArray:
    """Which of the teacher's cells are on a bend whose chord an obstacle blocks, and no wall."""
    geometry, nav2_cost = example.geometry, example.features.nav2_cost
    route, along = geometry.centres(example.teacher.cells), np.cumsum(example.teacher.lengths)
    along = along * geometry.resolution
    gaps, nearest = KDTree(route).query(obstacles)
    swerving = np.zeros(len(route), bool)
    for reach in SWERVE_REACHES:
        first, last = (np.searchsorted(along[:-1], along[nearest] + sign * reach) for sign in (-1, 1))
        to_chord = distance_to_segments(obstacles, route[first], route[last])
        blocks = (gaps < BERTH) & (
            to_chord < np.minimum(example.features.robot_radius + BLOCKING, gaps - CLEARER)
        )
        for start, end in set(zip(first[blocks].tolist(), last[blocks].tolist())):
            straight = geometry.index(np.linspace(route[start], route[end], 2 * (end - start)))
            if nav2_cost is None or not (nav2_cost[straight] == LETHAL).any():
                swerving[start : end + 1] = True
    return swerving


def obstructed(safety: FloatArray, example: Example, obstacles: FloatArray) -> FloatArray:
    """Nav2's factor with the obstacles in it, and with plans held to the teacher's line through each swerve.

    How wide the operator swerved, and on which side, then says nothing for or against any terrain.
    """
    geometry = example.geometry
    shown, swerved = np.zeros((2, *geometry.shape), bool)
    shown[geometry.index(obstacles[geometry.contains(obstacles)])] = True
    swerved.ravel()[example.teacher.cells[example.swerving]] = True
    aside = example.distance > 1.5 * geometry.resolution
    if swerved.any():
        beside = aside & (distance_to(swerved, geometry.resolution) < BERTH)
        safety = np.where(beside, MAX_NAV2_FACTOR * safety, safety)
    if shown.any():
        blocked = distance_to(shown, geometry.resolution) < example.features.robot_radius + BLOCKING
        safety = np.where(aside & blocked, np.inf, safety)
    return safety.astype(np.float32)
