"""MmpPlanner in a real planner_server, on small worlds worked out by hand."""

import math

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticStatus
from nav2_msgs.action import ComputePathToPose
from stack import COSTMAP, LEARNED, MMP, PLANNER_PLUGIN, Stack, learned_costmap, occupancy_grid
from worlds import EAST, RESOLUTION, WEST, block, empty, lawn_and_pavement, takes_pavement, values_along

Code = ComputePathToPose.Result


def start(stack, planner=MMP, **costmap):
    stack.fix("map", "base_link")
    stack.latch("map", occupancy_grid(empty(), RESOLUTION))
    stack.start_planner({"GridBased": planner}, **costmap)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("planner")) as stack:
        start(stack)
        yield stack
        assert stack.server.stop() == 0


@pytest.fixture
def taught(server):
    """The shared server, under a namespace, on open ground with the pavement taught."""
    for name, value in {"tolerance": 0.5, "allow_unknown": True, "stale_after": 0.0}.items():
        assert server.set_parameter("planner_server", f"GridBased.{name}", value)
    server.give_map(occupancy_grid(empty(), RESOLUTION))
    server.give_learned(learned_costmap(lawn_and_pavement(), RESOLUTION))
    return server


def test_takes_the_pavement_and_the_lawn_once_that_is_blocked(taught):
    assert takes_pavement(taught.plan(WEST, EAST).points)
    taught.give_map(occupancy_grid(block(empty(), x=(7.5, 8.5), y=(6, 16)), RESOLUTION))
    assert taught.plan(WEST, EAST).points[:, 1].max() < 4


def test_goes_round_a_person_on_the_lane_outside_their_inflation(taught):
    taught.give_learned(learned_costmap(block(empty(8.0), x=(0, 16), y=(6, 10), value=1), RESOLUTION))
    taught.give_map(occupancy_grid(block(empty(), x=(7.8, 8.2), y=(7.8, 8.2)), RESOLUTION))
    route = taught.plan((2, 8), (14, 8)).points
    gaps = np.hypot(*np.maximum(np.abs(route - 8) - 0.2, 0).T)
    assert 0.6 <= gaps.min() <= 0.9


def test_ground_beyond_the_learned_window_is_neutral(taught):
    # The window holds 4 m of expensive ground across the straight line, and the goal lies beyond it.
    for neutral, goes_round in [(1, True), (20, False)]:
        taught.give_learned(learned_costmap(np.full((40, 40), 10.0), RESOLUTION, (6, 6), neutral=neutral))
        route = taught.plan((2, 8), (14, 8)).points
        assert route[-1] == pytest.approx((14, 8))
        assert (np.abs(route[:, 1] - 8).max() > 1.9) == goes_round


def test_ends_outside_or_in_obstacles_get_nav2s_codes(taught):
    taught.give_map(
        occupancy_grid(block(block(empty(), x=(6, 10), y=(6, 10)), x=(0, 16), y=(12, 13)), RESOLUTION)
    )
    assert taught.plan(WEST, (20, 3)).error == Code.GOAL_OUTSIDE_MAP
    assert taught.plan((-1, 3), EAST).error == Code.START_OUTSIDE_MAP
    assert taught.plan(WEST, (math.nan, 3)).error == Code.GOAL_OUTSIDE_MAP
    # The one code of these on which the stock behaviour tree recovers, as it does for NavFn.
    assert taught.plan((8, 8), EAST).error == Code.NO_VALID_PATH
    assert taught.plan(WEST, (8, 8)).error == Code.NO_VALID_PATH
    assert taught.plan(WEST, (8, 15)).error == Code.NO_VALID_PATH


def test_resamples_another_frame_resolution_and_origin(taught):
    # odom is turned a quarter left at (16, 0), so its x is the map's y, and its y runs against the map's x.
    taught.fix("map", "odom", 16, 0, math.pi / 2)
    turned = np.pad(lawn_and_pavement().T[::-1][::2, ::2], 5, mode="edge")
    taught.give_learned(learned_costmap(turned, 2 * RESOLUTION, (-1, -1), frame="/odom"))
    taught.wait(lambda: not taught.plan(WEST, EAST).error, "Nav2 to follow")
    assert takes_pavement(taught.plan(WEST, EAST).points)
    assert taught.nav2_costs().shape == empty().shape


def test_a_frame_that_tf_lacks_is_a_tf_error(taught):
    taught.give_learned(learned_costmap(lawn_and_pavement(), RESOLUTION, frame="elsewhere"))
    assert taught.plan(WEST, EAST).error == Code.TF_ERROR


def test_unknown_cells_are_crossed_at_a_cost_or_never(taught):
    taught.give_learned(learned_costmap(empty(1.0), RESOLUTION))
    costs = taught.give_map(occupancy_grid(block(empty(), x=(7, 9), y=(2, 4), value=-1), RESOLUTION))
    assert 255 not in values_along(costs, taught.plan(WEST, EAST).points)
    taught.latch("map", occupancy_grid(block(empty(), x=(7, 9), y=(0, 16), value=-1), RESOLUTION))
    taught.wait(lambda: (taught.nav2_costs()[:, 80] == 255).all(), "Nav2 to follow")
    assert taught.plan(WEST, EAST).points[-1] == pytest.approx(EAST)
    assert taught.set_parameter("planner_server", "GridBased.allow_unknown", False)
    assert taught.plan(WEST, EAST).error == Code.NO_VALID_PATH


def test_a_start_in_inscribed_cost_leaves_by_a_short_way(taught):
    costs = taught.give_map(occupancy_grid(block(empty(), x=(5, 5.1), y=(0, 8)), RESOLUTION))
    along = values_along(costs, taught.plan((4.85, 3.05), EAST).points)
    assert along[0] == 253
    assert along[2:].max() < 253


def test_a_blocked_goal_moves_to_the_nearest_free_cell_within_tolerance(taught):
    taught.give_map(occupancy_grid(block(empty(), x=(13, 16), y=(0, 16)), RESOLUTION))
    assert taught.plan(WEST, (13.15, 3.05)).points[-1] == pytest.approx((12.75, 3.05))
    assert taught.set_parameter("planner_server", "GridBased.tolerance", 0.1)
    assert taught.plan(WEST, (13.15, 3.05)).error == Code.NO_VALID_PATH


def test_poses_are_even_face_along_the_route_and_end_at_the_goals_yaw(taught):
    plan = taught.plan(WEST, (*EAST, math.pi / 2))
    steps = np.diff(plan.points, axis=0)
    assert plan.points[[0, -1]] == pytest.approx(np.array([WEST, EAST]))
    assert np.hypot(*steps.T) == pytest.approx(0.9 * RESOLUTION, abs=0.101 * RESOLUTION + 0.01)
    assert plan.yaws == pytest.approx([*np.arctan2(steps[:, 1], steps[:, 0]), math.pi / 2])
    assert (
        {p.header.frame_id for p in plan.result.path.poses} == {plan.result.path.header.frame_id} == {"map"}
    )


@pytest.mark.parametrize("goal", [(3.01, 3.01), (3.08, 3.04)])
def test_start_and_goal_in_one_cell(taught, goal):
    plan = taught.plan((3.01, 3.01), (*goal, math.pi / 2))
    assert [*plan.points[-1], plan.yaws[-1]] == pytest.approx([*goal, math.pi / 2])


def test_direction_dependent_cost_keeps_right_both_ways(taught):
    drift = np.zeros((*empty().shape, 2))
    drift[:80, :, 0], drift[80:, :, 0] = -0.6, 0.6
    drift[70:90] = 0
    taught.give_learned(learned_costmap(empty(1.0), RESOLUTION, drift=drift))
    assert np.median(taught.plan((1, 8), (15, 8)).points[:, 1]) < 7.1
    assert np.median(taught.plan((15, 8), (1, 8)).points[:, 1]) > 8.9


def test_keeps_the_last_good_costmap_and_says_why(taught):
    assert taught.diagnosed(PLANNER_PLUGIN, "current") == DiagnosticStatus.OK
    assert taught.set_parameter("planner_server", "GridBased.stale_after", 0.1)
    assert taught.diagnosed(PLANNER_PLUGIN, "older than stale_after") == DiagnosticStatus.WARN
    taught.stop_publishing(LEARNED)
    assert taught.diagnosed(PLANNER_PLUGIN, "the costmap node is gone") == DiagnosticStatus.WARN
    assert takes_pavement(taught.plan(WEST, EAST).points)
    taught.give_learned(learned_costmap(empty(-1.0), RESOLUTION))
    assert taught.diagnosed(PLANNER_PLUGIN, "malformed") == DiagnosticStatus.WARN
    assert takes_pavement(taught.plan(WEST, EAST).points)


@pytest.mark.parametrize("value", [-1.0, math.nan, math.inf, "far"])
def test_refuses_a_senseless_tolerance(taught, value):
    assert not taught.set_parameter("planner_server", "GridBased.tolerance", value)
    assert takes_pavement(taught.plan(WEST, EAST).points)


def test_cleanup_then_reconfigure_keeps_parameters_and_finds_the_latched_costmap(taught):
    assert taught.set_parameter("planner_server", "GridBased.tolerance", 2.0)
    taught.change_state("planner_server", "deactivate", "cleanup", "configure", "activate")
    taught.diagnosed(PLANNER_PLUGIN, "current")
    taught.give_map(occupancy_grid(block(empty(), x=(14, 16), y=(0, 16)), RESOLUTION))
    assert takes_pavement(taught.plan(WEST, (15, 3)).points)
    assert taught.set_parameter("planner_server", "GridBased.tolerance", 0.5)
    assert taught.plan(WEST, (15, 3)).error == Code.NO_VALID_PATH


def test_with_no_learned_costmap_it_fails_clearly_or_uses_nav2s_costs_if_told_to(stack):
    start(stack)
    assert stack.diagnosed(PLANNER_PLUGIN, "is the costmap node running?") == DiagnosticStatus.ERROR
    assert stack.plan(WEST, EAST).error == Code.INVALID_PLANNER  # on which no recovery moves the robot
    assert 'failed to plan from (3.00, 3.00) to (13.00, 3.00): "no learned costmap has arrived on ' in (
        stack.server.output
    )
    assert stack.set_parameter("planner_server", "GridBased.require_learned", False)
    assert stack.plan(WEST, EAST).points[:, 1] == pytest.approx(3, abs=RESOLUTION)


def test_no_route_between_lethal_cells_that_touch_at_a_corner(stack):
    start(stack, {**MMP, "require_learned": False}, plugins=COSTMAP["plugins"][:1])
    wall = 100 * np.eye(160)
    stack.give_map(occupancy_grid(wall, RESOLUTION))
    assert stack.plan((2, 6), (6, 2)).error == Code.NO_VALID_PATH
    wall[40, 40] = 0
    stack.give_map(occupancy_grid(wall, RESOLUTION))
    assert stack.plan((2, 6), (6, 2)).points[-1] == pytest.approx((6, 2))


def test_a_long_search_is_cancelled_and_parameters_can_be_set_meanwhile(stack):
    start(stack, {**MMP, "require_learned": False}, plugins=COSTMAP["plugins"][:1])
    maze = np.zeros((3000, 3000), np.int8)
    maze[4::8, 3:] = maze[8::8, :-3] = 100
    stack.give_map(occupancy_grid(maze, RESOLUTION))
    ends = (0.15, 0.15), (299.85, 299.85)
    handle = stack.ask(*ends)
    handle.cancel_goal_async()
    assert stack.result(handle.get_result_async()).status == GoalStatus.STATUS_CANCELED

    handle = stack.ask(ends[0], (0.15, 20.15))
    assert stack.set_parameter("planner_server", "GridBased.tolerance", 1.0)
    assert stack.result(handle.get_result_async()).status == GoalStatus.STATUS_SUCCEEDED
