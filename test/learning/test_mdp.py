import itertools

import numpy as np
import pytest
from scipy import sparse
from small_problems import random_mdp

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.learning.mdp import Mdp

# In state 0, action 0 stays and action 1 reaches state 1 half of the time. State 1 is never left.
TWO_STATES = {
    "transitions": sparse.csr_matrix([[1, 0], [0.5, 0.5], [0, 1], [0, 1]]),
    "features": np.eye(4).reshape(2, 2, 4),
    "start": [1, 0],
    "discount": 0.5,
}


def test_occupancy_worked_out_on_paper():
    assert Mdp(**TWO_STATES).occupancy([1, 0]) == pytest.approx(np.array([[0, 4 / 3], [2 / 3, 0]]))


def test_a_teacher_may_act_at_random():
    problem = Mdp(**TWO_STATES).taught_by_policy([[0.5, 0.5], [1, 0]])
    assert problem.teacher == pytest.approx([0.8, 0.8, 0.4, 0])
    assert problem.loss == pytest.approx(np.array([[0, 0], [0, 1]]))


def test_trajectories_are_discounted_and_averaged():
    problem = Mdp(**TWO_STATES).taught_by_trajectories([[(0, 1), (0, 1), (1, 0)], [(1, 1)]])
    assert problem.teacher == pytest.approx([0, 0.75, 0.125, 0.5])
    assert problem.mdp.start == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("seed", range(3))
def test_no_policy_beats_the_best_response(seed):
    mdp, _ = random_mdp(seed, states=4)
    weights = np.random.default_rng(seed).normal(size=6)
    costs = [
        mdp.expectations(mdp.occupancy(each)) @ weights for each in itertools.product(range(3), repeat=4)
    ]
    assert mdp.taught_by_policy([0] * 4).respond(weights).counts @ weights == pytest.approx(min(costs))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transitions": np.eye(2)}, r"transitions' shape must be \(4, 2\)"),
        ({"transitions": np.ones((4, 2))}, "add up to at most 1"),
        ({"transitions": np.full((4, 2), np.nan)}, "chances"),
        ({"features": np.ones((2, 2))}, "states, actions, k"),
        ({"features": np.full((2, 2, 1), np.inf)}, "finite"),
        ({"start": [0.5, 0.2]}, "start must hold chances"),
        ({"discount": 1}, "discount must be from 0 to below 1"),
    ],
)
def test_a_malformed_mdp_is_refused(change, message):
    with pytest.raises(MmpError, match=message):
        Mdp(**TWO_STATES | change)


@pytest.mark.parametrize("trajectories", [[], [[]], [[(0, 2)]], [[(-1, 0)]], [[(0.5, 0)]], [[0, 1]]])
def test_malformed_trajectories_are_refused(trajectories):
    with pytest.raises(MmpError, match="trajector"):
        Mdp(**TWO_STATES).taught_by_trajectories(trajectories)


@pytest.mark.parametrize("policy", [[0], [0, 2], [[1, 1], [1, 0]]])
def test_a_malformed_policy_is_refused(policy):
    with pytest.raises(MmpError, match="policy"):
        Mdp(**TWO_STATES).taught_by_policy(policy)
