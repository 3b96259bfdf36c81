"""How near planned routes come to real people's, with defaults, and what each ingredient adds.

    python benchmarks/accuracy.py [campus] [online] [sites] [wandering] [buildings]

Needs the campus and buildings data in MMP_DATA. Prints the tables of docs/accuracy.md.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from timing import data_folder

from mmp_planner_ros import Demonstration, Model, evaluate, load_scene, read_demonstrations, train
from mmp_planner_ros.demonstrations.polyline import length
from mmp_planner_ros.evaluation.evaluate import Errors
from mmp_planner_ros.learning.stacking import stages
from mmp_planner_ros.learning.train import gather


def routes(folder: Path, split: str) -> list[Demonstration]:
    return load_scene(folder / "scene.yaml", paths=folder / f"{split}.csv").demonstrations()


def errors(model: Model, folder: Path) -> Errors:
    """Over every test route."""
    means = Errors.mean([route.errors for route in evaluate(model, routes(folder, "test")).routes])
    assert means is not None
    return means


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def by_ingredient(lessons: dict[Path, list[Demonstration]]) -> None:
    """Each scene's error, then the mean error as the default method tries one ingredient after another."""
    heading("Scene", "Shortest path", "Untrained", "Learned", "Training, s")
    scores, after, kept = [], {}, {}
    for folder, demonstrations in lessons.items():
        began = time.perf_counter()
        model, examples = gather(Model.untrained(), demonstrations)
        tried = list(stages(model, examples))
        seconds, score = time.perf_counter() - began, errors(model, folder)
        for name, improved in tried:
            kept[name] = kept.get(name, 0) + (improved is not model)
            score, model = score if improved is model else errors(improved, folder), improved
            after.setdefault(name, []).append(score.learned)
        scores.append(score)
        row(folder.name, score.shortest, score.untrained, score.learned, f"{seconds:.1f}")
    learned, before, shortest = map(fmean, zip(*scores))
    row("**mean**", shortest, before, f"**{learned:.3f}**", "")
    heading("Ingredient", "Scenes that kept it", "Error after it", "Change")
    for name, values in after.items():
        if kept[name]:
            row(name, kept[name], fmean(values), f"{fmean(values) - before:+.3f}")
        before = fmean(values)


def with_wandering(demonstrations: Sequence[Demonstration], seed: int) -> list[Demonstration]:
    """A fifth of the routes become generated random walks of the same length, which bounce off the edges."""
    random, mixed = np.random.default_rng(seed), list(demonstrations)
    for index in random.choice(len(mixed), round(len(mixed) / 5), replace=False):
        grid = mixed[index].grid
        size = np.array(grid.geometry.shape) - 1.0
        turns = random.normal(0, 0.25, round(length(mixed[index].points) / 0.5))
        headings = random.uniform(0, 2 * np.pi) + np.cumsum(turns)
        strides = 0.5 / grid.geometry.resolution * np.column_stack([np.sin(headings), np.cos(headings)])
        cells = random.uniform(0, size) + np.cumsum(strides, axis=0)
        mixed[index] = Demonstration(grid.geometry.to_metres(size - np.abs(cells % (2 * size) - size)), grid)
    return mixed


def on_other_sites(scenes: list[Path]) -> list[float]:
    """Each scene's error under a model of all the other sites. A site is the name before the underscore."""
    site = {folder: folder.name.split("_")[0] for folder in scenes}
    models = {
        left_out: train(
            [route for folder in scenes if site[folder] != left_out for route in routes(folder, "train")]
        )
        for left_out in sorted(set(site.values()))
    }
    return [errors(models[site[folder]], folder).learned for folder in scenes]


def main(parts: Sequence[str]) -> None:
    data = data_folder() or sys.exit("no data: set MMP_DATA to the folder that holds campus/ and buildings/")
    scenes, buildings = (sorted((data / kind).iterdir()) for kind in ("campus", "buildings"))
    trials = {
        "online": lambda: [
            errors(train(routes(scene, "train"), "online"), scene).learned for scene in scenes
        ],
        "sites": lambda: on_other_sites(scenes),
        "wandering": lambda: [
            errors(train(with_wandering(routes(scene, "train"), seed)), scene).learned
            for seed, scene in enumerate(scenes)
        ],
    }
    if "campus" in parts:
        by_ingredient({scene: routes(scene, "train") for scene in scenes})
    if chosen := [name for name in trials if name in parts]:
        heading("Campus", "Error")
        for name in chosen:
            row(name, fmean(trials[name]()))
    if "buildings" in parts:
        by_ingredient({building: list(read_demonstrations(building / "drive")) for building in buildings})


if __name__ == "__main__":
    main(sys.argv[1:] or ["campus", "online", "sites", "wandering", "buildings"])
