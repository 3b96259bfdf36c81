"""More teaching never makes a model worse: errands, bad cells, new layers and few routes."""

from functools import cache

import numpy as np
import pytest
from lessons import driven, walled
from scipy.ndimage import gaussian_filter1d

from mmp_planner_ros import Demonstration, Geometry, Grid, train
from mmp_planner_ros.costs.terms.side import KeepToSide
from mmp_planner_ros.demonstrations.polyline import resample
from mmp_planner_ros.generated.world import World, smooth_noise
from mmp_planner_ros.planning.navigate import Navigator

both_methods = pytest.mark.parametrize("method", ["auto", "online"])


@cache
def marsh(seed):
    """Bogs that one noisy layer shows, beside a layer that means nothing."""
    random, shape = np.random.default_rng(seed), (160, 160)
    bog = smooth_noise(random, shape, 12) > 1.0
    layers = {"moisture": bog + random.normal(0, 0.15, shape), "signal": smooth_noise(random, shape, 10)}
    return World(Grid(Geometry(shape, 0.25), layers), np.where(bog, np.float32(20), np.float32(1)))


def wet_metres(world, route):
    return 0.1 * np.count_nonzero(world.true_cost[world.grid.geometry.index(resample(route, 0.1))] > 1)


def ends(world, count, across_a_bog):
    random, found = np.random.default_rng(1), []
    while len(found) < count:
        pair = random.uniform(2, 38, (2, 2))
        dry_ends = (world.true_cost[world.grid.geometry.index(pair)] == 1).all()
        wet = wet_metres(world, pair)
        if dry_ends and 8 < np.linalg.norm(pair[1] - pair[0]) < 25 and (wet > 2 if across_a_bog else not wet):
            found.append(pair)
    return found


def best_route(world, pair):
    return Navigator(world.grid.geometry, world.true_cost).route(*pair)


def wobbly(route, random, metres=0.15):
    points = resample(route, 0.2)
    noise = gaussian_filter1d(random.normal(size=points.shape), 8, axis=0)
    return points + metres * noise / noise.std() * np.sin(np.linspace(0, np.pi, len(points)))[:, None] ** 0.3


def bog_lessons(world):
    return [Demonstration(best_route(world, pair), world.grid) for pair in ends(world, 12, True)]


def crossings(model, world):
    """Of 30 plans whose straight line crosses a bog, how many still do where the best route does not."""
    navigator = model.costmap(world.grid).navigator()
    pairs = ends(world, 30, True)
    return sum(
        wet_metres(world, navigator.route(*pair)) > wet_metres(world, best_route(world, pair)) + 1
        for pair in pairs
    )


@both_methods
def test_hundreds_of_wobbly_errands_do_not_erase_a_lesson(method):
    world, random = marsh(0), np.random.default_rng(0)
    errands = [Demonstration(wobbly(pair, random), world.grid) for pair in ends(world, 400, False)]
    assert crossings(train(bog_lessons(world) + errands, method), marsh(1)) <= 3


@both_methods
@pytest.mark.parametrize(("cells", "value"), [(3, -32768), (1, 150), (3, 32767)])
def test_bad_cells_do_not_disable_their_layer(method, cells, value):
    world = marsh(0)
    route = best_route(world, ends(world, 13, True)[-1])
    moisture = world.grid.layers["moisture"].copy()
    row, col = world.grid.geometry.index(resample(route, 0.25)[20])
    moisture[row : row + cells, col : col + cells] = value
    spoiled = Demonstration(route, Grid(world.grid.geometry, {**world.grid.layers, "moisture": moisture}))
    assert crossings(train([*bog_lessons(world), spoiled], method), marsh(1)) <= 3


@both_methods
def test_routes_from_before_a_new_layer_are_all_used(method):
    def with_dust(world):
        dust = smooth_noise(np.random.default_rng(5), (160, 160), 8)
        return World(Grid(world.grid.geometry, {**world.grid.layers, "dust": dust}), world.true_cost)

    verdicts, newer = [], bog_lessons(with_dust(marsh(2)))[:1]
    model = train(bog_lessons(marsh(0)) + newer, method, on_verdict=verdicts.append)
    assert ([each.outcome for each in verdicts], model.steps) == (["used"] * 13, 13)
    assert "dust" in model.recipe.layers
    assert crossings(model, with_dust(marsh(1))) <= 3


@both_methods
@pytest.mark.parametrize("seed", range(4))
def test_a_teacher_with_no_preferred_side_gets_no_direction(method, seed):
    random = np.random.default_rng(seed)
    grid = walled(200, 260, *((row, row + 45, col, col + 60) for row in (30, 115) for col in (30, 140)))
    navigator = train(driven(grid, [[(1.5, 1.5), (9, 1.5)]], 1)).costmap(grid).navigator()
    spots = np.array([(x, y) for x in (1.5, 11.5, 23) for y in (1.5, 9.5, 18)])
    pairs = [random.choice(spots, 2, replace=False) for _ in range(16)]
    trips = [
        Demonstration(wobbly(navigator.route(*pair), random, 0.12), grid, intent="trip") for pair in pairs
    ]
    model = train(trips, method)
    assert model.costmap(grid).drift is None
    assert not any(isinstance(term, KeepToSide) for _, term in (model.factor.terms if model.factor else ()))


@both_methods
def test_terrain_gentler_than_any_driven_is_not_expensive(method):
    """The teacher keeps to a banked, rough track between boulders."""
    random, (y, x) = np.random.default_rng(0), np.mgrid[0:30:0.2, 0:60:0.2]
    centre = 15 + 6 * np.sin(x / 7)
    boulders = (np.abs(y - centre) > 2.5) * np.maximum(smooth_noise(random, x.shape, 3), 0)
    grid = Grid(Geometry(x.shape, 0.2), {"elevation": 0.08 * y + random.normal(0, 0.01, x.shape) + boulders})
    track = np.column_stack([x[0], centre[0]])
    model = train([Demonstration(track[first : first + 150], grid) for first in range(5, 145, 20)], method)
    elsewhere = Grid(Geometry(x.shape, 0.2, (500, 0, 0)), grid.layers)
    cost = model.costmap(elsewhere).cost
    flat = model.costmap(Grid(elsewhere.geometry, {"elevation": np.zeros(x.shape)})).cost
    on_track = np.median(cost[np.abs(y - centre) < 1])
    assert flat.max() <= 1.02 * on_track < np.median(cost[boulders > 0.3]) / 1.3
