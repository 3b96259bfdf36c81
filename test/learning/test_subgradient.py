import numpy as np
import pytest
from small_problems import mdp_problem

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.learning.objective import Objective
from mmp_planner_ros.learning.subgradient import descend


@pytest.fixture(scope="module")
def objective():
    return Objective([mdp_problem(0)], regularisation=0.05)


@pytest.fixture(scope="module")
def minimum(objective):
    return descend(objective, tolerance=1e-7).best


def distances(objective, minimum, **options):
    iterates = descend(objective, tolerance=0, **options).iterates
    return np.array([np.linalg.norm(iterate.weights - minimum.weights) for iterate in iterates])


def test_constant_steps_converge_linearly_to_a_ball_that_shrinks_with_them(objective, minimum):
    balls = []
    for rate in (8.0, 1.0):
        distance = distances(objective, minimum, step_rule="constant", rate=rate, iterations=150)
        balls.append(distance[-30:].max())
        contraction = (1 - rate * objective.regularisation) ** (np.arange(150) / 2)
        assert (distance <= contraction * distance[0] + 1.5 * balls[-1]).all()
    assert balls[1] < balls[0] / 3
    assert balls[1] < distance[0] / 10


def test_diminishing_steps_reach_the_minimum(objective, minimum):
    descent = descend(objective, step_rule="diminishing", rate=1 / objective.regularisation)
    assert descent.converged
    assert descent.best.value < 1.01 * minimum.value


def test_the_stopping_rule_keeps_its_promise(objective, minimum):
    descent = descend(objective, tolerance=0.02)
    assert descent.converged
    assert descent.iterates[-1].bound <= minimum.value <= descent.best.value <= minimum.value / 0.98


def test_running_out_of_iterations_is_not_convergence(objective):
    shares = []
    descent = descend(objective, iterations=2, progress=shares.append)
    assert not descent.converged
    assert shares == [0.5, 1.0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step_rule": "fast"}, "auto, constant, diminishing"),
        ({"step_rule": "constant"}, "the rate of constant steps"),
        ({"step_rule": "constant", "rate": 21}, "at most 1 / regularisation = 20"),
        ({"step_rule": "diminishing", "rate": 1e6}, "small enough"),
        ({"rate": 1}, "left out"),
        ({"tolerance": -1}, "tolerance"),
        ({"iterations": 0}, "iterations"),
    ],
)
def test_a_bad_option_is_named(objective, options, message):
    with pytest.raises(MmpError, match=message):
        descend(objective, **options)
