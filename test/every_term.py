"""A small model with every kind of term, whether or not validation would have kept it."""

from functools import cache

from mmp_planner_ros import Demonstration, Grid, Model
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.learning.ingredients import INGREDIENTS
from mmp_planner_ros.learning.train import gather


@cache
def model_with_every_term():
    """The model, and the demonstrations that it is from, which share one turned grid."""
    world = planted_world(0, (32, 40), origin=Pose(3, -2, 0.4), layers=2, patch=1.0)
    cost = world.true_cost
    layers = {"class": cost // 5, "elevation": cost / 20, "occupancy": 100 * (cost == cost.max())}
    grid = Grid(world.grid.geometry, {**world.grid.layers, **layers})
    demonstrations = [Demonstration(route, grid, str(n)) for n, route in enumerate(world.routes(6))]
    model, examples = gather(Model.untrained(), demonstrations)
    for ingredient in sorted(INGREDIENTS.values(), key=lambda each: not each.afresh):
        model = ingredient.fit(model, examples, None)[0]
    return model, demonstrations
