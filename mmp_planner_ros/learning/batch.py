"""The `batch` method: Maximum Margin Planning over all the examples at each step."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .example import Example
from .grid_problem import allowed_weights, grid_problems
from .model import Model
from .objective import REGULARISATION, Objective
from .positivity import Basis
from .priors import Priors
from .problem import in_parallel
from .subgradient import ITERATIONS, TOLERANCE, descend


def fit(
    model: Model,
    examples: Sequence[Example],
    *,
    priors: Priors | None = None,
    progress: Callable[[float], None] | None = None,
    power: int = 1,
    beta: str = "length",
    regularisation: float = REGULARISATION,
    step_rule: str = "auto",
    rate: float | None = None,
    tolerance: float = TOLERANCE,
    iterations: int = ITERATIONS,
    positivity: str = "cells",
    any_angle: bool | None = None,
    workers: int | None = None,
) -> Model:
    """Refit `model`'s linear term, regularised towards what it is now. See `Objective` and `descend`."""
    basis = Basis.of(model, examples, positivity)
    with in_parallel(workers) as each:
        problems = grid_problems(examples, basis, any_angle, each)
        descent = descend(
            Objective(problems, power=power, beta=beta, regularisation=regularisation, prior=basis.start),
            allowed_weights(problems, basis, priors, each),
            step_rule=step_rule,
            rate=rate,
            tolerance=tolerance,
            iterations=iterations,
            each=each,
            progress=progress,
        )
    return basis.to_model(descent.best.weights)
