"""Where a trip and a plan part ways."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from ...arrays import FloatArray
from ...features.inflation import LETHAL
from ...planning.search import Trace
from ..example import Example
from ..settings import CORRIDOR, MEAN_TOLERANCE, SHORT_TRIP, SLIGHT, TOLERANCE


@dataclass(frozen=True, eq=False)
class Side:
    """One route's part between where two routes fork and where they join."""

    trace: Trace
    points: FloatArray  # in metres, as are the headings
    headings: FloatArray
    gaps: FloatArray  # metres to the other route

    @property
    def farthest(self) -> FloatArray:
        """Its point that is farthest from the other route."""
        return np.asarray(self.points[self.gaps.argmax()])


@dataclass(frozen=True, eq=False)
class Detour:
    teacher: Side
    plan: Side
    encloses_obstacle: bool

    @property
    def gap(self) -> float:
        return float(max(self.teacher.gaps.max(), self.plan.gaps.max()))

    @property
    def is_loop(self) -> bool:
        """Whether the teacher came back to where they left the plan."""
        return len(self.plan.points) <= 3

    @property
    def is_short(self) -> bool:
        """Whether the teacher's way is so little longer that they may not have noticed."""
        return bool(self.teacher.trace.lengths.sum() < (1 + SLIGHT) * self.plan.trace.lengths.sum())

    @property
    def is_slight(self) -> bool:
        return self.is_short and not self.encloses_obstacle


def find_detours(example: Example, teacher: Trace, plan: Trace) -> list[Detour]:
    """A plan with none *follows* the trip."""
    geometry, nav2_cost = example.geometry, example.features.nav2_cost
    coarseness = max(1.0, 3 * geometry.resolution / TOLERANCE)  # large cells cannot place a route so finely
    scale = coarseness * float(np.clip(teacher.lengths.sum() * geometry.resolution / SHORT_TRIP, 0.5, 1))
    driven, planned = geometry.centres(teacher.cells), geometry.centres(plan.cells)
    plan_gaps, nearest = KDTree(driven).query(planned)
    teacher_gaps = KDTree(planned).query(driven)[0]
    is_near = max(plan_gaps.mean(), teacher_gaps.mean()) < scale * MEAN_TOLERANCE
    tolerance = scale * (TOLERANCE if is_near else MEAN_TOLERANCE)

    # The indices in each route at which the two meet, and their widest gap from each meeting to the next.
    together = np.flatnonzero(plan_gaps[1:-1] < coarseness * CORRIDOR + 1e-6) + 1
    on_teacher = [0, *np.maximum.accumulate(nearest[together]), len(driven) - 1]
    on_plan = [0, *together, len(planned) - 1]
    widest = np.maximum(
        np.maximum.reduceat(teacher_gaps, on_teacher[:-1]), np.maximum.reduceat(plan_gaps, on_plan[:-1])
    )

    def side(route: Trace, points: FloatArray, gaps: FloatArray, fork: int, join: int) -> Side:
        part = slice(fork, join + 1)
        piece = Trace(route.cells[part], route.lengths[part], route.headings[part])
        return Side(piece, points[part], piece.headings @ geometry.origin.rotation.T, gaps[part])

    detours = []
    for at in np.flatnonzero(widest > coarseness * CORRIDOR):
        taken = side(teacher, driven, teacher_gaps, *on_teacher[at : at + 2])
        shunned = side(plan, planned, plan_gaps, *on_plan[at : at + 2])
        detour = Detour(taken, shunned, nav2_cost is not None and _enclose_a_wall(taken, shunned, nav2_cost))
        if detour.encloses_obstacle or detour.gap > tolerance:
            detours.append(detour)
    return detours


def _enclose_a_wall(there: Side, back: Side, nav2_cost: np.ndarray) -> bool:
    rows, cols = np.divmod(np.concatenate([there.trace.cells, back.trace.cells[::-1]]), nav2_cost.shape[1])
    ring = np.column_stack([cols, rows]).astype(np.int32)
    left, top, width, height = cv2.boundingRect(ring)
    inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [ring], (1,), offset=(-left, -top))
    return bool((nav2_cost[top : top + height, left : left + width][inside > 0] == LETHAL).any())
