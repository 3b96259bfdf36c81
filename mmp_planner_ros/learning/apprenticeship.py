"""The `apprenticeship` and `projection` methods: Abbeel and Ng's two variants, on grids."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import IntArray
from ..costs.model import FLOOR, Model
from .example import Example
from .matching import ITERATIONS, match_teacher
from .priors.priors import Priors
from .problem import in_parallel, require
from .problems.grid import allowed_weights, default_positivity, grid_problems
from .problems.positivity import Basis

CHEAPEST = 0.1  # the least that a cell may cost, as a share of what average ground does


def _fit(
    variant: str,
    model: Model,
    examples: Sequence[Example],
    *,
    priors: Priors | None = None,
    progress: Callable[[float], None] | None = None,
    epsilon: float = 1e-3,
    iterations: int = ITERATIONS,
    positivity: str | None = None,
    any_angle: bool | None = None,
    workers: int | None = None,
) -> Model:
    """A robot needs one costmap and not a mix, so this gives the round whose routes had the lowest loss.

    `epsilon` is in scaled features per unit of a route's length.
    """
    require(0 < epsilon < np.inf, "epsilon", epsilon, "above 0")
    with in_parallel(workers) as each:
        basis = Basis.of(model, examples, positivity or default_positivity(priors), each)
        problems = grid_problems(examples, basis, any_angle, each)
        # Priors may call for more contrast than is otherwise allowed.
        start = allowed_weights(problems, basis, priors, each).project(basis.start)
        share = min(CHEAPEST, FLOOR / float(2 * basis.average @ start))
        result = match_teacher(
            problems,
            allowed_weights(problems, basis, priors, each, share),
            variant=variant,
            epsilon=epsilon * float(np.mean([problem.length for problem in problems])),
            iterations=iterations,
            prior=start,
            each=each,
            progress=progress,
        )
    weights = min(reversed(result.rounds), key=lambda found: _loss(examples, found.policies)).weights
    # Only the direction was learned. At this scale no unseen ground is cheaper than the cheapest seen.
    cheapest = min(problem.lowest(weights) for problem in problems)
    learned = _keeping_untested(model, basis.to_model(weights * FLOOR / cheapest))
    return (priors or Priors()).project(learned)


def _keeping_untested(earlier: Model, learned: Model) -> Model:
    """Routes say nothing of a feature that never varied, so its weight stays, in proportion to the rest."""
    scale = learned.levels().neutral / earlier.levels().neutral
    change = np.where(earlier.scaling.varies, 0, scale * earlier.weights - learned.weights)
    return replace(
        learned, weights=learned.weights + change, bias=float(learned.bias - change @ earlier.scaling.mean)
    )


def _loss(examples: Sequence[Example], routes: Sequence[IntArray]) -> float:
    """Metres from the teacher. The margin's loss levels off, so it cannot tell a near miss from a far one."""
    total = 0.0
    for example, cells in zip(examples, routes):
        weight = 1 if example.extra_loss is None else 1 + example.extra_loss.flat[cells]
        total += np.mean(weight * example.distance.flat[cells])
    return total


fit = partial(_fit, "max-margin")
fit_projection = partial(_fit, "projection")
