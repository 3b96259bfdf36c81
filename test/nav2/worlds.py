"""A 16 m square with 10 m of lawn between two points, and 30 m of pavement round it."""

import numpy as np

from mmp_planner_ros.demonstrations.polyline import resample
from mmp_planner_ros.grids.geometry import Geometry
from mmp_planner_ros.grids.grid import Grid

RESOLUTION = 0.1
WEST, EAST = (3.0, 3.0), (13.0, 3.0)
LANE = resample(np.array([WEST, (3.2, 12), (4, 12.8), (12, 12.8), (12.8, 12), EAST]), 0.2)
LESSONS = [LANE, LANE[::-1]] * 8


def empty(value=0.0):
    return np.full((160, 160), value)


def block(grid, x, y, value=100):
    """The grid with a rectangle filled; `x` and `y` are its extents in metres."""
    (left, right), (bottom, top) = np.rint(np.divide([x, y], RESOLUTION)).astype(int)
    filled = grid.copy()
    filled[bottom:top, left:right] = value
    return filled


def lawn_and_pavement():
    cost = empty(8.0)
    for x, y in [((2, 4), (2, 14)), ((2, 14), (12, 14)), ((12, 14), (2, 14))]:
        cost = block(cost, x, y, value=1)
    return cost


def garden():
    """The same ground as the robot senses it, with a hedge outside the pavement and a shed at its corner."""
    walls = block(block(empty(), x=(1.8, 2), y=(0, 16)), x=(4.2, 6), y=(10, 11.8))
    return Grid(Geometry((160, 160), RESOLUTION), {"grass": lawn_and_pavement() > 1, "occupancy": walls})


def values_along(grid, points):
    cols, rows = (points / RESOLUTION).astype(int).T
    return grid[rows, cols]


def takes_pavement(points):
    """Whether a route goes round the lawn, with 0.3 m allowed for a smoother that cuts corners."""
    return not values_along(block(empty(), x=(4.3, 11.7), y=(0, 11.7)), points).any()
