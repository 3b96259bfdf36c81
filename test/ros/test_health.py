"""When a grid's silence is a problem."""

import time

import pytest

from mmp_planner_ros.nodes.health import grid_problems
from mmp_planner_ros.nodes.subscriptions import Offer, Subscription

MAP, GRID_MAP = "nav_msgs/msg/OccupancyGrid", "grid_map_msgs/msg/GridMap"


@pytest.mark.parametrize(
    ("offers", "is_stale"),
    [
        ({Offer(MAP, reliable=True, latched=True)}, False),
        ({Offer(MAP, reliable=True, latched=False)}, True),
        ({Offer(GRID_MAP, reliable=True, latched=True)}, True),
        (set(), True),
    ],
)
def test_only_a_map_that_is_still_served_may_fall_silent(offers, is_stale):
    subscription = Subscription("grid", [MAP, GRID_MAP], print, 1, offers=offers)
    subscription.arrivals.extend(time.monotonic() - ago for ago in range(70, 60, -1))
    assert any("stale grid" in cause for _, cause in grid_problems({"/grid": subscription})) == is_stale
