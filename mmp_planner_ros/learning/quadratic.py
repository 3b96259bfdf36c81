"""MMP as one quadratic program: the exact minimum that the subgradient method approaches."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import FloatArray
from ..errors import MmpError
from ..limits import MAX_QP_MOVES
from .feasible import NONE_FEASIBLE, Halfspaces
from .objective import Objective

SCALINGS = ((1e3, False), (1e3, True), (1.0, False))  # of the objective, and whether Clarabel rescales too


def require_solvable(moves: Iterable[int]) -> None:
    """Refuse problems with so many `moves` between them that the solver would run for many minutes."""
    if (total := sum(moves)) > MAX_QP_MOVES:
        raise MmpError(
            f"too large for the quadratic program: {total:,} moves in all, 8 for each cell around each "
            f"route, and the limit is {MAX_QP_MOVES:,}; the batch method minimises the same objective"
        )


def solve(
    objective: Objective, constraints: Halfspaces | None = None, floor: float | None = None
) -> FloatArray:
    """The weights that minimise `objective` under `constraints`, with no place's cost below `floor`.

    The variables are the weights, a slack for each problem, each place's cost and each state's value. Costs
    are variables so that the features, which are dense, enter once for a cell and not for each of its moves.
    """
    problems, size = objective.problems, len(objective.prior)
    require_solvable(problem.moves for problem in problems)
    constraints = constraints or Halfspaces.everywhere(size)
    tables = [problem.tables() for problem in problems]
    features = np.vstack([table.features for table in tables])
    usage = sparse.block_diag([table.usage for table in tables])
    flow = sparse.block_diag([table.flow for table in tables])
    starts = sparse.block_diag([sparse.csr_array(table.start[None]) for table in tables])
    teachers = np.array([problem.teacher for problem in problems])
    slacks, costs = sparse.identity(len(problems)), sparse.identity(len(features))

    # Each entry is ([weights, slacks, costs, values], limit). The first is an equality, the others are ≤.
    rows: list[tuple[list[Any], FloatArray]] = [
        ([sparse.csr_array(features), None, -costs, None], np.zeros(len(features))),
        ([None, None, -usage, flow], -np.concatenate([table.loss for table in tables])),  # Bellman
        ([sparse.csr_array(teachers), -slacks, None, -starts], np.zeros(len(problems))),
        ([None, -slacks, None, None], np.zeros(len(problems))),
        ([sparse.csr_array(-constraints.rows), None, None, None], -constraints.bounds),
    ]
    if floor is not None:
        rows.append(([None, None, -costs, None], np.full(len(features), -floor)))
    matrix = sparse.bmat([blocks for blocks, _ in rows])
    limits = np.concatenate([limit for _, limit in rows])
    curvature, slope = _costs(objective, matrix.shape[1])
    return _run_clarabel(curvature, slope, matrix, limits, equalities=len(features))[:size]


def _costs(objective: Objective, variables: int) -> tuple[FloatArray, FloatArray]:
    """The objective's diagonal and linear terms, over the weights, then the slacks, then the rest."""
    size, count = len(objective.prior), len(objective.problems)
    curvature, slope = np.zeros(variables), np.zeros(variables)
    curvature[:size] = objective.regularisation
    slope[:size] = -objective.regularisation * objective.prior
    (slope if objective.power == 1 else curvature)[size : size + count] = (
        objective.power * objective.beta / count
    )
    return curvature, slope


def _run_clarabel(
    curvature: FloatArray, slope: FloatArray, matrix: Any, limits: FloatArray, equalities: int
) -> FloatArray:
    try:
        import clarabel
    except ImportError as error:
        raise MmpError('the quadratic program needs Clarabel: pip install "mmp_planner_ros[qp]"') from error
    cones = [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(len(limits) - equalities)]
    # The optimum is degenerate, and the solver may stall short of it under any one scaling.
    for scale, equilibrate in SCALINGS:
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.equilibrate_enable = False, equilibrate
        quadratic = sparse.csc_matrix(sparse.diags(scale * curvature))
        rows = sparse.csc_matrix(matrix)
        solution = clarabel.DefaultSolver(quadratic, scale * slope, rows, limits, cones, settings).solve()
        if str(solution.status) in ("Solved", "AlmostSolved"):
            return np.array(solution.x)
        if "Infeasible" in str(solution.status):
            raise MmpError(NONE_FEASIBLE)
    raise MmpError(f"the quadratic program was not solved ({solution.status}); try more regularisation")
