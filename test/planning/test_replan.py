"""A replan builds on the last plan to the same goal, and must be as good as a fresh one."""

import numpy as np
import pytest
from scipy import ndimage

from mmp_planner_ros import Geometry, Grid, MmpError, NoRouteError, _core, plan
from mmp_planner_ros.demonstrations.polyline import resample
from mmp_planner_ros.features.inflation import Inflation
from mmp_planner_ros.planning.navigate import nav2_factor
from mmp_planner_ros.planning.search import trace

HALL = Geometry((241, 403), 0.05)
START, GOAL = (1.0, 2.0), (19.0, 2.5)


def nav2_cost(obstacles):
    return Inflation().nav2_cost(Grid(HALL, {"occupancy": 100.0 * obstacles}))


def navigator(costs, learned=None, drift=None):
    learned = _core.LearnedCostmap(HALL, np.ones(HALL.shape) if learned is None else learned, drift)
    return _core.Navigator(learned, HALL, costs, (0, 0, 0), 0.5, True)


def wall(*doors):
    """Across the hall at x = 10, with a door 1 m wide at each y."""
    obstacles = np.zeros(HALL.shape, bool)
    obstacles[:, 200] = True
    for y in doors:
        obstacles[round(y * 20) - 10 : round(y * 20) + 10] = False
    return nav2_cost(obstacles)


@pytest.mark.parametrize("seed", range(8))
def test_a_drive_among_people_is_always_within_a_percent_of_a_fresh_plan(seed):
    rng = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(rng.standard_normal((4, *HALL.shape)), (0, 15, 15))
    fields /= np.abs(fields).max()
    learned, drift = np.exp(fields[0]), 0.4 * np.moveaxis(fields[1:3], 0, -1) if seed % 2 else None
    learned *= rng.uniform(1, 2, HALL.shape) if seed % 8 > 5 else 1
    fixed = fields[3] > 0.45
    fixed[:, :40] = fixed[:, -40:] = fixed[-30:] = False
    people = np.zeros(HALL.shape, bool)
    driving, start = navigator(nav2_cost(fixed), learned, drift), START
    for _ in range(15):
        people &= rng.random(HALL.shape) < (0.5 if seed % 4 < 2 else 1)
        people[tuple(rng.integers((0, 0), (200, 360), (2, 2)).T)] = True
        costs = nav2_cost(fixed | people)
        cost = learned * nav2_factor(costs)
        if cost[HALL.index(start)] == np.inf:
            continue

        def cost_of(route, cost=cost):
            pieces = trace(HALL.to_cells(route), HALL.shape)
            return cost.ravel()[pieces.cells] @ pieces.efforts(drift)

        route = driving.replan(costs, start, GOAL)
        assert route[[0, -1]].tolist() == [list(start), list(GOAL)]
        assert cost_of(route) <= 1.01 * cost_of(navigator(costs, learned, drift).route(start, GOAL))
        assert (
            cost_of(route)
            <= 1.01 * plan(cost, *HALL.to_cells([start, GOAL]), drift=drift, any_angle=False).cost
        )
        start = tuple(resample(route, 0.1)[10] + rng.normal(0, 0.02, 2))


def test_a_door_that_opens_is_taken_and_one_that_shuts_is_left():
    driving = navigator(wall(10))
    for step, doors in enumerate([(10,), (10,), (10, 6), (10, 6, 2), (10, 6), (10,)]):
        route = driving.replan(wall(*doors), (1 + 0.1 * step, 2), GOAL)
        assert np.interp(10, *route.T) == pytest.approx(doors[-1], abs=0.4)


def test_the_route_ahead_stays_as_it_was_while_nothing_changes():
    driving = navigator(wall(10))
    first = driving.replan(wall(10), START, GOAL)
    second = driving.replan(wall(10), resample(first, 0.1)[10], GOAL)
    assert np.array_equal(second[abs(second[:, 0] - 10) < 1], first[abs(first[:, 0] - 10) < 1])


def test_another_goal_and_a_failure_each_give_a_fresh_plan():
    driving, fresh = navigator(wall(2, 10)), navigator(wall(2, 10))
    for ends in [(START, GOAL), (START, (19, 11))]:
        assert np.array_equal(driving.replan(wall(2, 10), *ends), fresh.route(*ends))
    with pytest.raises(NoRouteError):
        driving.replan(wall(), START, (19, 11))
    assert np.array_equal(driving.replan(wall(2, 10), START, (19, 11)), fresh.route(START, (19, 11)))
    with pytest.raises(MmpError, match="one value a cell"):
        driving.replan(np.zeros(3), START, GOAL)
