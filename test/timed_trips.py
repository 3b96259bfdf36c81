"""Generated drives with times."""

import numpy as np
from lessons import walled

from mmp_planner_ros import Demonstration
from mmp_planner_ros.demonstrations.polyline import resample

HALL = walled(60, 300, (0, 8, 40, 44), (50, 60, 110, 130), (0, 10, 215, 218), (52, 60, 262, 265))
ALONG = np.array([[2.0, 3.0], [28.0, 3.0]])


def slow_zone(points):
    """0.35 m/s from x = 13 to 17, and 1 m/s elsewhere."""
    return np.where(np.abs(points[:, 0] - 15) < 2, 0.35, 1.0)


def timed(grid, route, rule, acceleration=0.7):
    """A trip from rest to rest, as fast as `rule(points)` and the acceleration allow."""
    points = resample(np.array(route, float), 0.05)
    steps, squares = np.hypot(*np.diff(points, axis=0).T), rule(points) ** 2
    squares[[0, -1]], gained = 0, 2 * acceleration * np.cumsum([0, *steps])
    speeds = np.sqrt((squares + np.abs(gained[:, None] - gained)).min(axis=1))
    seconds = np.cumsum([0, *(2 * steps / (speeds[1:] + speeds[:-1]))])
    return Demonstration(points, grid, intent="trip", stamps=1000 + seconds)
