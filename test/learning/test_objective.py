import numpy as np
import pytest
from small_problems import mdp_problem, on_a_grid, small_demonstrations

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.learning.objective import Objective


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("kind", ["grid", "mdp"])
def test_the_subgradient_is_the_numerical_slope(kind, power):
    random = np.random.default_rng(1)
    if kind == "grid":
        *_, problems = on_a_grid(small_demonstrations(0))
        weights = np.append(random.normal(0, 0.3, 8), 6)
    else:
        problems, weights = [mdp_problem(0), mdp_problem(1)], random.normal(size=6)
    objective = Objective(problems, power=power, regularisation=0.05, prior=np.ones(len(weights)))
    nudges = 1e-5 * np.eye(len(weights))
    slopes = [(objective(weights + nudge)[0] - objective(weights - nudge)[0]) / 2e-5 for nudge in nudges]
    assert objective(weights)[1] == pytest.approx(slopes, abs=1e-5)


def test_beta_weighs_the_examples():
    first, second, weights = mdp_problem(0), mdp_problem(1), np.zeros(6)
    only_first = Objective([first, second], beta=[2, 0])(weights)[0]
    assert only_first == pytest.approx(Objective([first], beta=[1])(weights)[0])


def test_beta_by_length_gives_short_routes_more_weight_than_equal_does():
    *_, problems = on_a_grid(small_demonstrations(0))
    lengths = np.array([problem.length for problem in problems])
    assert Objective(problems, power=2).beta * lengths**2 == pytest.approx(1)
    assert Objective(problems, beta="equal").beta == pytest.approx(1 / lengths.mean())


@pytest.mark.parametrize(
    "option", [{"power": 3}, {"beta": "long"}, {"beta": [1, 1]}, {"regularisation": 0}, {"prior": [1.0]}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(MmpError, match=f"^{next(iter(option))} must be"):
        Objective([mdp_problem(0)], **option)
