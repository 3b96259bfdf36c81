import numpy as np
import pytest
from lessons import DETOUR, driven, garden, planned, regret, walled

from mmp_planner_ros import Demonstration, Geometry, Grid, train
from mmp_planner_ros.demonstrations.polyline import points_at, separation
from mmp_planner_ros.files.model_file import model_from_json, model_to_json
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.generated.world import World, smooth_noise
from mmp_planner_ros.grids import Pose


def reloaded(model):
    return model_from_json(model_to_json(model))


def middle(route):
    return points_at(route, np.array([0.5]))[0]


def test_an_exact_teacher_is_matched_in_an_unseen_world():
    assert regret(train(planted_world(0, (80, 80)).demonstrations(24)), planted_world(50)) <= 0


@pytest.mark.parametrize("times", [1, 2, 4])
def test_even_one_drive_teaches_a_long_way_round(times):
    model = train(driven(garden(), [DETOUR], times))
    assert separation(planned(model, garden(), DETOUR), DETOUR) < 1


def test_learch_learns_what_no_linear_cost_can():
    def either_but_not_both(seed):
        random = np.random.default_rng(seed)
        a, b = (smooth_noise(random, (80, 80), 14) for _ in range(2))
        return World(Grid(Geometry((80, 80), 0.25), {"a": a, "b": b}), np.where(a * b > 0, 6.0, 1.0))

    demonstrations, unseen = either_but_not_both(0).demonstrations(24), either_but_not_both(1)
    linear, boosted = (
        regret(reloaded(train(demonstrations, method)), unseen) for method in ("online", "learch")
    )
    assert boosted < linear / 3


def test_wandering_does_little_harm():
    world, random = planted_world(1, (80, 80)), np.random.default_rng(0)
    wandering = [Demonstration(random.uniform(0, 20, (6, 2)), world.grid) for _ in range(6)]
    assert regret(train(world.demonstrations(24) + wandering), planted_world(51)) <= 0.03


@pytest.mark.parametrize("side", [1, -1])
def test_keeping_to_one_side_carries_over_to_another_corridor(side):
    lane = np.array([[1, 1.5], [3, 1.5 - 0.7 * side], [17, 1.5 - 0.7 * side], [19, 1.5]])
    model = reloaded(train(driven(walled(30, 200), [lane, (20, 3) - lane], 3)))
    upright = walled(200, 30)
    north, south = (
        middle(planned(model, upright, ends)) for ends in ([(1.5, 1), (1.5, 19)], [(1.5, 19), (1.5, 1)])
    )
    assert side * (north[0] - 1.5) > 0.3
    assert side * (south[0] - 1.5) < -0.3


def test_one_way_aisles_are_learned():
    def shelves(*blocks):
        return walled(70, 160, (25, 45, 40, 120), *blocks)

    def aisle(y):
        return np.array([[1.5, 3.5], [4, y], [12, y], [14.5, 3.5]])

    grid = shelves()
    model = train(driven(grid, [aisle(5.7), aisle(1.3)[::-1]], 4))
    assert middle(planned(model, grid, aisle(0)))[1] > 4.5
    assert middle(planned(model, grid, aisle(0)[::-1]))[1] < 2.5


def test_climbing_by_the_ramp_and_descending_by_the_bank_is_learned():
    y, x = np.mgrid[0:16:0.2, 0:24:0.2]
    run = np.interp(y, [6, 10], [2, 14])  # a steep bank in the south, a long ramp in the north
    layers = {"elevation": 1.5 * np.clip(0.5 + (x - 12) / run, 0, 1)}
    up, down = np.array([(2, 6.5), (6, 9.5), (18, 9.5), (22, 6.5)]), np.array([(22, 6.5), (2, 6.5)])
    model = reloaded(train(driven(Grid(Geometry(x.shape, 0.2), layers), [up, down], 4)))
    elsewhere = Grid(Geometry(x.shape, 0.2, Pose(100, 0)), layers)
    climb, descent = (middle(planned(model, elsewhere, np.add(route, (100, 0)))) for route in (up, down))
    assert climb[1] > descent[1] + 1
