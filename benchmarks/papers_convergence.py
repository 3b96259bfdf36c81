"""The MMP paper's guarantees, seen on planted worlds: batch convergence and online regret."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure
from papers_shared import batch_parts, excess, panels
from timing import print_table

from mmp_planner_ros.costs.model import FLOOR, Model
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.learning.online import step
from mmp_planner_ros.learning.quadratic import solve
from mmp_planner_ros.learning.subgradient import TOLERANCE, descend

REGULARISATION = 0.01  # strong enough that the linear phase fits on the page
RULES = {
    "constant, α = 3": {"step_rule": "constant", "rate": 3.0},
    "constant, α = 1": {"step_rule": "constant", "rate": 1.0},
    "constant, α = 0.3": {"step_rule": "constant", "rate": 0.3},
    "r/t, r = 100": {"step_rule": "diminishing", "rate": 100.0},
    "r/t, r = 10": {"step_rule": "diminishing", "rate": 10.0},
    "auto": {},
}


def step_rules(seed: int) -> Figure:
    demonstrations = planted_world(seed, (20, 26), patch=1.0).demonstrations(8, seed, any_angle=False)
    _, objective, feasible = batch_parts(demonstrations, REGULARISATION, "cells")
    exact = solve(objective, floor=FLOOR)
    minimum = objective(exact)[0]
    figure, (left, right) = panels(1, 2)
    rows = []
    for name, options in RULES.items():
        iterates = descend(
            objective, feasible, iterations=800, tolerance=0 if options else TOLERANCE, **options
        ).iterates
        distance = [np.linalg.norm(iterate.weights - exact) for iterate in iterates]
        gap = np.minimum.accumulate([iterate.value for iterate in iterates]) / minimum - 1
        left.semilogy(distance, label=name, linewidth=1)
        right.semilogy(100 * gap.clip(1e-5), linewidth=1.3)
        reached = int(np.argmax(gap <= 0.01)) + 1 if gap[-1] <= 0.01 else "never"
        rows.append([name, reached, len(iterates), f"{100 * gap[-1]:.2f}%"])
    left.set(xlabel="iteration", ylabel="distance from the QP's weights")
    right.set(xlabel="iteration", ylabel="best objective above the QP's (%)")
    figure.legend(loc="outside lower center", ncols=6, frameon=False)
    print_table(["Step rule", "Iterations to 1%", "Iterations run", "Above the QP at the end"], rows)
    return figure


def online_regret(seed: int, runs: int = 5, routes: int = 128) -> Figure:
    """Each route is in a new world, and is planned before the teacher's is seen."""
    slack, extra = np.zeros((2, runs, routes))
    for run in range(runs):
        model = Model.untrained()
        for number in range(routes):
            world = planted_world((seed * runs + run) * routes + number, (64, 64))
            outcome = step(model, world.demonstrations(1, number)[0])
            slack[run, number] = outcome.slack
            extra[run, number] = excess(world, [outcome.before], [outcome.teacher])
            model = outcome.model
    figure, axes = panels(1, 2, (10, 3.4))
    seen, marks, rows = np.arange(1, routes + 1), [4, 16, 64, routes], []
    labels = ("true cost above the teacher's (%)", "slack: log of teacher's cost / the plan's")
    for panel, label, losses in zip(axes, labels, (extra, slack)):
        average = losses.cumsum(axis=1) / seen
        panel.semilogx(seen, average.T, color="C0", alpha=0.25, linewidth=1)
        panel.semilogx(seen, average.mean(axis=0), color="C0", linewidth=2)
        panel.set(xlabel="routes seen", ylabel=label, title="Average over all routes so far", ylim=(0, None))
        rows.append([label, *(f"{average.mean(axis=0)[mark - 1]:.3g}" for mark in marks)])
    print_table(["Average over the first routes", *map(str, marks)], rows)
    return figure
