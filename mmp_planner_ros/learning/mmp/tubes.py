"""The functional subgradient step on location terms: LEARCH, with a kernel over position as the regressor."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from ...arrays import FloatArray
from ...costs.location import Location
from ...demonstrations.polyline import resample
from ...features.inflation import INSCRIBED
from ...grids import Geometry, Pose
from ..example import Example
from ..location.detours import Detour, Side
from ..settings import (
    BEND_SCALE,
    CONFIRMED,
    FULL_BEND,
    GROOVE_WIDTH,
    LOCATION_MARGIN,
    LONGEST_STEP,
    LOSS_REACH,
    NARROWNESS,
    PLAN_DIRECTIONAL,
    SPARED,
    TEACHER_DIRECTIONAL,
    TUBE,
)
from .loss_augmented import cell_costs


def subgradient(side: Side, costs: FloatArray, pose: Pose) -> FloatArray:
    """Of a side's cost, with respect to R and V at each of its points: `[point, (R, Vx, Vy)]`."""
    return costs[:, None] * np.column_stack([np.ones(len(costs)), side.headings @ pose.rotation])


class Tubes:
    """A detour's subgradient, smoothed: one tube raises the plan's side, and one lowers the teacher's.

    `cost` and `drift` are those planned on. `traffic` is 1 at the points of a side that other trips passed.
    """

    def __init__(
        self,
        location: Location,
        example: Example,
        detour: Detour,
        cost: FloatArray,
        drift: FloatArray | None,
        traffic: Callable[[Side], FloatArray],
    ) -> None:
        along = traffic(detour.plan)
        against = traffic(replace(detour.plan, headings=-detour.plan.headings))
        self._confidence = 1 + CONFIRMED * float(traffic(detour.teacher).mean())
        field = location.field
        inverse = location.pose.inverse()
        sides = (detour.teacher, detour.plan)
        width = max(min(TUBE, detour.gap / 2), 2 * field.resolution)
        self.block = field.block_round(inverse.apply(np.vstack([side.points for side in sides])), 3.5 * width)
        lattice = field.lattice.crop(self.block)
        self._cells = [lattice.index(inverse.apply(side.points)) for side in sides]
        self._gradients = [
            subgradient(side, cell_costs(side.trace, cost, drift), location.pose) for side in sides
        ]
        self._discount = 1 - LOCATION_MARGIN * np.minimum(detour.plan.gaps / LOSS_REACH, 1)

        def tube(which: int, emphasis: FloatArray, directional: FloatArray | float) -> FloatArray:
            drawn = np.zeros((*lattice.shape, 3), np.float32)
            weighted = emphasis[:, None] * self._gradients[which]
            weighted[:, 1:] *= np.reshape(directional, (-1, 1))
            np.add.at(drawn, self._cells[which], weighted)
            sigma = width / field.resolution
            blurred = cv2.GaussianBlur(drawn, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)
            return np.asarray(blurred / max(blurred[..., 0].max(), 1e-30))

        self._lower = tube(0, _emphasis(example, detour.teacher), TEACHER_DIRECTIONAL)
        emphasis = _emphasis(example, detour.plan) * (1 - SPARED * along)
        self._raise = tube(1, emphasis, np.maximum(against, PLAN_DIRECTIONAL))
        driven = inverse.apply(example.geometry.centres(example.teacher.cells))
        self._raise *= _clear_of(driven, lattice, width)
        self._groove = cache(partial(_groove, driven, inverse.apply(detour.teacher.points), lattice))

    def change(self, lowering: float, overshoot: float, groove: float) -> FloatArray:
        """`overshoot` times the step that closes the slack between the two sides, and a `groove`."""
        direction = self._raise - lowering * self._lower
        steps = np.linspace(0, LONGEST_STEP, 100)[1:]

        def cost_after_each_step(which: int, discount: FloatArray | float) -> FloatArray:
            gradient = self._gradients[which]
            rate = (direction[self._cells[which]] * gradient).sum(axis=1) / np.maximum(gradient[:, 0], 1e-12)
            return np.exp(np.outer(steps, rate)) @ (gradient[:, 0] * discount)

        teacher_wins = cost_after_each_step(0, 1) < cost_after_each_step(1, self._discount)
        closing = steps[teacher_wins.argmax() if teacher_wins.any() else -1]
        change = self._confidence * overshoot * closing * direction
        if groove:
            change[..., 0] -= groove * self._groove()
        return np.asarray(change)


def _emphasis(example: Example, side: Side) -> FloatArray:
    """Where on a side to put the change: far from the other side, and in narrow passages.

    In a doorway or an aisle it decides the way, and in the open it would bend every route that passes.
    """
    emphasis = (side.gaps + 0.01) / example.safety.ravel()[side.trace.cells]
    if (nav2_cost := example.features.nav2_cost) is None:
        return np.asarray(emphasis)
    # The width of the passage, from rays to the left and to the right.
    offsets = np.arange(0.1, 5, 0.1)[:, None, None] * side.headings[:, ::-1] * (-1, 1)
    rays = [nav2_cost[example.geometry.index(side.points + sign * offsets)] < INSCRIBED for sign in (1, -1)]
    passage = 0.1 * np.cumprod(rays, axis=1).sum(axis=(0, 1))
    return np.asarray(emphasis / (2 + passage) ** NARROWNESS)


def _clear_of(route: FloatArray, lattice: Geometry, width: float) -> FloatArray:
    """0 on the teacher's route and 1 away from it, so that a raise does not spill onto it."""
    away = np.ones(lattice.shape, np.uint8)
    away[lattice.index(route[lattice.contains(route)])] = 0
    metres = cv2.distanceTransform(away, cv2.DIST_L2, 3) * lattice.resolution
    return np.asarray(np.minimum(metres / (1.5 * width), 1) ** 2)[..., None]


def _groove(route: FloatArray, side: FloatArray, lattice: Geometry) -> FloatArray:
    """From 0 to 1: a narrow tube along the bends of the teacher's route, on one of its sides and near it."""
    spacing = lattice.resolution / 2
    points, reach = resample(route, spacing), round(3 * BEND_SCALE / spacing)
    padded = np.pad(points, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")  # so ends are no bends
    smooth = gaussian_filter1d(padded, BEND_SCALE / spacing, axis=0)[reach:-reach]
    bend = np.minimum(np.hypot(*(points - smooth).T) / FULL_BEND, 1)
    near = lattice.contains(points) & (KDTree(side).query(points)[0] < BEND_SCALE)
    drawn = np.zeros(lattice.shape, np.float32)
    np.add.at(drawn, lattice.index(points[near]), bend[near] * spacing)
    sigma = max(GROOVE_WIDTH / lattice.resolution, 1)
    blurred = cv2.GaussianBlur(drawn, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(blurred * (math.sqrt(math.tau) * sigma / lattice.resolution))
