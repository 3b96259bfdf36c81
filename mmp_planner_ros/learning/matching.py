"""Apprenticeship learning (Abbeel and Ng, 2004): match the teacher's feature expectations."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from ..arrays import FloatArray
from .feasible import Feasible, Halfspaces, cone_coefficients
from .problem import Each, Problem, in_turn, require, starting_weights

ITERATIONS = 300


@dataclass(frozen=True, eq=False)
class Round:
    """Weights, the best policy under them for each problem, and how those compare with the teacher."""

    weights: FloatArray
    policies: list[Any]
    excess: FloatArray  # their feature expectations minus the teacher's


@dataclass(frozen=True, eq=False)
class Apprenticeship:
    """The result: follow `rounds[j].policies` with probability `mix[j]`, drawn once at the start."""

    rounds: list[Round]
    margins: list[float]  # t after each round

    @property
    def mix(self) -> FloatArray:
        """The convex mix of the rounds whose feature expectations are nearest the teacher's."""
        excess = np.array([found.excess for found in self.rounds])
        # The nearest point of a cone to (0, …, 0, 1) lies on the ray through the hull's nearest point to 0.
        lifted = np.column_stack([excess / (np.abs(excess).max() or 1), np.ones(len(excess))])
        amounts = cone_coefficients(lifted, np.eye(lifted.shape[1])[-1])
        return amounts / amounts.sum()

    @property
    def distance(self) -> float:
        """From the mix's feature expectations to the teacher's."""
        return float(np.linalg.norm(self.mix @ [found.excess for found in self.rounds]))


def match_teacher(
    problems: Sequence[Problem],
    cone: Feasible | None = None,
    *,
    variant: str = "max-margin",
    epsilon: float = 0.01,
    iterations: int = ITERATIONS,
    prior: ArrayLike | None = None,
    each: Each = in_turn,
    progress: Callable[[float], None] | None = None,
) -> Apprenticeship:
    """Find policies, the first under `prior`, until a mix of them is within `epsilon` of the teacher.

    Where no mix can come that near, as with a few noisy trajectories, stop within `epsilon` of the nearest.

    Args:
        cone: Allowed weights. Only their direction matters, so every bound must be 0.
        variant: "max-margin" or "projection".
    """
    require(variant in _VARIANTS, "variant", variant, " or ".join(_VARIANTS))
    require(0 < epsilon < math.inf, "epsilon", epsilon, "above 0")
    require(iterations >= 1, "iterations", iterations, "at least 1")
    weights = starting_weights(problems, prior)
    cone = cone or Feasible(Halfspaces.everywhere(len(weights)))
    weights, choose = cone.project(weights), _VARIANTS[variant](cone)
    result, unreachable = Apprenticeship([], []), 0.0
    for done in range(1, iterations + 1):
        result.rounds.append(_play(problems, weights, each))
        if done > 1:  # no policy is cheaper under these unit weights, so no mix is nearer than this
            unreachable = max(unreachable, float(weights @ result.rounds[-1].excess))
        weights, margin = choose(result.rounds[-1].excess)
        result.margins.append(margin)
        if progress:
            progress(done / iterations)
        if margin - unreachable <= epsilon:
            break
    return result


def _play(problems: Sequence[Problem], weights: FloatArray, each: Each) -> Round:
    responses = each(lambda problem: problem.respond(weights), problems)
    lengths = np.array([problem.length for problem in problems])
    shares = lengths.mean() / lengths / len(lengths)  # a long route counts as much as a short one
    excess = shares @ [response.counts - problem.teacher for problem, response in zip(problems, responses)]
    return Round(weights, [response.policy for response in responses], excess)


class _MaxMargin:
    """Chooses the unit weights under which the teacher beats every policy so far by the most."""

    def __init__(self, cone: Feasible) -> None:
        self._cone = cone
        self._found: list[FloatArray] = []

    def __call__(self, excess: FloatArray) -> tuple[FloatArray, float]:
        self._found.append(excess)
        beaten = Halfspaces(np.array(self._found), np.ones(len(self._found)))
        shortest = self._cone.nearest(np.zeros_like(excess), beaten)
        if shortest is None:
            return np.zeros_like(excess), 0.0
        margin = 1 / float(np.linalg.norm(shortest))
        return shortest * margin, margin


class _Projection:
    """Moves one mix towards each new policy, and chooses the weights that tell it from the teacher."""

    def __init__(self, cone: Feasible) -> None:
        self._cone = cone
        self._mixed: FloatArray | None = None

    def __call__(self, excess: FloatArray) -> tuple[FloatArray, float]:
        self._mixed = excess if self._mixed is None else self._nearest_on(self._mixed, excess - self._mixed)
        weights = self._cone.project(self._mixed)
        margin = float(np.linalg.norm(weights))
        return weights / (margin or 1), margin

    def _nearest_on(self, origin: FloatArray, line: FloatArray) -> FloatArray:
        """The point of a segment with the least margin. With no cone, the foot of the perpendicular."""
        known = Feasible(self._cone.known)

        def slope(share: float) -> float:
            return float(known.project(origin + share * line) @ line)

        if slope(0) >= 0:
            return origin
        return origin + line * (1 if slope(1) <= 0 else brentq(slope, 0, 1, rtol=1e-3))


_VARIANTS: dict[str, type[_MaxMargin | _Projection]] = {"max-margin": _MaxMargin, "projection": _Projection}
