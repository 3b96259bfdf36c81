"""Batch MMP: projected subgradient descent on the objective, under one of three step rules."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import FloatArray
from .feasible import Feasible, Halfspaces
from .objective import Objective
from .problem import Each, in_turn, require

STEP_RULES = ("auto", "constant", "diminishing")
TOLERANCE = 0.005
ITERATIONS = 500
PATIENCE = 100  # iterations in which the best value must fall by the tolerance
AMBITION = 0.3  # the share of the gap to the lower bound that an `auto` step aims to close

Evaluate = Callable[[FloatArray], tuple[float, FloatArray]]


@dataclass(frozen=True, eq=False)
class Iterate:
    weights: FloatArray
    value: float
    bound: float = 0.0  # the minimum is no lower than this


@dataclass(frozen=True, eq=False)
class Descent:
    """Every iterate in order, and whether the stopping rule was met."""

    iterates: list[Iterate]
    converged: bool

    @property
    def best(self) -> Iterate:
        return min(self.iterates, key=lambda iterate: iterate.value)


def descend(
    objective: Objective,
    feasible: Feasible | None = None,
    *,
    step_rule: str = "auto",
    rate: float | None = None,
    tolerance: float = TOLERANCE,
    iterations: int = ITERATIONS,
    each: Each = in_turn,
    progress: Callable[[float], None] | None = None,
) -> Descent:
    """Minimise `objective`, starting from its prior.

    Args:
        step_rule: "auto" needs no rate. "constant" steps by `rate`, "diminishing" by `rate` / t.
        tolerance: Stop once the best value is within this share of the lower bound, which only "auto" has,
            or has fallen by less than this share in `PATIENCE` iterations.
    """
    require(0 <= tolerance < 1, "tolerance", tolerance, "from 0 to below 1")
    require(iterations >= 1, "iterations", iterations, "at least 1")
    feasible = feasible or Feasible(Halfspaces.everywhere(len(objective.prior)))
    steps = _steps(step_rule, rate, objective.regularisation)
    iterates, lowest = [], [math.inf]
    for iterate in steps(partial(objective, each=each), feasible, feasible.project(objective.prior)):
        iterates.append(iterate)
        lowest.append(min(lowest[-1], iterate.value))
        gap = min(lowest[-1] - iterate.bound, lowest[max(len(iterates) - PATIENCE, 0)] - lowest[-1])
        converged = gap < tolerance * lowest[-1] or lowest[-1] - iterate.bound <= 1e-9 * lowest[-1]
        if progress:
            progress(len(iterates) / iterations)
        if converged or len(iterates) >= iterations:
            break
    return Descent(iterates, converged)


def _steps(
    rule: str, rate: float | None, regularisation: float
) -> Callable[[Evaluate, Feasible, FloatArray], Iterator[Iterate]]:
    require(rule in STEP_RULES, "step_rule", rule, "one of " + ", ".join(STEP_RULES))
    if rule == "auto":
        require(rate is None, "rate", rate, 'left out unless step_rule is "constant" or "diminishing"')
        return partial(_level_steps, regularisation)
    require(rate is not None and 0 < rate < math.inf, f"the rate of {rule} steps", rate, "a number above 0")
    assert rate is not None
    if rule == "diminishing":
        return partial(_scheduled_steps, (rate / t for t in itertools.count(1)))
    require(rate <= 1 / regularisation, "rate", rate, f"at most 1 / regularisation = {1 / regularisation:g}")
    return partial(_scheduled_steps, itertools.repeat(rate))


def _scheduled_steps(
    rates: Iterator[float], evaluate: Evaluate, feasible: Feasible, weights: FloatArray
) -> Iterator[Iterate]:
    for rate in rates:
        value, subgradient = evaluate(weights)
        yield Iterate(weights, value)
        weights = feasible.project(weights - rate * subgradient)
        require(bool(np.abs(weights).max() < 1e12), "rate", rate, "small enough that the weights stay finite")


def _level_steps(
    regularisation: float, evaluate: Evaluate, feasible: Feasible, weights: FloatArray
) -> Iterator[Iterate]:
    """Polyak's step with a memory: the level method of Lemaréchal, Nemirovskii and Nesterov.

    Each subgradient is a plane under the objective. A step goes to the nearest weights at which every plane
    is below a target value. Where there are none, the target is a lower bound, and the next one is higher.
    """
    slopes, heights = np.empty((0, len(weights))), np.empty(0)
    best, bound = Iterate(weights, math.inf), 0.0
    while True:
        value, subgradient = evaluate(weights)
        slopes = np.vstack([slopes, subgradient])
        heights = np.append(heights, value - subgradient @ weights)
        if value < best.value:
            best = Iterate(weights, value)
        following = best.weights
        while (gap := best.value - bound) > 1e-9 * best.value:
            target = best.value - AMBITION * gap
            nearest = feasible.nearest(best.weights, Halfspaces(-slopes, heights - target))
            # Strong convexity keeps the minimum within a known distance of the best weights.
            if nearest is not None and regularisation / 2 * np.sum((nearest - best.weights) ** 2) <= gap:
                following = nearest
                break
            bound = target
        yield Iterate(weights, value, bound)
        weights = following
