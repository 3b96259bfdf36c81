"""What a temporary obstacle explains of a trip, and so must leave no lesson."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from ..arrays import BoolArray, FloatArray
from ..features.filters import distance_to
from ..features.inflation import LETHAL

if TYPE_CHECKING:
    from .example import Example
    from .location.detours import Side

# All are metres.
BLOCKS, CROWDS = 0.5, 0.8  # an obstacle so near to a route makes an operator take another aisle, or swerve
BERTH = 3.0  # the widest that a swerve passes its obstacle
SWERVES = 2.0, 4.0, 6.0  # half the lengths at which swerves are sought
SLOWS = 2.0  # an obstacle so near makes an operator slow down
CLEARER = 0.2  # by which a swerve must be farther from the obstacle than the route that it replaces

WORST = 5.0  # the largest factor that Nav2's cost puts on a cell that is open


def in_the_way(obstacles: FloatArray, taken: Side, shunned: Side, round_a_wall: bool) -> bool:
    """Whether obstacles explain taking one side of a detour, however wide, and whichever way round them."""
    to_taken, to_shunned = (KDTree(side.points).query(obstacles)[0] for side in (taken, shunned))
    nearest = to_shunned[to_shunned + CLEARER < to_taken].min(initial=np.inf)
    widest = taken.points[taken.gaps >= 0.8 * taken.gaps.max()]
    is_swerve = KDTree(widest).query(obstacles)[0].min() < BERTH
    return bool(nearest < BLOCKS if round_a_wall else nearest < CROWDS and is_swerve)


def undisturbed(points: FloatArray, obstacles: FloatArray) -> BoolArray:
    """Where the operator's speed owes nothing to an obstacle."""
    return np.asarray(KDTree(obstacles).query(points)[0] > SLOWS)


def swerves(example: Example, obstacles: FloatArray) -> BoolArray:
    """Which of the teacher's cells are on a bend whose chord an obstacle blocks, and no wall."""
    geometry, nav2_cost = example.geometry, example.features.nav2_cost
    route, along = geometry.centres(example.teacher.cells), np.cumsum(example.teacher.lengths)
    along = along * geometry.resolution
    gaps, nearest = KDTree(route).query(obstacles)
    swerving = np.zeros(len(route), bool)
    for reach in SWERVES:
        first, last = (np.searchsorted(along[:-1], along[nearest] + sign * reach) for sign in (-1, 1))
        chord, offset = route[last] - route[first], obstacles - route[first]
        share = np.clip((chord * offset).sum(axis=1) / np.maximum((chord**2).sum(axis=1), 1e-9), 0, 1)
        to_chord = np.hypot(*(offset - share[:, None] * chord).T)
        blocks = (gaps < BERTH) & (to_chord < np.minimum(BLOCKS, gaps - CLEARER))
        for start, end in set(zip(first[blocks].tolist(), last[blocks].tolist())):
            straight = geometry.index(np.linspace(route[start], route[end], 2 * (end - start)))
            if nav2_cost is None or not (nav2_cost[straight] == LETHAL).any():
                swerving[start : end + 1] = True
    return swerving


def with_obstacles(safety: FloatArray, example: Example, obstacles: FloatArray) -> FloatArray:
    """Nav2's factor with the obstacles in it, and with plans held to the teacher's line through each swerve.

    How wide the operator swerved, and on which side, then says nothing for or against any terrain.
    """
    geometry = example.geometry
    shown, swerved = np.zeros((2, *geometry.shape), bool)
    shown[geometry.index(obstacles[geometry.contains(obstacles)])] = True
    swerved.ravel()[example.teacher.cells[example.swerving]] = True
    aside = example.distance > 1.5 * geometry.resolution
    if swerved.any():
        safety = np.where(aside & (distance_to(swerved, geometry.resolution) < BERTH), WORST * safety, safety)
    if shown.any():
        safety = np.where(aside & (distance_to(shown, geometry.resolution) < BLOCKS), np.inf, safety)
    return safety.astype(np.float32)
