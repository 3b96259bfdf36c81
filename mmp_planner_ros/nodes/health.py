"""What /diagnostics says, and above all why a node is silent."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from ..grids.grid import AERIAL_GRID, CLOUD_GRID
from .subscriptions import Subscription

WARN, ERROR = DiagnosticStatus.WARN, DiagnosticStatus.ERROR
STALE = 3.0  # a grid is stale after so many seconds of silence, and so many times its usual period
REGULAR = 4  # messages after which a topic is expected to go on

Problem = tuple[bytes, str]  # its level, and its cause


def grid_problems(grids: Mapping[str, Subscription]) -> Iterator[Problem]:
    """`grids` are by resolved topic name."""
    if not any(subscription.offers or subscription.arrivals for subscription in grids.values()):
        yield WARN, f"no grid: nothing publishes on {', '.join(grids)}; grid_topics names the topics"
    for topic, subscription in grids.items():
        if subscription.offers and not subscription.arrivals:
            yield WARN, f"no grid has come on {topic}{_policy_at_fault(subscription)}"
        elif len(subscription.arrivals) >= REGULAR and not _may_rest(subscription):
            silence = time.monotonic() - subscription.arrivals[-1]
            if silence > STALE * max(1.0, float(np.median(np.diff(subscription.arrivals)))):
                gone = "" if subscription.offers else " and has no publisher"
                yield WARN, f"stale grid: {topic} has fallen silent{gone}"


def _may_rest(subscription: Subscription) -> bool:
    """Whether silence is no fault."""
    if not subscription.offers:
        return subscription.topic in (AERIAL_GRID, CLOUD_GRID)  # clouds give way to the user's own grid
    is_map = all(offer.latched and offer.type.endswith("/OccupancyGrid") for offer in subscription.offers)
    return is_map or subscription.topic == AERIAL_GRID  # each is published only when it changes


def _policy_at_fault(subscription: Subscription) -> str:
    if not all(offer.reliable for offer in subscription.offers):
        return ", whose publisher's QoS is best effort, which loses large messages"
    if not all(offer.latched for offer in subscription.offers):
        return ", whose publisher's QoS is volatile, so what it sent before this node started is lost"
    return ""


def status(
    name: str, problems: Iterable[Problem], well: str, facts: Mapping[str, object]
) -> DiagnosticStatus:
    """The worst problem comes first; with none, the message is `well`."""
    ranked = sorted(problems, key=lambda problem: problem[0], reverse=True)
    return DiagnosticStatus(
        level=ranked[0][0] if ranked else DiagnosticStatus.OK,
        name=name,
        message="; ".join(cause for _, cause in ranked) or well,
        hardware_id="mmp_planner_ros",
        values=[KeyValue(key=key, value=str(value)) for key, value in facts.items()],
    )
