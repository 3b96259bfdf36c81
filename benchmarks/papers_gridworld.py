"""Abbeel and Ng's experiment: a noisy gridworld whose reward is constant over square blocks."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure
from papers_shared import panels
from scipy import sparse
from timing import print_table

from mmp_planner_ros.arrays import FloatArray, IntArray
from mmp_planner_ros.learning.matching import match_teacher
from mmp_planner_ros.learning.mdp import Mdp

SIDE, BLOCK = 24, 4  # cells
NOISE = 0.3  # the chance that a move goes in a random direction
DISCOUNT, HORIZON = 0.95, 150
WORLDS = 5
TRAJECTORIES = (1, 3, 10, 30, 100, 300, 1000)
VARIANTS = ("max-margin", "projection")
EPSILON, ROUNDS = 0.01, 60


def apprenticeship(seed: int) -> Figure:
    mdp = _gridworld()
    distances: dict[str, list[FloatArray]] = {variant: [] for variant in VARIANTS}
    values: dict[str, list[float]] = {}
    for world in range(WORLDS):
        random = np.random.default_rng([seed, world])
        reward = mdp.features @ _sparse_weights(random, mdp.features.shape[2])
        teacher = mdp.best_policy(-reward)
        for variant in VARIANTS:
            margins = match_teacher(
                [mdp.taught_by_policy(teacher)], variant=variant, epsilon=1e-6, iterations=ROUNDS
            ).margins
            distances[variant].append(np.pad(margins, (0, ROUNDS - len(margins)), "edge"))
        trajectories = _sample(mdp, teacher, max(TRAJECTORIES), random)
        for count in TRAJECTORIES:
            for name, visits in _imitators(mdp, trajectories[:count]).items():
                values.setdefault(name, []).append(
                    np.sum(visits * reward) / np.sum(mdp.occupancy(teacher) * reward)
                )

    figure, (left, right) = panels(1, 2)
    for variant, curves in distances.items():
        left.semilogy(np.arange(1, ROUNDS + 1), np.mean(curves, axis=0))
        print(f"{variant}: distance {np.mean(curves, axis=0)[-1]:.4f} after {ROUNDS} rounds\n")
    means = {name: np.reshape(shares, (WORLDS, -1)).mean(axis=0) for name, shares in values.items()}
    for name, shares in means.items():
        right.semilogx(TRAJECTORIES, shares, marker="o", markersize=4, label=name)
    left.set(xlabel="round", ylabel="distance from the teacher's expectations")
    right.set(xlabel="trajectories shown", ylabel="value, as a share of the teacher's", ylim=(0, 1.03))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    rows = ([name, *(f"{share:.2f}" for share in shares)] for name, shares in means.items())
    print_table(["Trajectories", *map(str, TRAJECTORIES)], rows)
    return figure


def _gridworld() -> Mdp:
    """Features say which block a state is in, scaled so that a policy's expectations add up to 1."""
    cells = np.argwhere(np.ones((SIDE, SIDE)))
    reached = np.clip(cells[:, None] + [[0, 1], [1, 0], [0, -1], [-1, 0]], 0, SIDE - 1) @ [SIDE, 1]
    exact = sparse.csr_array(np.eye(SIDE**2)[reached.ravel()])
    slips = sparse.kron(sparse.identity(SIDE**2), (1 - NOISE) * np.eye(4) + NOISE / 4)
    blocks = np.eye((SIDE // BLOCK) ** 2)[cells // BLOCK @ [SIDE // BLOCK, 1]]
    features = (1 - DISCOUNT) * np.repeat(blocks[:, None], 4, axis=1)
    return Mdp(slips @ exact, features, np.full(SIDE**2, SIDE**-2), DISCOUNT)


def _sparse_weights(random: np.random.Generator, size: int) -> FloatArray:
    weights = np.zeros(size)
    weights[random.choice(size, round(size / 10), replace=False)] = random.random(round(size / 10))
    return weights / weights.sum()


def _sample(mdp: Mdp, policy: IntArray, count: int, random: np.random.Generator) -> IntArray:
    """(count, HORIZON, 2) states and actions."""
    onward = mdp.transitions[np.arange(mdp.states) * mdp.actions + policy].toarray().cumsum(axis=1)
    states = [random.choice(mdp.states, count, p=mdp.start)]
    for _ in range(HORIZON - 1):
        states.append((onward[states[-1]] > random.random((count, 1))).argmax(axis=1))
    return np.stack([states, policy[states]]).T


def _imitators(mdp: Mdp, trajectories: IntArray) -> dict[str, FloatArray]:
    """Each learner's discounted visits, from the world's own start distribution."""
    problem, visits = mdp.taught_by_trajectories(trajectories), {}
    for variant in VARIANTS:
        result = match_teacher([problem], variant=variant, epsilon=EPSILON, iterations=ROUNDS)
        mix = [(share, found.policies[0]) for share, found in zip(result.mix, result.rounds) if share]
        visits[variant] = sum(share * mdp.occupancy(policy) for share, policy in mix)
    seen = problem.visits.any(axis=1)
    copied = np.where(seen[:, None], problem.visits > 0, 1 / mdp.actions)
    visits["copy, else act at random"] = mdp.occupancy(copied)
    cells = np.argwhere(np.ones((SIDE, SIDE)))
    nearest = np.linalg.norm(cells[:, None] - cells[seen], axis=2).argmin(axis=1)
    visits["copy the nearest state seen"] = mdp.occupancy(copied[seen][nearest])
    return visits
