"""What takeovers teach, and what temporary obstacles do not."""

from dataclasses import replace

import numpy as np
import pytest
from lessons import planned

from mmp_planner_ros import Demonstration, Geometry, Grid, evaluate, train
from mmp_planner_ros.demonstrations.polyline import points_at, resample
from mmp_planner_ros.features.inflation import Inflation
from mmp_planner_ros.generated.warehouse import AISLES, down_the_aisle, warehouse
from mmp_planner_ros.learning.speed import cruising

SITE = warehouse()
WEST, EAST = (3.0, 6.0), (27.0, 6.0)
HALL = Geometry((120, 300), 0.1)
OPEN = Grid(HALL, {"occupancy": np.zeros(HALL.shape)})


@pytest.fixture(params=["auto", "online"])
def method(request):
    return request.param


def trip(*corners, grid=SITE, **fields):
    return Demonstration(resample(np.array(corners, float), 0.1), grid, intent="trip", **fields)


def takeover(*corners, **fields):
    return trip(*corners, abandoned=np.array([WEST, EAST]), **fields)


def disc(x, y, radius=0.35):
    return (x, y) + radius * np.column_stack([np.cos(angles := np.arange(0, 6.3, 0.2)), np.sin(angles)])


def aisle(model, start=WEST, goal=EAST):
    middle = points_at(planned(model, SITE, [start, goal]), np.array([0.5]))[0, 1]
    return int(np.abs(middle - np.array(AISLES)).argmin())


def is_untaught(model, grid=SITE):
    costmap = model.costmap(grid)
    return np.ptp(costmap.cost) < 1e-3 * costmap.cost.min() and costmap.drift is None


@pytest.mark.parametrize(
    ("route", "taught"),
    [
        ([(4, 6), (6, 10), (24, 10), EAST], 2),
        ([(4, 6), (6, 10), (12, 10)], 2),
        ([(11, 6), (5.8, 6), (5.8, 10), (9, 10)], 2),
        ([(5, 6), (6, 14), (8, 14)], 3),
        ([(6, 10), (15, 10)], 2),
    ],
    ids=["to the goal", "handed back", "backed out first", "just into a far aisle", "after a pause"],
)
def test_a_takeover_holds_for_the_same_goal_from_the_original_start(method, route, taught):
    verdicts = []
    model = train([takeover(*route)], method, on_verdict=verdicts.append)
    assert aisle(model) == taught and verdicts[0].followed
    assert aisle(model, (3, 2), (27, 2)) == 0


@pytest.mark.parametrize(
    "route",
    [[(5, 6), (2, 14)], [(12, 6), (5, 6)], [(24.5, 6), (24.5, 10), (18, 10)]],
    ids=["to a corner", "only back", "away from the goal"],
)
def test_a_takeover_that_goes_elsewhere_teaches_nothing_of_the_goal(method, route):
    verdicts = []
    model = train([takeover(*route)], method, on_verdict=verdicts.append)
    assert aisle(model) == 1 and "takeover" not in verdicts[0].reason


def test_the_abandoned_plan_is_beaten_by_a_margin_where_our_planner_would_not_have_taken_it(method):
    start, goal = (3.0, 8.05), (27.0, 8.05)
    model = train([trip(start, (6.3, 10), (12, 10), abandoned=down_the_aisle(1, start, goal))], method)
    assert aisle(model, (3, 7.7), (27, 7.7)) == 2


def test_what_nav2_drove_before_a_takeover_is_no_lesson(method):
    odd = np.array([(1, 1), (5, 9), (9, 1), (29, 1)], float)
    model = train([trip((14, 1), (19, 5), (24, 3), grid=OPEN, abandoned=odd)], method)
    assert planned(model, OPEN, [(1, 1), (9, 1)])[:, 1].max() < 1.3
    assert planned(model, OPEN, [(12, 1), (29, 1)])[:, 1].max() > 4


@pytest.mark.parametrize("width", [1.2, 2.5])
@pytest.mark.parametrize(
    "obstacles", [disc(15, 6), disc(15, 6.5), resample(np.array([(18.0, 6), (13, 6)]), 0.1)]
)
def test_a_swerve_round_a_temporary_obstacle_leaves_no_lesson(method, width, obstacles):
    swerve = trip(WEST, (10, 6), (13, 6 + width + 0.3), (17, 6 + width + 0.3), (20, 6), EAST, grid=OPEN)
    verdicts = []
    model = train([replace(swerve, obstacles=obstacles)], method, on_verdict=verdicts.append)
    assert is_untaught(model, OPEN) and "a temporary obstacle explains" in verdicts[0].reason


def test_the_same_swerve_is_a_lesson_if_the_obstacle_was_not_in_the_way(method):
    swerve = trip(WEST, (10, 6), (15, 8), (20, 6), EAST, grid=OPEN, obstacles=disc(15, 4))
    assert not is_untaught(train([swerve], method), OPEN)


@pytest.mark.parametrize(("radius", "is_lesson"), [(0.22, True), (0.8, False)])
def test_what_is_in_the_way_depends_on_the_robots_size(method, radius, is_lesson):
    swerve = trip(WEST, (10, 6), (15, 8), (20, 6), EAST, grid=OPEN, obstacles=disc(15, 4.9, 0.1))
    model = train([swerve], method, inflation=Inflation(radius, inflation_radius=1.0))
    assert is_untaught(model, OPEN) != is_lesson


def test_swerves_onto_other_terrain_do_not_make_it_cheap(method):
    verge = np.zeros(HALL.shape)
    verge[70:] = 1
    grid = Grid(HALL, {"occupancy": np.zeros(HALL.shape), "verge": verge})
    swerves = [
        trip(
            (x - 5, 6),
            (x - 3, 6),
            (x - 1, 8),
            (x + 1, 8),
            (x + 3, 6),
            (x + 5, 6),
            grid=grid,
            obstacles=disc(x, 6),
        )
        for x in range(6, 25, 3)
    ]
    assert is_untaught(train(swerves, method), grid)


def test_an_aisle_that_was_blocked_neither_teaches_nor_overrules(method):
    other, usual = down_the_aisle(2, WEST, EAST), down_the_aisle(1, WEST, EAST)
    assert is_untaught(train([takeover((5, 6), (6, 10), (12, 10), obstacles=disc(9, 6))], method))
    assert aisle(train([trip(*other), trip(*usual, obstacles=disc(12, 10))], method)) == 2
    assert aisle(train([trip(*other, obstacles=disc(12, 7.1, 0.1))], method)) == 2


def test_a_swerve_is_scored_against_a_plan_round_its_obstacle():
    swerve = trip((10, 6), (15, 7.3), (20, 6), grid=OPEN)
    model = train([trip(WEST, EAST, grid=OPEN)])
    plain, explained = evaluate(model, [swerve, replace(swerve, obstacles=disc(15, 5.9))]).routes
    assert explained.errors.learned < 0.3 < plain.errors.learned


def test_slowing_for_a_temporary_obstacle_teaches_no_speed():
    straight = trip(WEST, EAST, grid=OPEN)
    seconds = np.where(np.abs(straight.points[:, 0] - 15) < 1, 0.3, 0.1)
    timed = replace(straight, stamps=np.cumsum(seconds))
    assert cruising(timed)[:, 2].min() < 0.5
    assert cruising(replace(timed, obstacles=disc(15, 6.8)))[:, 2].min() > 0.9
