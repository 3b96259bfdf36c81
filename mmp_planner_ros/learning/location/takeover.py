"""A takeover as a lesson for the whole errand: from where Nav2 set off, to the goal that it had."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from ...arrays import FloatArray
from ...costs.costmap import Costmap
from ...demonstrations.abandoned import AT_GOAL
from ...demonstrations.polyline import length, resample
from ...errors import NoRouteError
from ...features.inflation import INSCRIBED, LETHAL
from ..example import Example, Takeover
from ..settings import AISLE, BEND_CHORD, BEND_REACH, CORRIDOR, ERRAND_EXTRA, ERRAND_RATIO, TOLERANCE
from .detours import Detour

SPACING = 0.1  # metres between the points of the routes here


def completed(example: Example, costmap: Costmap) -> Example:
    """A takeover, planned out to the abandoned plan's ends under `costmap`.

    Any other example stays as it is, and so does a takeover that went somewhere else.
    """
    trip = example.demonstration
    if trip.abandoned is None:
        return example
    abandoned, driven = resample(trip.abandoned, SPACING), resample(trip.points, SPACING)
    abandoned = abandoned[costmap.geometry.contains(abandoned)]
    if len(abandoned) < 2 or (gaps := KDTree(abandoned).query(driven)[0]).max() < TOLERANCE:
        return example
    driven = _until_goal(_without_backing(driven, abandoned), abandoned[-1])
    route = costmap.navigator().route

    # Plan from each end of the drive to the abandoned plan, then along that for as far as we agree with it.
    try:
        lead_in, first = _until_met(route(abandoned[0], driven[0])[::-1], abandoned)
        lead_out, last = _until_met(_onward(driven, abandoned[-1], costmap), abandoned)
        first -= _agreed(route(abandoned[0], lead_in[-1]), abandoned[first::-1])
        last += _agreed(route(lead_out[-1], abandoned[-1]), abandoned[last:])
        before = np.vstack([route(abandoned[first], lead_in[-1]), lead_in[::-1]])
        after = np.vstack([lead_out, route(lead_out[-1], abandoned[last])])
    except NoRouteError:
        return example
    whole, beaten = np.vstack([before, driven, after]), abandoned[first : last + 1]

    # An operator who would have to turn back, or to go far out of the way, had another errand.
    if len(beaten) < 2 or (gaps[0] > TOLERANCE and _turns_back(before, driven)):
        return example
    is_too_long = length(whole) > ERRAND_RATIO * length(beaten) + ERRAND_EXTRA
    if math.dist(driven[-1], abandoned[-1]) > AT_GOAL and (is_too_long or _turns_back(driven, after)):
        return example
    reason = "; ".join(filter(None, ["a takeover, learned for Nav2's goal", example.verdict.reason]))
    errand = replace(trip, points=resample(whole, SPACING), stamps=None, abandoned=beaten)
    example = Example.of(errand, example.features.whole, replace(example.verdict, reason=reason))
    return replace(example, takeover=Takeover(driven, np.vstack([lead_in[::-1], driven, lead_out])))


def was_driven(takeover: Takeover, detour: Detour) -> bool:
    """Whether a detour is the operator's: not a planner's, nor the corner at which they left Nav2's way."""
    is_corner = math.dist(detour.teacher.farthest, takeover.deviation[0]) < BEND_REACH
    is_touched = KDTree(takeover.driven).query(detour.teacher.points)[0].min() < CORRIDOR
    return bool(is_touched and (detour.encloses_obstacle or not is_corner))


def _without_backing(driven: FloatArray, abandoned: FloatArray) -> FloatArray:
    """From where the operator had backed out of the way that Nav2 had begun."""
    gaps, along = KDTree(abandoned).query(driven)
    along = along[: max(int(np.argmax(np.append(gaps, np.inf) > AISLE)), 1)]
    return driven[int(np.argmax(along <= along.min() + 2)) :]


def _until_goal(driven: FloatArray, goal: FloatArray) -> FloatArray:
    distances = np.hypot(*(driven - goal).T)
    return driven[: distances.argmin() + 1] if distances.min() < AT_GOAL else driven


def _until_met(plan: FloatArray, abandoned: FloatArray) -> tuple[FloatArray, int]:
    """A plan up to where it meets the abandoned one, and the index in that one."""
    plan = resample(plan, SPACING)
    gaps, along = KDTree(abandoned).query(plan)
    meeting = int(np.argmax(gaps <= max(CORRIDOR, gaps.min())))
    return plan[: meeting + 1], int(along[meeting])


def _agreed(plan: FloatArray, abandoned: FloatArray) -> int:
    """The index up to which the abandoned plan keeps to ours. To go on would be to learn Nav2's choice."""
    gaps = KDTree(resample(plan, SPACING)).query(abandoned)[0]
    if gaps.max() <= TOLERANCE:
        return len(gaps) - 1
    return int(np.flatnonzero(gaps[: np.argmax(gaps > TOLERANCE)] <= CORRIDOR).max(initial=0))


def _onward(driven: FloatArray, goal: FloatArray, costmap: Costmap) -> FloatArray:
    """The plan from the route's end. An operator who stops in a passage means to go on through it."""
    plan = costmap.navigator().route(driven[-1], goal)
    if costmap.nav2_cost is None or len(driven) < 10 or not _turns_back(driven, plan):
        return plan
    heading = (driven[-1] - driven[-10]) / max(math.dist(driven[-1], driven[-10]), 1e-9)
    across = np.arange(0, AISLE, costmap.geometry.resolution / 2)[:, None] * heading[::-1] * (-1, 1)
    ends = []
    for sign in (1, -1):
        rows, cols = costmap.geometry.index(driven[-5] + sign * across)
        if not len(walls := np.flatnonzero(costmap.nav2_cost[rows, cols] >= INSCRIBED)):
            return plan
        ends.append((int(cols[walls[0]]), int(rows[walls[0]])))
    closed = costmap.nav2_cost.copy()
    cv2.line(closed, ends[0], ends[1], (LETHAL,), lineType=cv2.LINE_4)
    return replace(costmap, nav2_cost=closed).navigator().route(driven[-1], goal)


def _turns_back(first: FloatArray, second: FloatArray) -> bool:
    """Whether there is a hairpin where one route ends and the other begins."""
    count = round(BEND_REACH / SPACING)
    bend = np.vstack([resample(first, SPACING)[-count:], resample(second, SPACING)[:count]])
    return math.dist(bend[0], bend[-1]) < BEND_CHORD * length(bend)
