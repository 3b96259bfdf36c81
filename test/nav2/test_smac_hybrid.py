"""What the settings of config/nav2_layer.yaml do for Smac Hybrid."""

import math

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt
from stack import HYBRID, LAYER, LEARNED, STOCK_HYBRID, learned_costmap, occupancy_grid
from worlds import EAST, RESOLUTION, WEST, block, empty, lawn_and_pavement, values_along

LAWN = lawn_and_pavement(), (*WEST, math.pi / 2), (*EAST, -math.pi / 2)
BED_BEFORE_THE_GOAL = block(empty(1.0), x=(3.3, 4.3), y=(0, 4.5), value=8), (2.3, 3), (5, 3)


@pytest.mark.parametrize(
    ("planner", "keeps_off"),
    [
        (STOCK_HYBRID, [False, False]),
        (STOCK_HYBRID | {"cost_penalty": 8.0}, [True, False]),
        (HYBRID, [True, True]),
    ],
    ids=["defaults", "cost_penalty alone", "our lines"],
)
def test_it_needs_both_settings_to_keep_off_expensive_ground(stack, planner, keeps_off):
    stack.fix("map", "base_link")
    stack.latch("map", occupancy_grid(empty(), RESOLUTION))
    stack.start_planner({"GridBased": planner}, **LAYER)  # one at a time: Hybrid's settings are static in C++
    for (cost, start, goal), expected in zip((LAWN, BED_BEFORE_THE_GOAL), keeps_off):
        stack.latch(LEARNED, learned_costmap(cost, RESOLUTION))
        stack.wait(lambda cost=cost: np.array_equal(stack.nav2_costs() == 200, cost == 8), "the layer")
        depth = values_along(
            distance_transform_edt(cost > 1) * RESOLUTION, stack.plan(start, goal).points
        ).max()
        print(f"the route goes {depth:.1f} m into expensive ground")
        assert (depth < 0.35) == expected
