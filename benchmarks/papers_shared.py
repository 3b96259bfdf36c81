"""What the papers' experiments share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.figure import Figure

from mmp_planner_ros.arrays import FloatArray
from mmp_planner_ros.costs.model import Model
from mmp_planner_ros.demonstrations.demonstration import Demonstration
from mmp_planner_ros.demonstrations.polyline import separation
from mmp_planner_ros.generated.world import World
from mmp_planner_ros.learning.feasible import Feasible
from mmp_planner_ros.learning.objective import REGULARISATION, Objective
from mmp_planner_ros.learning.problem import in_turn
from mmp_planner_ros.learning.problems.grid import allowed_weights, grid_problems
from mmp_planner_ros.learning.problems.positivity import Basis
from mmp_planner_ros.learning.train import gather
from mmp_planner_ros.planning.navigate import Navigator


def batch_parts(
    demonstrations: list[Demonstration], regularisation: float = REGULARISATION, positivity: str = "clip"
) -> tuple[Basis, Objective, Feasible]:
    """What `--method batch` descends on, so that an experiment can look at every iterate."""
    model, examples = gather(Model.untrained(), demonstrations)
    basis = Basis.of(model, examples, positivity)
    problems = grid_problems(examples, basis, None, in_turn)
    objective = Objective(problems, regularisation=regularisation, prior=basis.start)
    return basis, objective, allowed_weights(problems, basis, None, in_turn)


def replan(navigator: Navigator, routes: Iterable[FloatArray]) -> list[FloatArray]:
    return [navigator.route(route[0], route[-1]) for route in routes]


def error(planned: Sequence[FloatArray], routes: Sequence[FloatArray]) -> float:
    """Mean distance from the teacher's routes, in metres."""
    return float(np.mean([separation(*pair) for pair in zip(planned, routes)]))


def excess(world: World, planned: Sequence[FloatArray], routes: Sequence[FloatArray]) -> float:
    """Mean true cost above the teacher's, in per cent."""
    return 100 * float(np.mean([world.cost_of(a) / world.cost_of(b) - 1 for a, b in zip(planned, routes)]))


def panels(rows: int, cols: int, size: tuple[float, float] = (10, 3.8)) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(rows, cols)
    for panel in np.ravel(axes):
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes
