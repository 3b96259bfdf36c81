"""LearnedLayer in a real costmap, under Smac 2D."""

import numpy as np
import pytest
from nav2_msgs.action import ComputePathToPose
from nav2_msgs.srv import ClearEntireCostmap
from stack import (
    GLOBAL_COSTMAP,
    LAYER,
    LAYER_PLUGIN,
    LEARNED,
    MMP,
    SMAC,
    Stack,
    learned_costmap,
    occupancy_grid,
)
from worlds import EAST, RESOLUTION, WEST, block, empty, lawn_and_pavement, takes_pavement

# A post on the lawn, and a patch of unknown ground.
MAP = block(block(empty(), x=(7.8, 8.2), y=(7.8, 8.2)), x=(14.5, 16), y=(14.5, 16), value=-1)


def start(stack, planners, **costmap):
    stack.fix("map", "base_link", 8, 8)
    stack.latch("map", occupancy_grid(MAP, RESOLUTION))
    stack.start_planner(planners, **{**LAYER, **costmap})


def show(stack, message):
    """Publish a learned costmap, and return Nav2's costs once it has changed them."""
    before = stack.nav2_costs()
    stack.latch(LEARNED, message)
    return changed(stack, before)


def changed(stack, before):
    stack.wait(lambda: not np.array_equal(stack.nav2_costs(), before), "Nav2 to follow")
    return stack.settled_costs()


def set_layer(stack, name, value):
    before = stack.nav2_costs()
    assert stack.set_parameter(GLOBAL_COSTMAP, f"learned_layer.{name}", value)
    return changed(stack, before)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("layer")) as stack:
        start(stack, {"GridBased": SMAC})
        stack.plain = stack.give_map(occupancy_grid(MAP, RESOLUTION))
        yield stack
        assert stack.server.stop() == 0


@pytest.fixture
def taught(server):
    server.latch(LEARNED, learned_costmap(lawn_and_pavement(), RESOLUTION))
    server.wait(lambda: server.nav2_costs()[30, [30, 80]].tolist() == [0, 200], "Nav2 to follow")
    server.settled_costs()
    return server


def test_smac_takes_the_pavement_only_while_the_layer_is_enabled(taught):
    assert takes_pavement(taught.plan(WEST, EAST).points)
    assert np.array_equal(set_layer(taught, "enabled", False), taught.plain)
    assert not takes_pavement(taught.plan(WEST, EAST).points)
    set_layer(taught, "enabled", True)


def test_never_lowers_blocks_fills_in_or_resizes(taught):
    larger = np.random.default_rng(0).uniform(1, 50, (300, 300))
    costs = show(taught, learned_costmap(larger, 0.07, (-2, -3, 0.1)))
    free = taught.plain < 253
    assert (costs >= taught.plain).all()
    assert costs[free].max() < 253
    assert np.array_equal(costs[~free], taught.plain[~free])
    assert {253, 254, 255} == set(costs[~free])


def test_inflation_keeps_its_slope_on_the_most_expensive_ground(taught):
    away_from_the_post = taught.nav2_costs()[80, 84:90].astype(int)
    assert (np.diff(away_from_the_post) < 0).all()


def test_max_cost_applies_at_once_and_cannot_block(taught):
    assert not taught.set_parameter(GLOBAL_COSTMAP, "learned_layer.max_cost", 253)
    assert set_layer(taught, "max_cost", 90)[30, 80] == 90
    set_layer(taught, "max_cost", 200)


def test_a_window_that_moves_leaves_nothing_behind_and_is_never_added_twice(taught):
    window = np.full((30, 30), 3.0)
    window[0, :2] = 1, 8
    first = show(taught, learned_costmap(window, RESOLUTION, (5.5, 5.5), neutral=1))
    moved = show(taught, learned_costmap(window, RESOLUTION, (7, 7.5), neutral=1))
    assert np.array_equal(moved[:70], taught.plain[:70])
    assert np.array_equal(show(taught, learned_costmap(window, RESOLUTION, (5.5, 5.5), neutral=1)), first)


def test_follows_the_transform_of_a_costmap_in_another_frame(taught):
    taught.fix("map", "odom", 1, 0)
    before = show(taught, learned_costmap(lawn_and_pavement(), RESOLUTION, frame="odom"))
    assert before[50, [25, 45]].tolist() == [200, 0]
    taught.fix("map", "odom", 0, 0)
    assert changed(taught, before)[50, [25, 45]].tolist() == [0, 200]


def test_comes_back_after_the_costmap_is_cleared(taught):
    before = taught.nav2_costs()
    taught.call("global_costmap/clear_entirely_global_costmap", ClearEntireCostmap)
    assert np.array_equal(taught.settled_costs(), before)


def test_a_rolling_costmap_keeps_the_learned_cost_in_place(stack):
    start(stack, {"GridBased": SMAC}, rolling_window=True, width=4, height=4, resolution=RESOLUTION)
    stack.latch(LEARNED, learned_costmap(lawn_and_pavement(), RESOLUTION))
    stack.wait(lambda: stack.nav2_costs()[0, 20] == 200, "Nav2 to follow")
    stack.fix("map", "base_link", 3.01, 6.01)
    stack.wait(lambda: stack.nav2_costs()[20, [5, 20, 35]].tolist() == [200, 0, 200], "Nav2 to follow")


def test_plans_wait_for_a_learned_costmap_only_if_told_to(stack):
    start(stack, {"GridBased": SMAC})
    stack.diagnosed(LAYER_PLUGIN, f"no learned costmap has arrived on {stack.namespace}/{LEARNED}")
    assert not stack.plan(WEST, EAST).error
    assert stack.set_parameter(GLOBAL_COSTMAP, "learned_layer.require_learned", True)
    stack.wait(lambda: stack.plan(WEST, EAST).error == ComputePathToPose.Result.TIMEOUT, "plans to wait")
    assert stack.set_parameter(GLOBAL_COSTMAP, "learned_layer.enabled", False)
    stack.wait(lambda: not stack.plan(WEST, EAST).error, "plans to go on")


def test_warns_of_a_wrong_order_and_of_both_plugins_together(stack):
    start(stack, {"GridBased": MMP}, plugins=["static_layer", "learned_layer", "inflation_layer"])
    assert "List learned_layer last" in stack.server.output
    assert "counts twice" in stack.server.output
