"""The papers' methods on grids."""

from dataclasses import replace

import numpy as np
import pytest
from small_problems import on_a_grid, small_demonstrations

from mmp_planner_ros.costs.model import FLOOR
from mmp_planner_ros.demonstrations.demonstration import Demonstration
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files.model_file import model_from_json, model_to_json
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids import Grid
from mmp_planner_ros.grids.region import Region
from mmp_planner_ros.learning.matching import match_teacher
from mmp_planner_ros.learning.objective import Objective
from mmp_planner_ros.learning.priors.priors import Constraint, Priors
from mmp_planner_ros.learning.priors.terrains import Sampled
from mmp_planner_ros.learning.problem import in_turn
from mmp_planner_ros.learning.problems.grid import allowed_weights
from mmp_planner_ros.learning.problems.positivity import POSITIVITY, Basis
from mmp_planner_ros.learning.subgradient import descend
from mmp_planner_ros.learning.train import train

SUBGRADIENT_OR_MATCHING = ["batch", "apprenticeship", "projection"]


@pytest.mark.parametrize(
    ("method", "any_angle"),
    [
        *((method, any_angle) for method in SUBGRADIENT_OR_MATCHING for any_angle in (True, False)),
        ("qp", True),
    ],
)
def test_a_dozen_routes_carry_over_to_an_unseen_world(method, any_angle):
    if method == "qp":
        pytest.importorskip("clarabel", reason="the quadratic program needs the extra [qp]")
    taught, unseen = (planted_world(seed, (36, 48)) for seed in (20, 21))
    model = model_from_json(model_to_json(train(taught.demonstrations(12, any_angle=any_angle), method)))
    navigator = model.costmap(unseen.grid).navigator()
    assert np.mean([unseen.regret(navigator.route(*ends)) for ends in unseen.pairs(20)]) <= 0.05


def random_priors(grid, seed):
    """A constraint between two spots, which the teacher is as likely to break as to keep."""
    random = np.random.default_rng(seed)
    spots = grid.geometry.to_metres([[3, 3], [10, 14]])[random.permutation(2)]
    terrains = {name: Sampled(grid, [Region.disc(spot, 0.2)]) for name, spot in zip("ab", spots)}
    return Priors(terrains=terrains, constraints=[Constraint("a", random.uniform(1, 1.3), "b", "")])


@pytest.mark.parametrize("positivity", POSITIVITY)
@pytest.mark.parametrize("rule", ["auto", "constant", "diminishing", "max-margin", "projection"])
@pytest.mark.parametrize("seed", range(3))
def test_positivity_and_constraints_hold_after_every_step(seed, rule, positivity):
    demonstrations = small_demonstrations(seed)
    examples, basis, problems = on_a_grid(demonstrations, positivity)
    priors, floor = random_priors(demonstrations[0].grid, seed), FLOOR
    if rule in ("max-margin", "projection"):
        cone, floor = allowed_weights(problems, basis, priors, in_turn, share=0.05), 0
        steps = match_teacher(problems, cone, variant=rule, iterations=15, prior=basis.start).rounds
    else:
        allowed, rate = allowed_weights(problems, basis, priors, in_turn), None if rule == "auto" else 30.0
        objective = Objective(problems, prior=basis.start)
        steps = descend(objective, allowed, step_rule=rule, rate=rate, iterations=15).iterates
    assert len(steps) > 1
    for step in steps:
        model = basis.to_model(step.weights)
        assert min(model.unfloored(example.features).min() for example in examples) > 0.99 * floor
        a, b = (np.mean(model.bias + model.weights @ priors.terrains[name].samples(model)) for name in "ab")
        assert a >= priors.constraints[0].ratio * b * (1 - 1e-6)
        assert positivity == "cells" or step.weights.min() > -1e-9


@pytest.mark.parametrize("positivity", POSITIVITY)
def test_a_basis_starts_from_the_models_own_costs(positivity):
    examples, basis, _ = on_a_grid(small_demonstrations(0))
    model = replace(basis.model, weights=np.linspace(-1, 1, 8) / basis.model.scaling.spread, bias=7.0)
    basis = Basis.of(model, examples, positivity)
    assert basis.to_model(basis.start).weights == pytest.approx(model.weights)
    assert basis.to_model(basis.start).bias == pytest.approx(7)


def test_threads_do_not_change_the_model():
    one, three = (train(small_demonstrations(0, 6), "batch", workers=count) for count in (1, 3))
    assert model_to_json(one) == model_to_json(three)


def test_one_senseless_route_does_not_undo_an_earlier_model():
    taught, unseen = (planted_world(seed, (36, 48)) for seed in (20, 21))
    earlier = train(taught.demonstrations(12), "batch")
    zigzag = Demonstration(np.array([[1, 1], [4, 8], [7, 1], [10, 8]]), taught.grid)
    navigator = train([zigzag], "batch", priors=Priors(start=earlier)).costmap(unseen.grid).navigator()
    assert np.mean([unseen.regret(navigator.route(*ends)) for ends in unseen.pairs(20)]) <= 0.05


def test_strong_regularisation_keeps_an_earlier_model():
    earlier = train(small_demonstrations(0), "batch")
    later = train(small_demonstrations(0)[:1], "batch", priors=Priors(start=earlier), regularisation=100)
    grid = small_demonstrations(0)[0].grid
    assert later.costmap(grid).cost == pytest.approx(earlier.costmap(grid).cost, rel=0.02)


@pytest.mark.parametrize("method", SUBGRADIENT_OR_MATCHING)
@pytest.mark.parametrize("positivity", POSITIVITY)
def test_featureless_ground_gets_one_cost(method, positivity):
    demonstrations = small_demonstrations(0)
    flat = Grid(demonstrations[0].grid.geometry, {"flat": np.full((14, 18), 1000.0)})
    model = train([replace(each, grid=flat) for each in demonstrations], method, positivity=positivity)
    assert np.ptp(model.costmap(flat).cost) == 0
    assert model.weights == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("option", [{"positivity": "abs"}, {"workers": 0}, {"epsilon": -1}])
def test_a_bad_option_is_named(option):
    with pytest.raises(MmpError, match=f"^{next(iter(option))} must be"):
        train(small_demonstrations(0), "projection", **option)
