"""Seeded problems that are small enough for the quadratic program."""

import numpy as np

from mmp_planner_ros.costs.model import Model
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.learning.mdp import Mdp
from mmp_planner_ros.learning.problem import in_turn
from mmp_planner_ros.learning.problems.grid import grid_problems
from mmp_planner_ros.learning.problems.positivity import Basis
from mmp_planner_ros.learning.train import gather


def random_mdp(seed, states=25, actions=3, features=6):
    """A stochastic MDP, and the best policy under hidden weights."""
    random = np.random.default_rng(seed)
    transitions = np.zeros((states * actions, states))
    for row in transitions:
        row[random.choice(states, 3, replace=False)] = random.dirichlet(np.ones(3))
    mdp = Mdp(transitions, random.random((states, actions, features)), random.dirichlet(np.ones(states)), 0.9)
    return mdp, mdp.best_policy(mdp.features @ random.normal(size=features))


def mdp_problem(seed):
    mdp, policy = random_mdp(seed)
    return mdp.taught_by_policy(policy)


def small_demonstrations(seed, count=4):
    return planted_world(seed, (14, 18), patch=0.75).demonstrations(count, seed, any_angle=False)


def on_a_grid(demonstrations, positivity="cells", start=None):
    """The examples, the basis, and the problems over 8 neighbours."""
    model, examples = gather(start or Model.untrained(), demonstrations)
    basis = Basis.of(model, examples, positivity)
    return examples, basis, grid_problems(examples, basis, False, in_turn)
