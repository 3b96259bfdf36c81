"""What the trainer reads from a running global costmap gives that costmap's own cells."""

import numpy as np
import pytest
from stack import GLOBAL_COSTMAP, MMP, occupancy_grid

from mmp_planner_ros.grids import Geometry, Grid
from mmp_planner_ros.nodes.global_costmap import GlobalCostmap

INFLATION = {"plugin": "nav2_costmap_2d::InflationLayer", "inflation_radius": 1.0, "cost_scaling_factor": 2.0}


@pytest.mark.parametrize(
    "robot",
    [
        {"robot_radius": 0.22, "footprint_padding": 0.01},
        {"footprint": "[[0.7, 0.35], [0.7, -0.35], [-0.3, -0.35], [-0.3, 0.35]]", "footprint_padding": 0.06},
    ],
    ids=["round", "oblong"],
)
def test_training_sees_walls_as_nav2_does(stack, robot):
    walls = np.zeros((80, 100))
    walls[40, 30], walls[10:30, 70] = 100, 100
    stack.fix("map", "base_link")
    stack.latch("map", occupancy_grid(walls, 0.05))
    stack.start_planner({"GridBased": MMP}, plugins=["static_layer", "halo"], halo=INFLATION, **robot)
    costs = stack.give_map(occupancy_grid(walls, 0.05))
    costmap = GlobalCostmap(stack.node, GLOBAL_COSTMAP)
    inflation = stack.wait(lambda: costmap.poll() or costmap.inflation, "the costmap's parameters")
    ours = inflation.nav2_cost(Grid(Geometry(walls.shape, 0.05), {"occupancy": walls}))
    assert np.array_equal(ours, costs)
