"""How near planned routes come to real people's, with defaults.

    python benchmarks/accuracy.py [PART ...] [--method NAME]

Needs the data in MMP_DATA. Prints the tables of docs/accuracy.md; each function below is a part.
"""

from __future__ import annotations

import argparse
import logging
import sys
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial import KDTree
from timing import data_folder, print_table

from mmp_planner_ros import Demonstration, Model, evaluate, load_scene, read_demonstrations, train
from mmp_planner_ros.demo.recording import Event, Messages, write_bag
from mmp_planner_ros.demonstrations.polyline import resample
from mmp_planner_ros.evaluation.evaluate import FOLLOWED
from mmp_planner_ros.grids import Grid, Pose
from mmp_planner_ros.grids.resample import block_round, placed
from mmp_planner_ros.grids.resample import resample as regridded

DATA = data_folder() or sys.exit(
    "no data: set MMP_DATA to the folder that holds campus/, buildings/ and sites/"
)


def folders(kind: str) -> list[Path]:
    return sorted((DATA / kind).iterdir())


@cache
def routes(folder: Path, split: str) -> list[Demonstration]:
    return load_scene(folder / "scene.yaml", paths=folder / f"{split}.csv").demonstrations()


@cache
def tour(site: Path) -> list[Demonstration]:
    return list(read_demonstrations(site / "drive"))


def errors(model: Model, demonstrations: Sequence[Demonstration]) -> np.ndarray:
    """`[route, (learned, untrained, shortest)]`."""
    return np.array([route.errors for route in evaluate(model, demonstrations).routes])


def followed(model: Model, demonstrations: Sequence[Demonstration]) -> float:
    return float(np.mean(errors(model, demonstrations)[:, 0] <= FOLLOWED))


def shares_followed(model: Model, site: Path) -> list[float]:
    """Of the site's taught, changed and unchanged trips."""
    kinds = routes(site, "train")[::2], routes(site, "changed"), routes(site, "unchanged")
    return [followed(model, kind) for kind in kinds]


def timed(demonstrations: Sequence[Demonstration], method: str) -> tuple[Model, float]:
    began = time.perf_counter()
    return train(demonstrations, method), time.perf_counter() - began


def table(heading: str, rows: dict[str, Sequence[float]]) -> None:
    """With a last row of means. `heading` names the columns, with " | " between them."""
    rows = {**rows, "**mean**": np.mean([*rows.values()], axis=0)}
    print()
    print_table(
        heading.split(" | "), ([name, *(f"{cell:.3f}" for cell in row)] for name, row in rows.items())
    )


def sites(method: str) -> None:
    """The share of each kind of trip that is followed, after a tour of 15 trips."""
    rows = {}
    for site in folders("sites"):
        model, seconds = timed(tour(site), method)
        rows[site.name] = [*shares_followed(model, site), seconds]
    table("Site | Taught | Changed | Unchanged | Training, s", rows)


def no_stops(method: str) -> None:
    """The same tour with its stops taken out, so that it is cut only where it turns back."""
    rows = {}
    for site in folders("sites"):
        grid, messages = tour(site)[0].grid, Messages()
        points = resample(np.vstack([trip.points for trip in tour(site)]), 0.1).tolist()
        events = [
            Event(100 + at / 10, "/odom", messages.odometry(100 + at / 10, Pose(*point), "map"))
            for at, point in enumerate(points)
        ]
        with TemporaryDirectory() as folder:
            bag = write_bag(
                Path(folder, "drive"), [Event(100, "/map", messages.occupancy_grid(100, grid)), *events]
            )
            model = train(read_demonstrations(bag), method)
        rows[site.name] = shares_followed(model, site)
    table("Site, with no stops | Taught | Changed | Unchanged", rows)


def moved_maps(method: str, draws: int = 3) -> None:
    """Taught trips that are still followed on a map that is turned by up to 10°, shifted and cluttered."""
    rows = {}
    for site in folders("sites"):
        model, taught, shares = train(tour(site), method), routes(site, "train")[::2], []
        driven = KDTree(np.vstack([trip.points for trip in tour(site)]))
        for random in map(np.random.default_rng, range(draws)):
            grid, move = taught[0].grid, Pose(*random.uniform(-5, 5, 2), np.radians(random.uniform(-10, 10)))
            occupancy = grid.layers["occupancy"].copy()
            spots = grid.geometry.centres(random.choice(np.flatnonzero(occupancy == 0), 20))
            for spot in spots[driven.query(spots)[0] > 1.5]:
                occupancy[grid.geometry.window([spot], 0.4)] = 100
            turned = Grid(placed(grid.geometry, move), {"occupancy": occupancy})
            moved = regridded(turned, grid.geometry.crop(block_round(grid.geometry, turned.geometry.corners)))
            shares.append(followed(model, [Demonstration(move.apply(each.points), moved) for each in taught]))
        rows[site.name] = [fmean(shares)]
    table("Site, moved | Taught", rows)


def one_trip(method: str) -> None:
    """The same, from each taught trip alone."""
    rows = {}
    for site in folders("sites"):
        trips, taught = tour(site)[::2], routes(site, "train")[::2]
        models = [train([trip], method) for trip in trips]
        shares = [
            (followed(model, [own]), followed(model, routes(site, "unchanged")))
            for model, own in zip(models, taught)
        ]
        rows[site.name] = np.mean(shares, axis=0)
    table("Site, from one trip | That trip | Unchanged", rows)


def campus(method: str) -> None:
    rows = {}
    for scene in folders("campus"):
        model, seconds = timed(routes(scene, "train"), method)
        rows[scene.name] = [*errors(model, routes(scene, "test")).mean(axis=0)[[2, 0]], seconds]
    table("Scene | Straight line | Learned | Training, s", rows)


def cross_validated(method: str, folds: int = 4) -> None:
    """Inside the training routes alone. Settings are chosen by this figure."""
    rows = {}
    for scene in folders("campus"):
        given = routes(scene, "train")
        rests = [
            [route for number, route in enumerate(given) if number % folds != fold] for fold in range(folds)
        ]
        found = [errors(train(rest, method), given[fold::folds]) for fold, rest in enumerate(rests)]
        rows[scene.name] = np.vstack(found).mean(axis=0)[[2, 0]]
    table("Scene, cross-validated | Straight line | Learned", rows)


def few_routes(method: str, draws: int = 3) -> None:
    rows = {}
    for scene in folders("campus"):
        given = routes(scene, "train")
        orders = [np.random.default_rng(seed).permutation(len(given)) for seed in range(draws)]
        models = [
            [train([given[at] for at in order[:count]], method) for order in orders] for count in (1, 3, 8)
        ]
        rows[scene.name] = [
            fmean(errors(model, routes(scene, "test"))[:, 0].mean() for model in each) for each in models
        ]
    table("Scene | From 1 route | From 3 | From 8", rows)


def new_site(method: str) -> None:
    """Each scene under a model of all the other sites. A site is the name before the underscore."""
    site = {scene: scene.name.split("_")[0] for scene in folders("campus")}
    models = {
        left_out: train(
            [route for scene in site if site[scene] != left_out for route in routes(scene, "train")], method
        )
        for left_out in sorted(set(site.values()))
    }
    table(
        "Scene | Trained on other sites",
        {scene.name: [errors(models[site[scene]], routes(scene, "test"))[:, 0].mean()] for scene in site},
    )


def buildings(method: str) -> None:
    rows = {}
    for building in folders("buildings"):
        model, seconds = timed(list(read_demonstrations(building / "drive")), method)
        rows[building.name] = [*errors(model, routes(building, "test")).mean(axis=0)[::-1], seconds]
    table("Building | Shortest path | Untrained | Learned | Training, s", rows)


PARTS = {
    part.__name__: part
    for part in (
        sites,
        one_trip,
        no_stops,
        moved_maps,
        campus,
        cross_validated,
        few_routes,
        new_site,
        buildings,
    )
}

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--method", default="auto")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        PARTS[name](arguments.method)
