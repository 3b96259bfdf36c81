"""Small generated lessons with known answers."""

import numpy as np

from mmp_planner_ros import Demonstration, Geometry, Grid
from mmp_planner_ros.demonstrations.polyline import resample

DETOUR = np.array([[3.0, 2.0], [3.0, 12.0], [13.0, 12.0], [13.0, 2.0]])  # 30 m round 10 m of lawn


def garden():
    grass = np.ones((64, 64))
    grass[:52, 8:16] = grass[:52, 48:56] = grass[44:52, 8:56] = 0
    return Grid(Geometry(grass.shape, 0.25), {"grass": grass})


def walled(rows, cols, *blocks, resolution=0.1):
    """A map with a wall all round, and `blocks` of (top, bottom, left, right) cells."""
    occupancy = np.pad(np.zeros((rows - 2, cols - 2)), 1, constant_values=100)
    for top, bottom, left, right in blocks:
        occupancy[top:bottom, left:right] = 100
    return Grid(Geometry((rows, cols), resolution), {"occupancy": occupancy})


def driven(grid, routes, times, wobble=0.05):
    """Each route `times` over, never quite the same."""
    random = np.random.default_rng(0)
    return [
        Demonstration(resample(np.add(route, random.normal(0, wobble, np.shape(route))), 0.2), grid)
        for _ in range(times)
        for route in routes
    ]


def planned(model, grid, route):
    return model.costmap(grid).navigator().route(route[0], route[-1])


def regret(model, world, pairs=12):
    navigator = model.costmap(world.grid).navigator()
    return np.mean([world.regret(navigator.route(*pair)) for pair in world.pairs(pairs)])
