"""The two baselines of MMP in its paper. Both get MMP's features, and settings chosen on training terrain."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from papers_shared import replan
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mmp_planner_ros.arrays import FloatArray, IntArray
from mmp_planner_ros.demonstrations.polyline import resample
from mmp_planner_ros.features.features import Features
from mmp_planner_ros.planning.navigate import Navigator

# From features and routes, of which only the ends may be used, to the routes of its own between those ends.
Planner = Callable[[Features, Sequence[FloatArray]], list[FloatArray]]

MOVES = np.array([move for move in itertools.product((-1, 0, 1), repeat=2) if any(move)])
HEADINGS = MOVES / np.linalg.norm(MOVES, axis=1, keepdims=True)
AIM = 6  # cells ahead on the teacher's route that the right move heads for
NEAR = 8  # cells from the goal
STRIDE = 3  # cells a move: single cells would leave the classifier with too little to tell moves apart


def label_regression(
    features: Features, true_cost: FloatArray, levels: Sequence[float], trees: bool
) -> Planner:
    """Fit terrain that is labelled low, medium or high without a mistake, then plan on the fitted cost."""
    labels = np.array(levels)[np.digitize(true_cost, (2.5, 6.5))].ravel()
    regressor = HistGradientBoostingRegressor(max_iter=40, random_state=0) if trees else Ridge()
    fitted = make_pipeline(StandardScaler(), regressor).fit(_by_cell(features)[::7], labels[::7])

    def planner(terrain: Features, routes: Sequence[FloatArray]) -> list[FloatArray]:
        cost = fitted.predict(_by_cell(terrain)).clip(levels[0]).reshape(terrain.geometry.shape)
        return replan(Navigator(terrain.geometry, cost.astype(np.float32)), routes)

    return planner


def move_classifier(
    features: Features, routes: Sequence[FloatArray], sight: Sequence[int], trees: bool
) -> Planner:
    """Score each move by where the goal is and by the terrain `sight` cells along it, and take the best."""
    seen, taken, random = [], [], np.random.default_rng(0)
    for route in routes:
        cells = resample(features.geometry.to_cells(route), 1.0)
        # Shown only the route itself, it would never learn to come back after a slip.
        here = cells[:-AIM] + random.normal(0, 2, cells[:-AIM].shape)
        seen.append(_view(features, here, np.broadcast_to(cells[-1], here.shape), sight))
        taken.append(np.eye(len(MOVES))[((cells[AIM:] - here) @ HEADINGS.T).argmax(axis=1)].ravel())
    classifier = (
        HistGradientBoostingClassifier(max_iter=40, random_state=0)
        if trees
        else LogisticRegression(max_iter=500)
    )
    fitted = make_pipeline(StandardScaler(), classifier).fit(np.vstack(seen), np.concatenate(taken))

    def planner(terrain: Features, routes: Sequence[FloatArray]) -> list[FloatArray]:
        starts, goals = (terrain.geometry.to_cells([route[end] for route in routes]) for end in (0, -1))
        walks = _walk(
            lambda at: fitted.decision_function(_view(terrain, at, goals, sight)), terrain, starts, goals
        )
        return [terrain.geometry.to_metres(walk) for walk in walks]

    return planner


def _walk(
    score: Callable[[IntArray], FloatArray], terrain: Features, starts: FloatArray, goals: FloatArray
) -> list[FloatArray]:
    """Each walker shuns cells that it has been in, and goes straight to its goal once near or late."""
    shape, walkers = terrain.geometry.shape, np.arange(len(starts))
    visits = np.zeros((len(starts), *shape))
    trail = [starts.round().astype(int)]
    allowed = 4 * np.linalg.norm(goals - starts, axis=1) / STRIDE
    while (going := (np.linalg.norm(goals - trail[-1], axis=1) > NEAR) & (len(trail) < allowed)).any():
        visits[walkers, trail[-1][:, 0], trail[-1][:, 1]] += 1
        options = np.clip(trail[-1][:, None] + STRIDE * MOVES, 0, np.subtract(shape, 1))
        scores = score(trail[-1]).reshape(len(starts), -1)
        scores -= 100 * visits[walkers[:, None], options[..., 0], options[..., 1]]
        trail.append(np.where(going[:, None], options[walkers, scores.argmax(axis=1)], trail[-1]))
    return list(np.stack([*trail, goals], axis=1))


def _view(features: Features, cells: FloatArray, goals: FloatArray, sight: Sequence[int]) -> FloatArray:
    """A row for each move from each cell."""
    distance = np.linalg.norm(goals - cells, axis=1, keepdims=True) + 1e-9
    towards = (goals - cells) / distance @ HEADINGS.T
    columns = [towards[None], (towards / np.sqrt(distance + 1))[None]]
    for reach in sight:
        ahead = np.clip(
            (cells[:, None] + reach * HEADINGS).round(), 0, np.subtract(features.geometry.shape, 1)
        )
        there = features.values[:, ahead[..., 0].astype(int), ahead[..., 1].astype(int)]
        columns.append(there - there.mean(axis=2, keepdims=True))  # what sets this move apart
    return np.concatenate(columns).reshape(-1, towards.size).T


def _by_cell(features: Features) -> FloatArray:
    return features.values.reshape(len(features.values), -1).T
