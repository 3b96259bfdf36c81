"""Tabular Markov decision processes, and their teachers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import spsolve

from ..arrays import FloatArray, IntArray
from ..errors import MmpError
from .problem import Response, Tables, require


class Mdp:
    """A discounted MDP whose cost for taking action a in state s is `features[s, a] @ weights`.

    Args:
        transitions: Sparse or dense, with the chance of each next state in row `s * actions + a`.
            What a row lacks of 1 is the chance that the episode ends.
        features: (states, actions, k).
        start: The chance of starting in each state.
    """

    def __init__(self, transitions: Any, features: ArrayLike, start: ArrayLike, discount: float) -> None:
        self.features = np.asarray(features, dtype=float)
        require(self.features.ndim == 3, "features' shape", self.features.shape, "(states, actions, k)")
        if not np.isfinite(self.features).all():
            raise MmpError("features must all be finite")
        self.states, self.actions = self.features.shape[:2]
        shape = (self.states * self.actions, self.states)
        require(np.shape(transitions) == shape, "transitions' shape", np.shape(transitions), str(shape))
        self.transitions = sparse.csr_array(transitions, dtype=float)
        if not ((self.transitions.data >= 0).all() and (self.transitions.sum(axis=1) <= 1 + 1e-6).all()):
            raise MmpError("each row of transitions must hold chances that add up to at most 1")
        self.start = _chances("start", start, (self.states,))
        require(0 <= discount < 1, "discount", discount, "from 0 to below 1")
        self.discount = discount

    def best_policy(self, cost: FloatArray) -> IntArray:
        """The action for each state that minimises the discounted `cost[s, a]`, by policy iteration."""
        states, policy = np.arange(self.states), cost.argmin(axis=1)
        while True:
            value = spsolve(self._system(self._choices(policy)), cost[states, policy])
            ahead = cost + self.discount * (self.transitions @ value).reshape(cost.shape)
            # Actions that tie within rounding must not trade places for ever.
            better = ahead.min(axis=1) < ahead[states, policy] - 1e-10 * np.abs(value).max()
            if not better.any():
                return policy
            policy = np.where(better, ahead.argmin(axis=1), policy)

    def occupancy(self, policy: ArrayLike) -> FloatArray:
        """Discounted visits to each [s, a] under an action for each state, or chances (states, actions)."""
        choices = self._choices(policy)
        return spsolve(self._system(choices).T, self.start)[:, None] * choices

    def expectations(self, occupancy: FloatArray) -> FloatArray:
        """The discounted feature counts that go with an occupancy."""
        return np.tensordot(occupancy, self.features, 2)

    def taught_by_policy(self, policy: ArrayLike) -> MdpProblem:
        return MdpProblem(self, self.occupancy(policy))

    def taught_by_trajectories(self, trajectories: Iterable[ArrayLike]) -> MdpProblem:
        """Each is a sequence of (state, action), until it ends or the discount has made the rest negligible.

        Policies set out from where the trajectories did, so that luck in the start is not taken for skill.
        """
        visits, starts = np.zeros((self.states, self.actions)), np.zeros(self.states)
        for number, trajectory in enumerate(trajectories):
            steps = np.asarray(trajectory)
            if not (steps.ndim == 2 and steps.shape[1] == 2 and _are_indices(steps, visits.shape)):
                raise MmpError(
                    f"trajectory {number} must be pairs of a state below {self.states} "
                    f"and an action below {self.actions}"
                )
            np.add.at(visits, tuple(steps.T), self.discount ** np.arange(len(steps)))
            starts[steps[0, 0]] += 1
        if not starts.any():
            raise MmpError("there are no trajectories")
        mdp = Mdp(self.transitions, self.features, starts / starts.sum(), self.discount)
        return MdpProblem(mdp, visits / starts.sum())

    def _choices(self, policy: ArrayLike) -> FloatArray:
        given = np.asarray(policy)
        if given.ndim != 1:
            return _chances("policy", given, (self.states, self.actions))
        if len(given) != self.states or not _are_indices(given, self.actions):
            raise MmpError(
                f"policy must have an action below {self.actions} for each of {self.states} states"
            )
        return np.eye(self.actions)[given]

    def _system(self, choices: FloatArray) -> sparse.csr_matrix:
        """I − γP for the chain that these chances of each action make."""
        pairs = np.flatnonzero(choices)
        picks = sparse.csr_array(
            (choices.flat[pairs], (pairs // self.actions, pairs)), (self.states, choices.size)
        )
        return sparse.csr_matrix(sparse.identity(self.states) - self.discount * (picks @ self.transitions))


@dataclass(frozen=True, eq=False)
class MdpProblem:
    """An MDP and its teacher's discounted visits to each [s, a]."""

    mdp: Mdp
    visits: FloatArray

    @cached_property
    def loss(self) -> FloatArray:
        """0 for the teacher's usual action in a state, rising to 1 for one never taken there."""
        return 1 - self.visits.clip(0) / np.maximum(self.visits.max(axis=1, keepdims=True), 1e-12)

    @cached_property
    def teacher(self) -> FloatArray:
        return self.mdp.expectations(self.visits)

    @property
    def length(self) -> float:
        return float(self.visits.sum())

    @property
    def moves(self) -> int:
        return self.visits.size

    def respond(self, weights: FloatArray, *, augmented: bool = False) -> Response:
        policy = self.mdp.best_policy(self.mdp.features @ weights - augmented * self.loss)
        visits = self.mdp.occupancy(policy)
        return Response(self.mdp.expectations(visits), float(np.sum(visits * self.loss)), policy)

    def tables(self) -> Tables:
        mdp = self.mdp
        leaves = sparse.kron(sparse.identity(mdp.states), np.ones((mdp.actions, 1)))
        flow = sparse.csr_array(leaves - mdp.discount * mdp.transitions)
        usage = sparse.csr_array(sparse.identity(self.moves))
        return Tables(mdp.features.reshape(self.moves, -1), usage, self.loss.ravel(), flow, mdp.start)


def _chances(name: str, values: ArrayLike, shape: tuple[int, ...]) -> FloatArray:
    chances = np.asarray(values, dtype=float)
    require(chances.shape == shape, f"the shape of {name}", chances.shape, str(shape))
    if not ((chances >= 0).all() and np.allclose(chances.sum(axis=-1), 1)):
        raise MmpError(f"{name} must hold chances that add up to 1")
    return chances


def _are_indices(values: np.ndarray, sizes: ArrayLike) -> bool:
    return bool(values.size and values.dtype.kind in "iu" and ((values >= 0) & (values < sizes)).all())
