import numpy as np
import pytest

from mmp_planner_ros import Demonstration, Geometry, Grid, train
from mmp_planner_ros.features import inflation
from mmp_planner_ros.features.inflation import INSCRIBED, LETHAL, Inflation


def test_the_inscribed_radius_is_nav2s():
    assert Inflation().inscribed_radius == pytest.approx(0.2255, abs=1e-4)
    assert Inflation(1.0, footprint_padding=0).inscribed_radius == pytest.approx(np.cos(np.pi / 16))


def test_inflation_is_nav2s():
    occupancy = np.zeros((2, 20))
    occupancy[:, 0], occupancy[1, [2, 8]] = 100, np.nan
    cost = Inflation().nav2_cost(Grid(Geometry((2, 20), 0.05), {"occupancy": occupancy}))
    assert cost[0, [0, 1, 4, 5, 10, 14, 15]].tolist() == [254, 253, 253, 234, 110, 60, 0]
    assert cost[1, [2, 8]].tolist() == [253, 255]


def test_a_model_of_format_1_inflates_as_it_was_trained():
    grid = Grid(Geometry((1, 12), 0.05), {"occupancy": [[100] + [0] * 10 + [90]]})
    old = Inflation.from_json({"robot_radius": 0.245, "inflation_radius": 0.7, "cost_scaling_factor": 3})
    assert old.nav2_cost(grid)[0, [5, 11]].tolist() == [248, 100]
    assert Inflation(0.245).nav2_cost(grid)[0, [5, 11]].tolist() == [
        INSCRIBED,
        LETHAL,
    ]


def test_graded_walls_block_as_full_ones_do():
    def route(wall):
        occupancy = np.zeros((60, 100))
        occupancy[:40, 49:52] = wall
        grid = Grid(Geometry(occupancy.shape, 0.1), {"occupancy": occupancy})
        model = train([Demonstration([(1, 1), (5, 4.8), (9, 1)], grid)], "online")
        return model.costmap(grid).navigator().route((2, 1), (8, 2))

    assert (
        route(90)[:, 1].max() == pytest.approx(route(100)[:, 1].max(), abs=0.1) and route(90)[:, 1].max() > 4
    )


def test_inflating_in_bands_changes_nothing(monkeypatch):
    occupancy = 100 * (np.random.default_rng(0).random((90, 70)) < 0.003)
    grid = Grid(Geometry(occupancy.shape, 0.05), {"occupancy": occupancy})
    whole = Inflation().nav2_cost(grid)
    monkeypatch.setattr(inflation, "BAND", 8)
    np.testing.assert_array_equal(Inflation().nav2_cost(grid), whole)
