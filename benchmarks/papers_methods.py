"""Every method with its defaults, on the same routes: `python benchmarks/papers_methods.py [METHOD...]`."""

from __future__ import annotations

import sys
from collections.abc import Iterator

import numpy as np
from papers_shared import replan
from timing import data_folder, print_table

from mmp_planner_ros.evaluation.evaluate import evaluate
from mmp_planner_ros.files.scene import load_scene
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.learning.train import DEFAULT_METHOD, METHODS, train

WORLDS = 3


def planted(method: str, any_angle: bool) -> str:
    """True cost above the 8-neighbour optimum in an unseen 36 × 48 world, after 12 routes in another."""
    regrets = []
    for seed in range(WORLDS):
        taught, unseen = (planted_world(1000 + 2 * seed + offset, (36, 48)) for offset in (0, 1))
        model = train(taught.demonstrations(12, seed, any_angle=any_angle), method)
        routes = replan(model.costmap(unseen.grid).navigator(), unseen.pairs(30, seed))
        regrets.append(np.mean([unseen.regret(route) for route in routes]))
    return f"{np.mean(regrets):+.1%} ({max(regrets):+.1%})"


def real(method: str, kind: str) -> str:
    """Mean error on each scene's test.csv, after training on its train.csv."""
    folder = data_folder()
    if folder is None or method in ("qp", DEFAULT_METHOD):  # too large for one; accuracy.py has the other
        return "no data" if folder is None else ""
    errors = []
    for path in sorted((folder / kind).glob("*/scene.yaml")):
        model = train(load_scene(path).demonstrations(), method)
        scores = evaluate(model, load_scene(path, path.parent / "test.csv").demonstrations()).routes
        errors.append(np.mean([score.errors.learned for score in scores]))
    return f"{np.mean(errors):#.3g} m"


def rows(methods: list[str]) -> Iterator[list[str]]:
    for method in methods:
        generated = [planted(method, any_angle) for any_angle in (True, False)]
        yield [f"`{method}`", *generated, real(method, "campus"), real(method, "buildings")]


if __name__ == "__main__":
    header = ["Method", "Planted, any-angle teacher", "Planted, 8-neighbour teacher", "Campus", "Buildings"]
    print_table(header, rows(sys.argv[1:] or list(METHODS)))
