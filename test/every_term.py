"""A small model with every kind of term, whether or not validation would have kept it."""

from dataclasses import replace
from functools import cache

import numpy as np

from mmp_planner_ros import Demonstration, Grid, train
from mmp_planner_ros.costs.terms.side import KeepToSide
from mmp_planner_ros.costs.terms.uphill import Uphill
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.grids.region import Region
from mmp_planner_ros.learning.online import step
from mmp_planner_ros.learning.train import gather
from mmp_planner_ros.learning.traversability import fit_classifier


@cache
def model_with_every_term():
    """The model, and the demonstrations that it is from, which share one turned grid."""
    world = planted_world(0, (32, 40), origin=Pose(3, -2, 0.4), layers=2, patch=1.0)
    cost = world.true_cost
    layers = {"class": cost // 5, "elevation": cost / 20, "occupancy": 100 * (cost == cost.max())}
    grid = Grid(world.grid.geometry, {**world.grid.layers, **layers})
    demonstrations = [Demonstration(route, grid, str(n)) for n, route in enumerate(world.routes(6))]
    model = fit_classifier(*gather(train(demonstrations, "learch"), demonstrations), trees=4)
    model = model.with_term(KeepToSide(np.array([1]), np.ones(1), 0.3), -0.2).with_term(Uphill(0.1), 0.4)
    detour = grid.geometry.to_metres([(3, 3), (28, 6), (28, 34), (3, 36)])
    model = step(model, Demonstration(detour, grid, "detour", "trip")).model
    poor = (Region.disc(grid.geometry.to_metres((2, 20)), 0.5),)
    return replace(model, locations=(replace(model.locations[0], poor_regions=poor),)), demonstrations
