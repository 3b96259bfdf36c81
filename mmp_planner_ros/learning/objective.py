"""What Maximum Margin Planning minimises (Ratliff, Bagnell and Zinkevich, 2006)."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray
from .problem import Each, Problem, in_turn, require, starting_weights

REGULARISATION = 1e-5


class Objective:
    """J(w) = mean of β_i · slack_i^power + (regularisation / 2) · ‖w − prior‖².

    Args:
        power: 1 or 2.
        beta: "length" counts slack per unit of each route's length, "equal" per unit of the mean length.
            Otherwise a number for each problem.
        prior: Zero if left out.
    """

    def __init__(
        self,
        problems: Sequence[Problem],
        *,
        power: int = 1,
        beta: str | ArrayLike = "length",
        regularisation: float = REGULARISATION,
        prior: ArrayLike | None = None,
    ) -> None:
        require(power in (1, 2), "power", power, "1 or 2")
        require(0 < regularisation < math.inf, "regularisation", regularisation, "above 0")
        self.problems = problems
        self.power = power
        self.regularisation = regularisation
        self.prior = starting_weights(problems, prior)
        self.beta = _beta(beta, np.array([problem.length for problem in problems]) ** power)

    def __call__(self, weights: FloatArray, each: Each = in_turn) -> tuple[float, FloatArray]:
        """J and a subgradient of it."""
        plans = each(lambda problem: problem.respond(weights, augmented=True), self.problems)
        excess = np.array([problem.teacher - plan.counts for problem, plan in zip(self.problems, plans)])
        # A teacher whom the planner cannot imitate exactly may beat every plan, which is no gain.
        slack = np.maximum(excess @ weights + [plan.loss for plan in plans], 0)
        slope = np.where(slack > 0, self.power * self.beta * slack ** (self.power - 1), 0)
        offset = weights - self.prior
        value = np.mean(self.beta * slack**self.power) + self.regularisation / 2 * (offset @ offset)
        return float(value), slope @ excess / len(slack) + self.regularisation * offset


def _beta(beta: str | ArrayLike, sizes: FloatArray) -> FloatArray:
    allowed = '"length", "equal" or a number from 0 up for each route'
    if isinstance(beta, str):
        require(beta in ("length", "equal"), "beta", beta, allowed)
        return 1 / sizes if beta == "length" else np.full(len(sizes), 1 / sizes.mean())
    given = np.asarray(beta, dtype=float)
    require(
        given.shape == sizes.shape and bool((np.isfinite(given) & (given >= 0)).all()), "beta", beta, allowed
    )
    return given
