"""Of two aisles that differ by a few percent, the default search takes the cheaper."""

import cv2
import numpy as np
import pytest

from mmp_planner_ros import Geometry, Grid, plan
from mmp_planner_ros.features.inflation import Inflation
from mmp_planner_ros.planning.navigate import nav2_factor


def two_aisles(seed, advantage, side=500):
    """Costs, ends, and the side of the line between them whose aisle is cheaper by the share `advantage`.

    The aisles bend at their own angles, are 0.8 to 3 m wide and have Nav2's inflation. Half have a door.
    """
    rng = np.random.default_rng(seed)
    heading = np.exp(2j * np.pi * rng.random())

    def at(along, across):
        point = side * (0.5 + 0.5j + heading * (along + 1j * across))
        return round(point.real), round(point.imag)

    ends, free = (at(-0.4, 0), at(0.4, 0)), np.zeros((side, side), np.uint8)
    for sign in (-1, 1):
        bend = rng.uniform(-0.1, 0.1), sign * rng.uniform(0.14, 0.3)
        cv2.polylines(free, [np.array([ends[0], at(*bend), ends[1]])], False, 1, int(rng.uniform(16, 60)))
        if rng.random() < 0.5:
            cv2.line(free, at(bend[0], 0), at(bend[0], sign * 0.45), 0, 2)
            cv2.circle(free, at(*bend), 7, 1, -1)
    grid = Grid(Geometry(free.shape, 0.05), {"occupancy": 100.0 * (1 - free)})
    cost, ends = nav2_factor(Inflation().nav2_cost(grid)), [end[::-1] for end in ends]
    rows, cols = np.indices(cost.shape) / side - 0.5
    local = (cols + 1j * rows) / heading
    cheap = int(rng.choice([-1, 1]))

    def alone(sign):
        return plan(np.where((np.abs(local.real) < 0.05) & (sign * local.imag < 0), np.inf, cost), *ends).cost

    target = alone(cheap) * (1 + advantage)
    for _ in range(6):
        cost[cheap * local.imag < 0] *= target / alone(-cheap)
        target = alone(cheap) * (1 + advantage)
    return cost, ends, np.sign(cheap * local.imag)


def takes_the_cheaper(seed, advantage, side=500):
    cost, ends, cheaper = two_aisles(seed, advantage, side)
    points = plan(cost, *ends).points
    middle = points[np.abs(np.subtract(*(np.hypot(*(points - end).T) for end in ends))).argmin()]
    return cheaper[tuple(np.rint(middle).astype(int))] > 0


@pytest.mark.parametrize("seed", range(20))
def test_an_aisle_that_is_three_percent_cheaper_is_taken(seed):
    assert takes_the_cheaper(seed, 0.03)
