import numpy as np
import pytest
from lessons import walled

from mmp_planner_ros import Geometry, Model
from mmp_planner_ros.costs.speed_mask import Limits, braking, combined, percentages
from mmp_planner_ros.grids import Pose


def test_braking_begins_early_enough_and_not_through_a_wall():
    grid = walled(120, 400, (58, 62, 0, 400), resolution=0.05)
    speed = np.full(grid.geometry.shape, 1.5, np.float32)
    speed[:58, 300:] = 0.3
    geometry, limits = braking(speed, Model.untrained().costmap(grid), 0.5)
    before = np.linspace(0, 4, 41)
    driven = limits[geometry.index(np.c_[15.01 - before, np.full(41, 1.5)])]
    np.testing.assert_allclose(driven, np.minimum(np.sqrt(0.3**2 + before), 1.5), atol=0.01)
    assert limits[geometry.index((17, 3.5))] == pytest.approx(1.5)


@pytest.mark.parametrize("resolution", [0.02, 0.1, 0.15, 1.0])
def test_a_combined_mask_is_upright_and_lifts_no_limit(resolution):
    random = np.random.default_rng(0)
    own = Limits(Geometry((30, 40), resolution, Pose(-0.33, 0.27, 0.5)), np.ones((30, 40), np.float32))
    own.values[random.random((30, 40)) < 0.05] = 0.2
    geometry, least = combined([own, Limits(Geometry((50, 50), 0.1), np.full((50, 50), 0.6, np.float32))])
    spots = own.geometry.to_metres(random.uniform(-0.5, (29.5, 39.5), (20_000, 2)))
    assert not geometry.origin.yaw
    assert (least[geometry.index(spots)] <= own.values[own.geometry.index(spots)]).all()
    assert np.float32(0.6) in least


def test_a_percentage_neither_stops_the_robot_nor_exceeds_its_top_speed():
    assert percentages(np.array([0, 0.001, 0.359, 1, 7, np.nan])).tolist() == [1, 1, 35, 100, 100, -1]
