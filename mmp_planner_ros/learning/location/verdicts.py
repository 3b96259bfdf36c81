"""What the planner does with a trip, and why if it does not follow it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...demonstrations.demonstration import FOLLOWED, NOT_FOLLOWED, Verdict
from ...demonstrations.polyline import separation
from ...features.inflation import INSCRIBED
from ...grids.resample import placed
from ..example import Example
from .attempts import Attempt
from .detours import Detour
from .lessons import SiteTrip
from .other_trips import Objection


def verdict_on(example: Example, attempt: Attempt, site: SiteTrip, remark: str = "") -> Verdict:
    """`remark` is said of a trip that is followed."""
    state = FOLLOWED
    if attempt.failure:
        remark, state = attempt.failure, NOT_FOLLOWED
    elif attempt.detours:
        detour = _widest(attempt.detours)
        cause, state = _why_not(example, detour, site)
        remark = f"the plan is {detour.gap:.1f} m off at {_spot(detour)}: {cause}"
    elif attempt.explained:
        spot = _spot(_widest(attempt.explained))
        remark = f"a temporary obstacle explains the detour at {spot}, which is not learned"
    distance = separation(example.demonstration.points, attempt.plan) if len(attempt.plan) else None
    reason = "; ".join(filter(None, [remark, example.verdict.reason]))
    return replace(example.verdict, reason=reason, state=state, distance=distance)


def _why_not(example: Example, detour: Detour, site: SiteTrip) -> Objection:
    nav2_cost, cells = example.features.nav2_cost, detour.teacher.trace.cells
    in_site = placed(example.geometry, site.location.pose.inverse())
    if any(region.mask(in_site).flat[cells].any() for region in site.location.poor_regions):
        return Objection("it crosses a poor region")
    if not site.is_taught:
        return Objection("this method learns no location terms")
    if objection := site.objection(example, detour):
        return objection
    if nav2_cost is not None and (nav2_cost.flat[cells] == INSCRIBED).any():
        return Objection("it passes nearer to an obstacle than the robot's radius allows")
    return Objection("it is not learned yet; a refit or another drive may do it")


def _widest(detours: Sequence[Detour]) -> Detour:
    return max(detours, key=lambda each: each.gap)


def _spot(detour: Detour) -> str:
    x, y = detour.teacher.farthest
    return f"({x:.1f}, {y:.1f})"
