import numpy as np
import pytest
from scipy.optimize import linprog, minimize

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.learning.feasible import Feasible, Halfspaces


@pytest.mark.parametrize("seed", range(40))
def test_the_nearest_point_agrees_with_general_solvers(seed):
    random = np.random.default_rng(seed)
    rows, bounds, point = random.normal(size=(8, 3)), random.normal(size=8) - 0.5, random.normal(size=3)
    units = 10.0 ** random.uniform(-4, 4, 8)
    nearest = Halfspaces(rows * units[:, None], bounds * units).nearest(point)
    inside = linprog(np.zeros(3), -rows, -bounds, bounds=(None, None))
    assert (nearest is not None) == inside.success
    if inside.success:
        limits = {"type": "ineq", "fun": lambda w: rows @ w - bounds}
        expected = minimize(lambda w: np.sum((w - point) ** 2), inside.x, constraints=limits, tol=1e-10).x
        assert nearest == pytest.approx(expected, abs=1e-4)


def test_projecting_onto_non_negative_weights_clips_them():
    assert Feasible(Halfspaces.non_negative(3)).project(np.array([-2.0, 0.5, -0.1])) == pytest.approx(
        [0, 0.5, 0]
    )


def test_finding_the_most_violated_constraints_ends_where_listing_them_all_does():
    random = np.random.default_rng(0)
    every = Halfspaces(np.column_stack([random.normal(size=(500, 4)), np.ones(500)]), np.ones(500))

    def worst(weights):
        at = [every.shortfall(weights).argmax()]
        return Halfspaces(every.rows[at], every.bounds[at])

    lazy, point = Feasible(Halfspaces.everywhere(5), worst), 3 * random.normal(size=5)
    assert lazy.project(point) == pytest.approx(every.nearest(point))
    assert len(lazy.known.bounds) < 30


def test_an_empty_set_is_an_error():
    with pytest.raises(MmpError, match="no linear cost meets"):
        Feasible(Halfspaces(np.array([[1.0], [-1.0]]), np.array([1.0, 0.0]))).project(np.zeros(1))
