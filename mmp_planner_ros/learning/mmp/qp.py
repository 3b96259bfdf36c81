"""The `qp` method: the exact minimum of batch MMP's objective over 8 neighbours, for small scenes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...costs.model import FLOOR, Model
from ..example import Example
from ..objective import Objective
from ..priors.priors import Priors
from ..problem import in_turn
from ..problems.grid import default_positivity, default_regularisation, grid_problems, known_constraints
from ..problems.positivity import Basis
from ..quadratic import require_solvable, solve


def fit(
    model: Model,
    examples: Sequence[Example],
    *,
    priors: Priors | None = None,
    progress: Callable[[float], None] | None = None,  # the solver has none to report
    power: int = 1,
    beta: str = "length",
    regularisation: float | None = None,
    positivity: str | None = None,
) -> Model:
    """Refit `model`'s linear term, regularised towards what it is now. See `Objective`."""
    require_solvable(8 * example.features.missing.size for example in examples)
    if regularisation is None:
        regularisation = default_regularisation(model, len(examples))
    basis = Basis.of(model, examples, positivity or default_positivity(priors))
    problems = grid_problems(examples, basis, any_angle=False, each=in_turn)
    objective = Objective(problems, power=power, beta=beta, regularisation=regularisation, prior=basis.start)
    floor = FLOOR if basis.signs is None else None
    return basis.to_model(solve(objective, known_constraints(basis, priors), floor))
