"""What the planner does with a trip, and why if it does not follow it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...demonstrations.demonstration import Verdict
from ...demonstrations.polyline import separation
from ...features.inflation import INSCRIBED
from ...grids.resample import placed
from ..example import Example
from .attempts import Attempt
from .detours import Detour
from .lessons import Standing


def verdict_on(example: Example, attempt: Attempt, standing: Standing, remark: str = "") -> Verdict:
    """What the planner does with the trip, and why if it does not follow it."""
    verdict = example.verdict
    if attempt.failure or attempt.detours:
        remark = attempt.failure or _why_not(
            example, max(attempt.detours, key=lambda each: each.gap), standing
        )
    elif attempt.explained:
        swerve = max(attempt.explained, key=lambda each: each.gap).teacher
        x, y = swerve.points[swerve.gaps.argmax()]
        remark = f"a temporary obstacle explains the detour at ({x:.1f}, {y:.1f}), which is not learned"
    distance = separation(example.demonstration.points, attempt.plan) if len(attempt.plan) else None
    reason = "; ".join(filter(None, [remark, verdict.reason]))
    return replace(
        verdict, reason=reason, followed=not (attempt.failure or attempt.detours), distance=distance
    )


def _why_not(example: Example, detour: Detour, standing: Standing) -> str:
    x, y = detour.teacher.points[detour.teacher.gaps.argmax()]
    where = f"the plan is {detour.gap:.1f} m off at ({x:.1f}, {y:.1f})"
    nav2_cost, cells = (
        example.features.nav2_cost,
        np.divmod(detour.teacher.trace.cells, example.geometry.shape[1]),
    )
    inside = placed(example.geometry, standing.location.pose.inverse())
    if any(region.mask(inside)[cells].any() for region in standing.location.poor_regions):
        return f"{where}: it crosses a poor region"
    if not standing.learns:
        return f"{where}, and this method learns no location terms"
    if objection := standing.objection(example, detour):
        return f"{where}: {objection}"
    if nav2_cost is not None and (nav2_cost[cells] == INSCRIBED).any():
        return f"{where}: it passes nearer to an obstacle than the robot's radius allows"
    return f"{where}: it is not learned yet, and driving it again may help"
