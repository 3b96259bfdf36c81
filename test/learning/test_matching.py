import numpy as np
import pytest
from small_problems import mdp_problem, random_mdp

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.learning.feasible import Feasible, Halfspaces
from mmp_planner_ros.learning.matching import match_teacher

VARIANTS = ["max-margin", "projection"]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("seed", range(4))
def test_the_mix_is_within_epsilon_of_the_teacher_in_features_and_in_value(seed, variant):
    mdp, policy = random_mdp(seed)
    result = match_teacher([mdp.taught_by_policy(policy)], variant=variant, epsilon=0.05)
    assert result.margins[-1] <= 0.05 < min(result.margins[:-1])
    assert (np.diff(result.margins) <= 1e-9).all()
    assert result.mix.min() >= 0
    assert result.mix.sum() == pytest.approx(1)

    mixed = sum(share * mdp.occupancy(found.policies[0]) for share, found in zip(result.mix, result.rounds))
    surplus = mixed - mdp.occupancy(policy)
    assert np.linalg.norm(mdp.expectations(surplus)) == pytest.approx(result.distance, abs=1e-9)
    assert result.distance <= 0.05
    for reward in np.random.default_rng(seed).normal(size=(50, 6)):
        assert abs(np.sum(surplus * (mdp.features @ reward))) <= 0.05 * np.linalg.norm(reward)


def test_the_largest_margin_is_the_distance_to_the_best_mix():
    result = match_teacher([mdp_problem(0)], iterations=4)
    assert result.margins[-1] == pytest.approx(result.distance)


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_stops_when_no_policy_can_match_the_trajectories(variant):
    mdp, _ = random_mdp(0)
    result = match_teacher([mdp.taught_by_trajectories([[(0, 0)] * 60])], variant=variant, epsilon=0.05)
    assert result.distance > 1
    assert len(result.rounds) < 30


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_round_keeps_to_the_cone(variant):
    result = match_teacher(
        [mdp_problem(1)], Feasible(Halfspaces.non_negative(6)), variant=variant, prior=[1] * 6
    )
    assert len(result.rounds) > 1
    assert min(found.weights.min() for found in result.rounds) >= -1e-9


@pytest.mark.parametrize("option", [{"variant": "other"}, {"epsilon": 0}, {"iterations": 0}])
def test_a_bad_option_is_named(option):
    with pytest.raises(MmpError, match=f"^{next(iter(option))} must be"):
        match_teacher([mdp_problem(0)], **option)
