"""The plugin's rules, through the ROS-free code that it is built on."""

import threading

import numpy as np
import pytest
from scipy import ndimage

from mmp_planner_ros import MmpError, NoRouteError, _core
from mmp_planner_ros.grids.geometry import Geometry, Pose
from mmp_planner_ros.planning.navigate import Navigator, nav2_factor
from mmp_planner_ros.planning.search import trace

INSCRIBED, LETHAL, UNKNOWN = 253, 254, 255
YARD = Geometry((120, 160), 0.1, Pose(-2, -1))  # x from -2 to 14, y from -1 to 11


def centres(geometry):
    return np.moveaxis(geometry.to_metres(np.moveaxis(np.indices(geometry.shape), 0, -1)), -1, 0)


X, Y = centres(YARD)
ONES = np.ones(YARD.shape)
FREE = np.zeros(YARD.shape, np.uint8)


def inflated(obstacles):
    distance = ndimage.distance_transform_edt(~obstacles) * YARD.resolution
    slope = 252 * np.exp(-3 * (distance - 0.22))
    return np.select([obstacles, distance <= 0.22, distance <= 0.7], [LETHAL, INSCRIBED, slope]).astype(
        np.uint8
    )


def under(route, layer):
    return layer.ravel()[trace(YARD.to_cells(route), YARD.shape).cells]


def plugin(learned=None, nav2_cost=FREE, frame=(0, 0, 0)):
    return _core.Navigator(learned or _core.LearnedCostmap(YARD, ONES), YARD, nav2_cost, frame, 0.5, True)


def failure(navigator, start, goal, **options):
    with pytest.raises(MmpError) as caught:
        navigator.route(start, goal, **options)
    return caught.value.failure


def pavement(x, y):
    """Cheap ground from (0, 0) up to y = 10, across, and down to (10, 0): 30 m, round 10 m of lawn."""
    return np.where((np.abs(x - 5) < 4.5) & (y < 9.5), 5.0, 1.0)


def test_nav2s_factor():
    costs = np.array([0, 63, 252, INSCRIBED, LETHAL, UNKNOWN], np.uint8)
    assert nav2_factor(costs).tolist() == [1, 2, 5, np.inf, np.inf, 5]
    assert nav2_factor(costs, allow_unknown=False)[-1] == np.inf


def test_the_pavement_is_taken_until_it_is_blocked():
    assert Navigator(YARD, pavement(X, Y)).route((0, 0), (10, 0))[:, 1].max() > 9.4
    barrier = inflated((np.abs(X - 5) < 0.2) & (Y > 8))
    assert Navigator(YARD, pavement(X, Y), barrier).route((0, 0), (10, 0))[:, 1].max() < 1


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_a_person_on_the_lane_is_passed_at_the_inflation_distance_at_any_learned_scale(scale):
    distance = np.hypot(X - 5, Y - 5)
    lane = scale * np.where(np.abs(Y - 5) < 0.5, 1, 1.5)
    route = Navigator(YARD, lane, inflated(distance < 0.25)).route((0, 5), (10, 5))
    assert 0.6 < under(route, distance).min() - 0.25 < 0.9


@pytest.mark.parametrize(("neutral", "keeps_to_window"), [(5, True), (1, False)])
def test_ground_beyond_the_learned_window_has_the_neutral_cost(neutral, keeps_to_window):
    window = Geometry((20, 80), 0.1, Pose(0, 0))
    learned = _core.LearnedCostmap(window, np.full(window.shape, 2), neutral=neutral)
    route = plugin(learned).route((0.5, 1.8), (12, 2.5))
    assert route[-1].tolist() == [12, 2.5]
    assert (under(route, (X < 8) & (Y < 2)).mean() > 0.5) == keeps_to_window


def test_ends_outside_nav2s_costmap_and_cancelling():
    navigator = Navigator(YARD, ONES)
    assert failure(navigator, (0, 0), (14.1, 0)) == "goal_outside"
    assert failure(navigator, (0, -1.1), (1, 0)) == failure(navigator, (np.nan, 0), (1, 0)) == "start_outside"
    cancel = threading.Event()
    cancel.set()
    assert failure(navigator, (0, 0), (9, 9), cancel=cancel) == "cancelled"


@pytest.mark.parametrize("resolution", [0.04, 0.1, 0.25])
@pytest.mark.parametrize("frame", [Pose(), Pose(3, -7, 2.0)])
def test_another_frame_resolution_and_origin_give_the_same_route(resolution, frame):
    source = Geometry((round(24 / resolution),) * 2, resolution, frame.inverse().compose(Pose(-3, -9, 0.3)))
    x, y = np.moveaxis(frame.apply(np.stack(centres(source), axis=-1)), -1, 0)
    route = plugin(_core.LearnedCostmap(source, pavement(x, y)), frame=frame).route((0, 0), (10, 0))
    assert under(route, ndimage.minimum_filter(pavement(X, Y), 5)).max() == 1
    assert np.linalg.norm(np.diff(route, axis=0), axis=1).sum() == pytest.approx(28, abs=0.6)


def test_a_lane_finer_than_nav2s_cells_still_counts():
    source = Geometry((480, 640), 0.025, YARD.origin)
    cost = np.ones(source.shape)
    cost[240] = 1e-3  # at y = 5, and under no centre of Nav2's cells
    route = plugin(_core.LearnedCostmap(source, cost)).route((-1, 4.5), (13, 4.5))
    assert route[:, 1].max() > 5


@pytest.mark.parametrize("frame", [Pose(), Pose(1, 2, np.pi / 2), Pose(0, 0, -2.5)])
def test_drift_turns_with_its_grid(frame):
    source = Geometry((100, 100), 0.3, frame.inverse().compose(Pose(-5, -12, 0.4)))
    y = frame.apply(np.stack(centres(source), axis=-1))[..., 1]
    keep_right = 0.5 * np.sign(y - 5)[..., None] * (np.cos(0.4), -np.sin(0.4))  # along the grid's axes
    navigator = plugin(_core.LearnedCostmap(source, np.ones(source.shape), keep_right), frame=frame)
    assert under(navigator.route((0, 5), (12, 5)), Y).mean() < 4.9
    assert under(navigator.route((12, 5), (0, 5)), Y).mean() > 5.1


def test_unknown_cells_are_crossed_at_a_cost_or_never():
    patch, river = np.hypot(X - 5, Y - 5) < 1, np.abs(X - 5) < 1
    assert not under(Navigator(YARD, ONES, patch * UNKNOWN).route((0, 5), (10, 5)), patch).any()
    assert under(Navigator(YARD, ONES, river * UNKNOWN).route((0, 5), (10, 5)), river).any()
    strict = Navigator(YARD, ONES, river * UNKNOWN, allow_unknown=False)
    assert failure(strict, (0, 5), (10, 5)) == "no_route"
    with pytest.raises(NoRouteError, match=r"goal \(5.00, 5.00\) is on unknown ground"):
        strict.route((0, 5), (5, 5))


def test_an_inscribed_start_takes_the_short_way_out():
    nav2_cost = inflated((np.abs(X - 5.05) < 0.01) & (Y < 8))
    route = Navigator(YARD, ONES, nav2_cost).route((4.85, 2), (6, 2))
    assert route[0].tolist() == [4.85, 2]
    assert (under(route, nav2_cost) == INSCRIBED).sum() == 1
    assert under(route, nav2_cost).max() < LETHAL


def test_the_way_out_is_never_through_a_lethal_cell_nor_long():
    nav2_cost = np.select([X > 5.1, X > 5, X > 4.5], [0, LETHAL, INSCRIBED])
    navigator = Navigator(YARD, ONES, nav2_cost)
    assert failure(navigator, (4.93, 2.05), (8, 2)) == "no_route"
    assert failure(navigator, (5.05, 2), (8, 2)) == "start_blocked"
    assert failure(Navigator(YARD, ONES, (X < 5) * INSCRIBED), (4, 2), (8, 2)) == "start_blocked"


def test_the_way_out_passes_over_a_pocket_but_not_through_a_narrow_door():
    nav2_cost = (np.abs(X - 5) < 0.3) * INSCRIBED
    nav2_cost[YARD.index((5.05, 2.05))] = 0
    navigator = Navigator(YARD, ONES, nav2_cost)
    assert navigator.route((4.95, 2.05), (0, 2))[-1].tolist() == [0, 2]
    assert failure(navigator, (4.95, 2.05), (8, 2)) == "no_route"


def test_a_blocked_goal_moves_to_the_nearest_free_cell_within_tolerance():
    nav2_cost = (np.abs(X - 5) < 0.4) * LETHAL
    assert Navigator(YARD, ONES, nav2_cost).route((0, 0), (4.8, 5.05))[-1] == pytest.approx((4.55, 5.05))
    assert failure(Navigator(YARD, ONES, nav2_cost, tolerance=0.2), (0, 0), (4.8, 5.05)) == "goal_blocked"


def test_a_blocked_goal_moves_only_to_a_cell_that_can_be_reached():
    navigator = Navigator(YARD, ONES, (np.abs(X - 5) < 0.2) * LETHAL)
    assert navigator.route((0, 0), (5.15, 5.05))[-1] == pytest.approx((4.75, 5.05))
    assert failure(navigator, (0, 0), (5.23, 5.05)) == "no_route"  # free, but behind the wall


def test_no_route_between_lethal_cells_that_touch_at_a_corner():
    assert failure(Navigator(YARD, ONES, np.eye(*YARD.shape) * LETHAL), (0, 8), (8, 0)) == "no_route"


def test_poses_are_even_and_face_along_the_route_but_the_last():
    poses = plugin().poses(plugin().route((0, 0), (3, 4)), np.pi / 2, 0.1)
    assert poses[:, :2] == pytest.approx(np.linspace((0, 0), (3, 4), 51))
    assert poses[:, 2] == pytest.approx([np.arctan2(4, 3)] * 50 + [np.pi / 2])


@pytest.mark.parametrize("goal", [(1.01, 1.01), (1.04, 1.02)])
def test_start_and_goal_in_one_cell(goal):
    poses = plugin().poses(plugin().route((1.01, 1.01), goal), 1.5, 0.1)
    assert poses[0, :2].tolist() == [1.01, 1.01]
    assert poses[-1].tolist() == [*goal, 1.5]
    assert np.isfinite(poses).all()


@pytest.mark.parametrize("spacing", [0.05, 0.1, 0.7, np.inf])
def test_poses_cut_no_blocked_corner(spacing):
    for seed in range(10):
        rubble = (np.random.default_rng(seed).random(YARD.shape) < 0.1) & (np.abs(X - 5) < 4)
        navigator = plugin(nav2_cost=rubble * LETHAL)
        points = navigator.poses(navigator.route((0, 0), (10, 9)), 0, spacing)[:, :2]
        steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
        assert not under(points, rubble).any()
        assert 0 < steps.min() <= steps.max() <= spacing + 1e-9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cost": np.ones(5)}, "5 costs for 19200 cells"),
        ({"cost": ONES * np.nan}, "is nan"),
        ({"cost": ONES * 0}, "is 0"),
        ({"cost": -ONES}, "is -1"),
        ({"cost": ONES * np.inf}, "block nothing"),
        ({"drift": ONES * 0}, "two a cell"),
        ({"drift": np.ones((*YARD.shape, 2))}, "below 1"),
        ({"neutral": 0}, "neutral_cost is 0"),
        ({"expensive": np.nan}, "dear_cost is nan"),
        ({"cheap": 2}, "above dear_cost"),
    ],
)
def test_a_malformed_costmap_is_refused(change, message):
    with pytest.raises(MmpError, match=message):
        _core.LearnedCostmap(**{"geometry": YARD, "cost": ONES} | change)


def test_malformed_rules_are_refused():
    with pytest.raises(MmpError, match="tolerance"):
        Navigator(YARD, ONES, tolerance=np.nan)
    with pytest.raises(MmpError, match="0 to 255"):
        Navigator(YARD, ONES, ONES * np.inf)
    with pytest.raises(MmpError, match="origin"):
        plugin(frame=(np.nan, 0, 0))
    with pytest.raises(MmpError, match="spacing"):
        plugin().poses(np.array([[0, 0], [1, 1]]), 0, 0)


def test_blending_never_lowers_blocks_or_fills_and_keeps_inflations_slope():
    strip = Geometry((5, 256), 1.0)
    cost = np.tile([[0.5], [1], [2], [4], [99]], 256)
    nav2_cost = np.tile(np.arange(256, dtype=np.uint8), (5, 1))
    learned = _core.LearnedCostmap(strip, cost, cheap=1, expensive=4)
    blended = _core.blend(learned, strip, nav2_cost, 200, (0, 0, 256, 5), Pose()).astype(int)
    assert blended[:, 0].tolist() == [0, 0, 100, 200, 200]
    assert (blended >= nav2_cost).all()
    assert (blended[:, :INSCRIBED] < INSCRIBED).all()
    assert (blended[:, INSCRIBED:] == nav2_cost[:, INSCRIBED:]).all()
    assert (blended[:, 5:INSCRIBED] > blended[:, : INSCRIBED - 5]).all()


def test_blending_keeps_to_its_window_and_takes_unseen_ground_as_neutral():
    patch = Geometry((1, 1), 1.0, Pose(1, 0))
    learned = _core.LearnedCostmap(patch, np.array([[4]]), neutral=2, cheap=1, expensive=4)
    blended = _core.blend(learned, Geometry((2, 4), 1.0), np.zeros((2, 4)), 200, (-5, -5, 3, 1), Pose())
    assert blended.tolist() == [[100, 200, 100, 0], [0, 0, 0, 0]]
