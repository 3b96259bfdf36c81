"""An online step, and the work between a grid or a model and its costmap, through the Python API."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.ndimage import distance_transform_edt
from timing import Row, fresh_seed, median_seconds, report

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
PERIOD = 0.1  # seconds between grids at 10 Hz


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


def online_step(world: World, model: Model, seed: int) -> Iterator[Row]:
    geometry, demonstrations = world.grid.geometry, world.demonstrations(15, seed, distance=STRAIGHT)
    raw = np.stack(list(world.grid.layers.values()))
    low, span = raw.min(axis=(1, 2), keepdims=True), np.ptp(raw, axis=(1, 2), keepdims=True)
    textbook = partial(plain_step, np.ones(LAYERS, np.float32), (raw - low) / span)
    larger = tenfold(world.grid)
    first, *demonstrations = demonstrations
    case = f"30 m path, {SIDE}²×{LAYERS} at {geometry.resolution:g} m"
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
    yield Row("first online step at a site", case, first_seconds, note="it also learns to know the site")
    yield Row("online step", case, ours, "whole-grid NumPy, scikit-image", plain)
    yield Row(
        "online step", "the same on ten times the area", on_larger, note=f"{on_larger / ours:.2f}× as long"
    )


def tenfold(grid: Grid) -> Grid:
    """The same ground in the middle of a grid of ten times its area."""
    rim = round(SIDE * (10**0.5 - 1) / 2)
    wider = grid.geometry.crop((slice(-rim, SIDE + rim), slice(-rim, SIDE + rim)))
    return Grid(wider, {name: np.pad(layer, rim, mode="symmetric") for name, layer in grid.layers.items()})


def costmap_seconds(model: Model, features: Features, repeats: int) -> float:
    """Each time with a copy, since features remember what a model's trees made of them."""
    return statistics.median(
        median_seconds(partial(deepcopy(model).costmap_of, features), 1) for _ in range(repeats)
    )


def new_model(world: World, linear: Model, trees: Model) -> Iterator[Row]:
    features = linear.recipe.apply(world.grid)
    weights, case = linear.weights.astype(np.float32), f"{SIDE}²×{LAYERS}"
    passes = (
        partial(np.tensordot, weights, features.values, 1),
        partial(np.einsum, "k,krc", weights, features.values),
    )
    bare = min(median_seconds(each, 15) for each in passes)
    ours = costmap_seconds(linear, features, 15)
    yield Row(
        "costs of a new linear model",
        case,
        ours,
        "one bare NumPy pass",
        bare,
        note=f"{ours / bare:.2f}× as long",
    )
    yield Row("costs of a new tree model", case, costmap_seconds(trees, features, 3))


def hills(seed: int) -> World:
    """A 200² elevation grid with a few gaps, and a teacher who dislikes slopes."""
    random, geometry = np.random.default_rng(seed), Geometry((200, 200), 0.1)
    height = 0.4 * smooth_noise(random, geometry.shape, 30) + 0.01 * smooth_noise(random, geometry.shape, 2)
    cost = 1 + 40 * sum(slope**2 for slope in np.gradient(height, geometry.resolution))
    height[smooth_noise(random, geometry.shape, 8) > 1.8] = np.nan
    return World(Grid(geometry, {"elevation": height}), cost)


def elevation(seed: int) -> Iterator[Row]:
    demonstrations, unseen = hills(seed).demonstrations(16), hills(seed + 1).grid
    for kind, method in (("linear", "online"), ("tree", "learch"), ("default", None)):
        model = train(demonstrations, method)
        seconds = median_seconds(lambda model=model: grades(model.costmap(unseen)), 21)
        note = f"{seconds / PERIOD:.0%} of a 10 Hz period"
        yield Row("features, costs and grades", f"200² elevation, {kind} model", seconds, note=note)


def rows() -> Iterator[Row]:
    seed = fresh_seed()
    taught = planted_world(seed, layers=LAYERS).demonstrations(16)
    linear = train(taught, "online")
    for resolution in (0.05, 0.25):
        world = planted_world(seed + 1, (SIDE, SIDE), resolution=resolution, layers=LAYERS)
        yield from online_step(world, linear, seed)
    yield from new_model(world, linear, train(taught, "learch"))
    yield from elevation(seed)


if __name__ == "__main__":
    report(rows())
