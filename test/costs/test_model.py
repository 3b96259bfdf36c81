from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from mmp_planner_ros import Demonstration, Geometry, Grid, train
from mmp_planner_ros.costs.taught import Taught
from mmp_planner_ros.costs.terms.forest import Forest
from mmp_planner_ros.files.model_file import model_from_json, model_to_json
from mmp_planner_ros.generated.landscape import landscape
from mmp_planner_ros.generated.planted import planted_world

WORLDS = {
    "online": planted_world(0, (48, 64)),
    "learch": planted_world(0, (48, 64)),
    "auto": landscape(0, (100, 140)),
}


@pytest.fixture(scope="module", params=WORLDS)
def taught(request):
    world = WORLDS[request.param]
    return train(world.demonstrations(8), request.param), world


def with_gaps(grid):
    layers = {name: layer.copy() for name, layer in grid.layers.items()}
    for layer in layers.values():
        layer[20:24, 20:24] = layer[:, -10:] = np.nan
    next(iter(layers.values()))[:5, :5] = np.nan
    return Grid(grid.geometry, layers)


def test_missing_data_is_never_attractive(taught):
    model, world = replace(taught[0], locations=()), taught[1]
    seen, costmap = model.costmap(world.grid).cost, model.costmap(with_gaps(world.grid))
    assert np.percentile(seen, 10) < costmap.neutral < np.percentile(seen, 90)
    assert costmap.cost[:, -10:] == pytest.approx(costmap.neutral, rel=1e-3)
    assert costmap.cost[:5, :5].min() >= costmap.neutral * 0.999
    assert costmap.cost[20:24, 20:24].min() > seen.max()


def test_contributions_add_up_to_the_cost(taught):
    model, world = taught
    features = model.recipe.apply(with_gaps(world.grid))
    costmap = model.costmap_of(features)
    total = sum(model.contributions(features).values())
    assert total == pytest.approx(np.log(costmap.cost / costmap.neutral), abs=2e-3)


def test_a_model_survives_its_file_exactly(taught):
    model, world = taught
    text = model_to_json(model)
    assert model_to_json(model_from_json(text)) == text
    assert (model_from_json(text).costmap(world.grid).cost == model.costmap(world.grid).cost).all()


def test_a_model_knows_the_routes_it_was_taught(taught):
    model, world = taught
    assert all(model.was_taught(route.round(2)) for route in world.routes(8))
    assert not any(model.was_taught(route + 0.1) for route in [np.array([[1, 1], [9, 7.0]])])


def test_a_new_drive_along_a_taught_way_is_held_out_and_a_part_of_a_taught_one_is_not():
    random, x = np.random.default_rng(0), np.arange(0, 60, 0.1)
    drives = [np.column_stack([x, gaussian_filter1d(random.normal(0, 0.15, len(x)), 8)]) for _ in range(40)]
    taught = Taught().including(*drives[:10])
    assert not any(map(taught.overlaps, drives[10:]))
    assert taught.overlaps(drives[3][100:300].round(2))


def test_ground_beyond_all_that_was_taught_is_novel():
    world = WORLDS["online"]
    model = train(world.demonstrations(8), "online")
    mud = world.grid.layers["mud"].copy()
    mud[:4] = 3 * mud.max()
    novelty = model.novelty(model.recipe.apply(Grid(world.grid.geometry, {**world.grid.layers, "mud": mud})))
    assert novelty[:4].min() > 1 > novelty[4:].max()


def test_a_tree_reads_its_answers_as_binary_digits():
    forest = Forest(np.array([[1, 0]]), np.float32([[0.5, 10]]), np.float32([[1, 2, 4, 8]]))
    values = np.float32([[0, 20, 0, 20], [0, 0, 1, 1]])
    assert forest.terrain(values).tolist() == [1, 2, 4, 8]
    assert forest.shares(values, values[:, 0])[:, 3].tolist() == [2, 2.25]


def test_imagery_coarser_than_its_features_still_gives_a_model_that_loads():
    world = landscape(0, (40, 60))
    grid = Grid(Geometry((40, 60), 30), world.grid.layers)
    model = train([Demonstration(120 * route, grid) for route in world.routes(3)], "online")
    assert model_from_json(model_to_json(model)).weights.tolist() == model.weights.tolist()
