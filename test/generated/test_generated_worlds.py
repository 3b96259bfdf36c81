import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mmp_planner_ros.generated.landscape import landscape
from mmp_planner_ros.generated.planted import planted_world


def fitted_weights(world):
    columns = [layer.ravel().astype(float) for layer in world.grid.layers.values()]
    spread = np.std(columns, axis=1)
    scaled = (np.transpose(columns) - np.mean(columns, axis=1)) / spread
    return np.linalg.lstsq(scaled, world.true_cost.ravel() - world.true_cost.mean(), rcond=None)[0] / spread


def test_planted_worlds_differ_in_their_ground_and_not_in_their_weights():
    first, second = planted_world(0, (48, 64)), planted_world(1, (48, 64))
    assert not np.allclose(first.true_cost, second.true_cost)
    assert fitted_weights(first) == pytest.approx(fitted_weights(second), rel=1e-3, abs=0.01)
    assert_array_equal(first.true_cost, planted_world(0, (48, 64)).true_cost)


def test_regret_is_zero_for_the_optimum_and_large_for_a_straight_line():
    world = planted_world(0)
    assert [world.regret(route) for route in world.routes(3, any_angle=False)] == pytest.approx(
        [0] * 3, abs=1e-6
    )
    assert np.mean([world.regret(route) for route in world.routes(8)]) < 0
    assert np.mean([world.regret(ends) for ends in world.pairs(8)]) > 0.2


def test_the_two_teachers_see_one_landscape_and_disagree_about_it():
    road, trees = landscape(0), landscape(0, teacher="trees")
    assert_array_equal(road.grid.layers["green"], trees.grid.layers["green"])
    for teacher, other in ((road, trees), (trees, road)):
        assert np.mean([other.regret(route) for route in teacher.routes(4)]) > 0.3
