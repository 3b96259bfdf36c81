import math

import numpy as np
import pytest
from every_term import model_with_every_term

from mmp_planner_ros import Grid, train
from mmp_planner_ros.costs.grades import grades
from mmp_planner_ros.evaluation.explain import explain
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids import Pose

WORLD = planted_world(3, (64, 80), origin=Pose(5, -3, 0.7), layers=3)


@pytest.fixture(scope="module")
def model():
    return train(WORLD.demonstrations(16), "online")


def test_the_factors_and_the_drift_are_those_that_the_planner_sees():
    model, demonstrations = model_with_every_term()
    features = model.recipe.apply(demonstrations[0].grid)
    costmap, geometry = model.costmap_of(features), features.geometry
    for point in (each.points[0] for each in demonstrations):
        found, cell = explain(model, features, point), geometry.index(point)
        assert found.ratio == pytest.approx(costmap.cost[cell] / costmap.neutral, rel=0.01)
        assert math.prod(term.factor for term in found.terms) == pytest.approx(found.ratio, rel=1e-3)
        assert found.drift == pytest.approx(geometry.origin.rotation @ costmap.drift[cell], abs=0.01)


def test_mud_is_named_where_there_is_only_mud_and_more_than_was_ever_taught_is_flagged(model):
    layers = WORLD.grid.layers
    cell = np.unravel_index(
        np.argmax(layers["mud"] / 0.002 - layers["vibration"] / 900), WORLD.true_cost.shape
    )
    point = WORLD.grid.geometry.to_metres(cell)
    found = explain(model, model.recipe.apply(WORLD.grid), point)
    assert (found.terms[0].name, found.terms[0].value, found.unfamiliar) == (
        "mud",
        layers["mud"][cell],
        False,
    )
    assert found.terms[0].factor > 1
    flooded = Grid(WORLD.grid.geometry, {**layers, "mud": 3 * layers["mud"]})
    assert explain(model, model.recipe.apply(flooded), point).unfamiliar


def test_grades_rise_with_cost_from_1_to_98(model):
    costmap = model.costmap(WORLD.grid)
    expected = 1 + 97 * np.clip(
        np.log(costmap.cost / costmap.cheap) / math.log(costmap.dear / costmap.cheap), 0, 1
    )
    assert np.abs(grades(costmap) - expected).max() < 0.51
