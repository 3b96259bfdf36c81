"""The MMP paper's experiment: two teachers on overhead imagery, and two ways of learning without a margin."""

from __future__ import annotations

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from papers_baselines import Planner, label_regression, move_classifier
from papers_shared import batch_parts, error, excess, panels, replan
from timing import print_table

from mmp_planner_ros.arrays import FloatArray
from mmp_planner_ros.features.features import Features
from mmp_planner_ros.generated.landscape import landscape
from mmp_planner_ros.generated.world import World
from mmp_planner_ros.grids import COLOUR
from mmp_planner_ros.learning.subgradient import descend
from mmp_planner_ros.learning.train import train

TEACHERS = {"road": "Road teacher", "trees": "Under-trees teacher"}
SHAPE = (200, 280)
TRIALS = 3  # pairs of regions
STOPS = (1, 2, 3, 5, 8, 12, 20, 30, 50, 80)  # iterations
TAUGHT, HELD_OUT = 16, 24  # routes


def two_teachers(seed: int) -> Figure:
    figure, axes = panels(2, 3, (11, 5.8))
    for (teacher, title), (first, second, third) in zip(TEACHERS.items(), axes):
        taught, unseen = _regions(seed, teacher)
        demonstrations, routes = taught.demonstrations(TAUGHT, seed), unseen.routes(5, seed)
        costmap = train(demonstrations, "batch").costmap(unseen.grid)
        _show(first, taught, f"{title}: taught here")
        _draw(first, [each.points for each in demonstrations], "white")
        _show(second, unseen, "Unseen: teacher (white), plans (orange)")
        _draw(second, routes, "white", 3.5)
        _draw(second, replan(costmap.navigator(), routes), "orangered")
        _show(third, unseen, "Learned cost there (dark is cheap)", costmap.cost)
    return figure


def baselines(seed: int) -> Figure:
    figure, axes = panels(1, 2)
    table: dict[str, list[str]] = {}
    for (teacher, title), panel in zip(TEACHERS.items(), axes):
        curves, trials = zip(*(_trial(seed * TRIALS + trial, teacher) for trial in range(TRIALS)))
        panel.plot(STOPS, np.mean(curves, axis=0), label="batch MMP", linewidth=2)
        for colour, name in enumerate(trials[0]):
            metres, extra_cost = np.mean([scores[name] for scores in trials], axis=0)
            table.setdefault(name, []).extend([f"{metres:.2f} m", f"{extra_cost:+.1f}%"])
            if name not in ("batch MMP", "shortest path"):
                panel.axhline(metres, color=f"C{colour}", linestyle="--", label=name)
        panel.set(title=title, xlabel="iteration", ylabel="held-out error (m)", xscale="log", ylim=(0, None))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    header = ["Learner", "Road: error", "Road: true cost", "Trees: error", "Trees: true cost"]
    print_table(header, ([name, *scores] for name, scores in table.items()))
    return figure


def _trial(seed: int, teacher: str) -> tuple[list[float], dict[str, tuple[float, float]]]:
    """MMP's held-out error at each of `STOPS`, and every learner's error and excess cost in the end."""
    taught, unseen = _regions(seed, teacher)
    demonstrations, routes = taught.demonstrations(TAUGHT, seed), unseen.routes(HELD_OUT, seed)
    basis, objective, feasible = batch_parts(demonstrations)
    features, terrain = (basis.model.recipe.apply(world.grid) for world in (taught, unseen))
    iterates = descend(objective, feasible).iterates
    served = [min(iterates[:stop], key=lambda iterate: iterate.value).weights for stop in (*STOPS, None)]
    *plans, last = (
        replan(basis.to_model(weights).costmap_of(terrain).navigator(), routes) for weights in served
    )
    planners = _baselines(taught, features, [each.points for each in demonstrations], seed)
    outcomes = {name: planner(terrain, routes) for name, planner in planners.items()}
    scores = {
        name: (error(planned, routes), excess(unseen, planned, routes))
        for name, planned in {"shortest path": plans[0], **outcomes, "batch MMP": last}.items()
    }
    return [error(planned, routes) for planned in plans], scores


def _baselines(world: World, features: Features, routes: list[FloatArray], seed: int) -> dict[str, Planner]:
    """Settings are chosen on further routes of the teacher's, which MMP does not get."""
    validation = world.routes(12, seed + 1)
    classifiers = [
        move_classifier(features, routes, sight, trees)
        for sight, trees in itertools.product([(3,), (3, 12)], (False, True))
    ]
    regressions = [
        label_regression(features, world.true_cost, levels, trees)
        for levels, trees in itertools.product([(1, 2, 3), (1, 4, 8), (1, 5, 25)], (False, True))
    ]

    def best(planners: list[Planner]) -> Planner:
        return min(planners, key=lambda planner: error(planner(features, validation), validation))

    return {
        "next-move classifier": best(classifiers),
        "label regression, linear on 1, 2, 3": regressions[0],
        "label regression, tuned": best(regressions),
    }


def _regions(seed: int, teacher: str) -> tuple[World, World]:
    return landscape(2 * seed + 10, SHAPE, teacher), landscape(2 * seed + 11, SHAPE, teacher)


def _show(panel: Axes, world: World, title: str, cost: FloatArray | None = None) -> None:
    (left, bottom), _, (right, top), _ = world.grid.geometry.corners
    axes = {"origin": "lower", "extent": (left, right, bottom, top)}
    if cost is None:
        panel.imshow(np.dstack([world.grid.layers[name] for name in COLOUR]).astype(np.uint8), **axes)
    else:
        panel.imshow(cost, cmap="gray", norm=LogNorm(), **axes)
    panel.set_title(title, fontsize=11)
    panel.set_axis_off()


def _draw(panel: Axes, routes: list[FloatArray], colour: str, width: float = 1.3) -> None:
    for route in routes:
        panel.plot(*route.T, color=colour, linewidth=width)
