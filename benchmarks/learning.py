"""An online step, and the work between a grid or a model and its costmap, through the Python API."""

from __future__ import annotations

import statistics
import sys
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.ndimage import distance_transform_edt
from timing import fresh_seed, median_seconds, ms, print_table, with_speedup

from mmp_planner_ros import Geometry, Grid, Model, train
from mmp_planner_ros.costs.grades import grades
from mmp_planner_ros.features.features import Features
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.generated.world import World, smooth_noise
from mmp_planner_ros.learning.online import step

try:
    from skimage.graph import route_through_array
except ImportError:
    sys.exit("needs its peer: pip install scikit-image")

SIDE, LAYERS = 1000, 16
STRAIGHT = 27.0  # metres between the ends of a route about 30 m long


def plain_step(weights: np.ndarray, features: np.ndarray, teacher: tuple[np.ndarray, ...]) -> np.ndarray:
    """The textbook step on the whole grid. It is handed its features stacked and scaled, at no charge."""
    away = np.ones(features.shape[1:], bool)
    away[teacher] = False
    loss = np.minimum(distance_transform_edt(away) / 30, 1)
    cost = np.maximum(1 + np.tensordot(weights, features, 1), 1) - 0.2 * loss
    cells = np.transpose(teacher)
    rows, cols = np.transpose(route_through_array(cost, cells[0], cells[-1])[0])
    return weights - 1e-3 * (
        features[:, teacher[0], teacher[1]].sum(axis=1) - features[:, rows, cols].sum(axis=1)
    )


def online_step(world: World, model: Model, seed: int) -> list[str]:
    geometry, demonstrations = world.grid.geometry, world.demonstrations(15, seed, distance=STRAIGHT)
    raw = np.stack(list(world.grid.layers.values()))
    low, span = raw.min(axis=(1, 2), keepdims=True), np.ptp(raw, axis=(1, 2), keepdims=True)
    textbook = partial(plain_step, np.ones(LAYERS, np.float32), (raw - low) / span)
    larger = tenfold(world.grid)
    first, *demonstrations = demonstrations
    first_seconds = median_seconds(partial(step, model, first), 1)
    here, there = step(model, first).model, step(model, replace(first, grid=larger)).model
    # Taken in turns, so that a passing load slows all three alike.
    times = [
        [
            median_seconds(partial(textbook, geometry.index(each.points)), 1),
            median_seconds(partial(step, here, each), 3),
            median_seconds(partial(step, there, replace(each, grid=larger)), 3),
        ]
        for each in demonstrations
    ]
    plain, ours, on_larger = map(statistics.median, zip(*times))
    return [f"{geometry.resolution:g} m", with_speedup(ours, plain), ms(on_larger), ms(first_seconds)]


def tenfold(grid: Grid) -> Grid:
    """The same terrain in the middle of a grid of ten times its area."""
    rim = round(SIDE * (10**0.5 - 1) / 2)
    wider = grid.geometry.crop((slice(-rim, SIDE + rim), slice(-rim, SIDE + rim)))
    return Grid(wider, {name: np.pad(layer, rim, mode="symmetric") for name, layer in grid.layers.items()})


def costmap_seconds(model: Model, features: Features, repeats: int) -> float:
    """Each time with a copy, since what a model's trees and sites make of a grid is remembered."""
    return statistics.median(
        median_seconds(partial(deepcopy(model).costmap_of, features), 1) for _ in range(repeats)
    )


def new_model(world: World, linear: Model, trees: Model) -> None:
    features, weights = linear.recipe.apply(world.grid), linear.weights.astype(np.float32)
    passes = (
        partial(np.tensordot, weights, features.values, 1),
        partial(np.einsum, "k,krc", weights, features.values),
    )
    bare = min(median_seconds(each, 15) for each in passes)
    by_weights, by_trees = costmap_seconds(linear, features, 15), costmap_seconds(trees, features, 3)
    print(f"A new model's costmap of that grid takes {ms(by_weights)} ms, or {ms(by_trees)} with trees.")
    print(f"One bare NumPy pass over the layers, which is the floor, takes {ms(bare)}.")


def hills(seed: int) -> World:
    """A 200² elevation grid with a few gaps, and a teacher who dislikes slopes."""
    random, geometry = np.random.default_rng(seed), Geometry((200, 200), 0.1)
    height = 0.4 * smooth_noise(random, geometry.shape, 30) + 0.01 * smooth_noise(random, geometry.shape, 2)
    cost = 1 + 40 * sum(slope**2 for slope in np.gradient(height, geometry.resolution))
    height[smooth_noise(random, geometry.shape, 8) > 1.8] = np.nan
    return World(Grid(geometry, {"elevation": height}), cost)


def elevation(seed: int) -> None:
    demonstrations, unseen = hills(seed).demonstrations(16), hills(seed + 1).grid

    def timed(method: str) -> str:
        model = train(demonstrations, method)
        return ms(median_seconds(lambda: grades(model.costmap(unseen)), 21))

    print(f"A 200² elevation grid's costmap takes {timed('auto')} ms, or {timed('learch')} with trees.")


def main() -> None:
    seed = fresh_seed()
    taught = planted_world(seed, layers=LAYERS).demonstrations(16)
    linear = train(taught, "online")
    fine, coarse = (
        planted_world(seed + 1, (SIDE, SIDE), resolution=resolution, layers=LAYERS)
        for resolution in (0.05, 0.25)
    )
    header = ["Cell", "Step", "On ten times the area", "First step at a site"]
    print_table(header, (online_step(world, linear, seed) for world in (fine, coarse)))
    print()
    new_model(coarse, linear, train(taught, "learch"))
    elevation(seed)


if __name__ == "__main__":
    main()
