import sys
from dataclasses import replace

import numpy as np
import pytest
from small_problems import mdp_problem, on_a_grid, small_demonstrations

from mmp_planner_ros.costs.model import FLOOR
from mmp_planner_ros.costs.terms.side import KeepToSide
from mmp_planner_ros.demonstrations.demonstration import Demonstration
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.generated.world import World
from mmp_planner_ros.grids import Grid
from mmp_planner_ros.learning.feasible import Feasible, Halfspaces
from mmp_planner_ros.learning.objective import Objective
from mmp_planner_ros.learning.priors.priors import Constraint, Priors
from mmp_planner_ros.learning.priors.terrains import Described
from mmp_planner_ros.learning.problem import in_turn
from mmp_planner_ros.learning.problems.grid import allowed_weights, known_constraints
from mmp_planner_ros.learning.quadratic import solve
from mmp_planner_ros.learning.subgradient import descend
from mmp_planner_ros.learning.train import train

pytest.importorskip("clarabel", reason="the quadratic program needs the extra [qp]")


def assert_batch_matches_the_qp(demonstrations, positivity="cells", power=1, priors=None, start=None):
    _, basis, problems = on_a_grid(demonstrations, positivity, start)
    objective = Objective(problems, power=power, prior=basis.start)
    exact = solve(objective, known_constraints(basis, priors), FLOOR)
    batch = descend(objective, allowed_weights(problems, basis, priors, in_turn))
    assert batch.best.value == pytest.approx(objective(exact)[0], rel=0.01)


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_batch_comes_within_one_percent_on_stochastic_mdps(seed, power):
    objective = Objective([mdp_problem(seed), mdp_problem(seed + 10)], power=power)
    exact = objective(solve(objective))[0]
    assert exact * (1 - 1e-6) <= descend(objective).best.value <= exact * 1.01


def test_batch_comes_within_one_percent_under_constraints_and_a_prior():
    objective, signs = Objective([mdp_problem(0)], prior=np.arange(6)), Halfspaces.non_negative(6)
    exact = objective(solve(objective, signs))[0]
    assert exact > 1.05 * objective(solve(objective))[0]
    assert descend(objective, Feasible(signs)).best.value == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize(("seed", "positivity"), [(0, "cells"), (1, "cells"), (2, "clip")])
def test_batch_comes_within_one_percent_on_grids(seed, positivity, power):
    assert_batch_matches_the_qp(small_demonstrations(seed), positivity, power)


def test_batch_comes_within_one_percent_against_a_constraint_that_the_teacher_breaks():
    terrains = {"mud": Described({"mud": 0.002}), "dry": Described({"mud": 0})}
    priors = Priors(terrains=terrains, constraints=[Constraint("dry", 1.5, "mud", "")])
    assert_batch_matches_the_qp(small_demonstrations(0), priors=priors)


def test_batch_comes_within_one_percent_among_walls_and_missing_data():
    world = planted_world(3, (16, 22), patch=0.75)
    occupancy, mud = np.zeros((16, 22)), world.grid.layers["mud"].copy()
    occupancy[:10, 11], mud[11:14, 3:6] = 100, np.nan
    grid = Grid(world.grid.geometry, {**world.grid.layers, "occupancy": occupancy, "mud": mud})
    cost = world.true_cost.copy()
    cost[:11, 10:13] = np.inf
    assert_batch_matches_the_qp(World(grid, cost).demonstrations(4))


def test_batch_comes_within_one_percent_under_an_earlier_models_drift():
    demonstrations = small_demonstrations(0)
    earlier = train(demonstrations, "online")
    earlier = earlier.with_term(KeepToSide(np.array([0]), 1 / earlier.scaling.spread[:1], width=0.3), 0.1)
    assert np.abs(earlier.costmap(demonstrations[0].grid).drift).max() > 0.1
    assert_batch_matches_the_qp(demonstrations, start=earlier)


def test_a_dozen_routes_on_40_by_50_cells_are_within_the_limit_and_a_large_scene_is_not():
    small, large = (planted_world(0, shape) for shape in ((40, 50), (200, 200)))
    diagonal = Demonstration(small.grid.geometry.to_metres([[0, 0], [39, 49]]), small.grid)
    with pytest.raises(MmpError, match="power must be"):  # past the check of size
        train([replace(diagonal, name=str(number)) for number in range(12)], "qp", power=3)
    with pytest.raises(MmpError, match=r"too large for the quadratic program.*the limit is 400,000"):
        train(large.demonstrations(12), "qp")


def test_constraints_that_nothing_meets_are_an_error():
    with pytest.raises(MmpError, match="no linear cost meets"):
        solve(Objective([mdp_problem(0)]), Halfspaces(np.outer([1, -1], np.ones(6)), np.ones(2)))


def test_a_missing_solver_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "clarabel", None)
    with pytest.raises(MmpError, match=r"mmp_planner_ros\[qp\]"):
        solve(Objective([mdp_problem(0)]))
