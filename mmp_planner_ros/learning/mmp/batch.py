"""The `batch` method: Maximum Margin Planning over all the examples at each step."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence

from ...costs.model import Model
from ..example import Example
from ..objective import Objective
from ..priors.priors import Priors
from ..problem import in_parallel
from ..problems.grid import allowed_weights, default_positivity, default_regularisation, grid_problems
from ..problems.positivity import Basis
from ..subgradient import ITERATIONS, TOLERANCE, descend

_log = logging.getLogger(__name__)


def fit(
    model: Model,
    examples: Sequence[Example],
    *,
    priors: Priors | None = None,
    progress: Callable[[float], None] | None = None,
    power: int = 1,
    beta: str = "length",
    regularisation: float | None = None,
    step_rule: str = "auto",
    rate: float | None = None,
    tolerance: float = TOLERANCE,
    iterations: int = ITERATIONS,
    positivity: str | None = None,
    any_angle: bool | None = None,
    workers: int | None = None,
) -> Model:
    """Refit `model`'s linear term, regularised towards what it is now. See `Objective` and `descend`."""
    if regularisation is None:
        regularisation = default_regularisation(model, len(examples))
    # With the largest windows first, the threads finish each iteration together.
    examples = sorted(examples, key=lambda example: -example.features.missing.size)
    with in_parallel(workers) as each:
        basis = Basis.of(model, examples, positivity or default_positivity(priors), each)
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
    if not descent.converged:
        _log.warning("batch MMP had not converged after %d iterations; the best of them is kept", iterations)
    return basis.to_model(descent.best.weights)
