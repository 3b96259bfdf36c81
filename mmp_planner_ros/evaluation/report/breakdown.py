"""What a model makes of a piece of terrain, at a size fit for a page."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import BoolArray, FloatArray
from ...costs.costmap import Costmap
from ...costs.model import Model
from ...features.features import Features
from ...features.inflation import INSCRIBED
from ...grids import Grid
from ..explain import BASELINE

MARGIN = 12.0  # metres of terrain shown round the routes
SAMPLES = 120_000  # cells at which the terms are taken apart
NOTABLE_DRIFT = 0.05
STRIP = 250_000  # cells taken apart at once, since every term needs an array of its own


@dataclass(frozen=True, eq=False)
class Breakdown:
    """`shares` (of log cost, by term), `values` (by feature) and `sampled_open` are thinned alike."""

    grid: Grid
    costmap: Costmap
    unseen: BoolArray  # outside all that was sensed
    open: BoolArray  # known terrain that a route may cross
    unfamiliar: BoolArray
    sampled_open: BoolArray
    shares: dict[str, FloatArray]
    values: dict[str, FloatArray]
    speed: FloatArray | None


class Effect(NamedTuple):
    """A term multiplies cost by `low` to `high` over nine tenths of the open terrain."""

    name: str
    low: float
    high: float
    trend: float = 0.0  # its correlation with the feature's value


def breakdown(model: Model, grid: Grid, routes: Sequence[FloatArray]) -> Breakdown:
    window = grid.geometry.window(np.concatenate(routes), MARGIN)
    features = model.recipe.apply(grid).crop(window)
    costmap = model.costmap_of(features)
    unseen = features.unseen & ~features.holes
    open_ground = ~unseen if costmap.nav2_cost is None else ~unseen & (costmap.nav2_cost < INSCRIBED)
    step = math.ceil(math.sqrt(open_ground.size / SAMPLES))
    return Breakdown(
        grid.crop(window),
        costmap,
        unseen,
        open_ground,
        (model.novelty(features) > 1) & open_ground,
        open_ground[::step, ::step],
        _shares(model, features, step),
        dict(zip(features.names, features.values[:, ::step, ::step].copy())),
        model.speed_of(features),
    )


def easy_ways(each: Breakdown, spacing: float) -> tuple[FloatArray, FloatArray]:
    """Points about `spacing` metres apart where heading matters, and at each the cheapest unit heading."""
    geometry, drift = each.grid.geometry, each.costmap.drift
    if drift is None:
        return np.zeros((0, 2)), np.zeros((0, 2))
    step = max(round(spacing / geometry.resolution), 1)
    lattice = np.s_[step // 2 :: step, step // 2 :: step]
    strength = np.linalg.norm(drift[lattice], axis=2)
    shown = each.open[lattice] & (strength > NOTABLE_DRIFT)
    headings = -drift[lattice][shown] / strength[shown][:, None]
    return geometry.to_metres(np.argwhere(shown) * step + step // 2), headings @ geometry.origin.rotation.T


def families(breakdowns: Sequence[Breakdown]) -> dict[str, list[str]]:
    """The terms by their name before "@". One cue's scales partly cancel, so their sum says the most."""
    groups: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for each in breakdowns for name in each.shares if name != BASELINE):
        groups.setdefault(name.partition("@")[0], []).append(name)
    return groups


def summed(each: Breakdown, terms: Sequence[str]) -> FloatArray:
    shares = (each.shares[name] for name in terms if name in each.shares)
    return sum(shares, np.zeros(each.sampled_open.shape, np.float32))


def effect(breakdowns: Sequence[Breakdown], name: str, terms: Sequence[str]) -> Effect:
    shares = np.concatenate([summed(each, terms)[each.sampled_open] for each in breakdowns])
    if not shares.size:
        return Effect(name, 1.0, 1.0)
    low, high = np.exp(np.quantile(shares, [0.05, 0.95])).tolist()
    if name not in breakdowns[0].values:
        return Effect(name, low, high)
    values = np.concatenate([each.values[name][each.sampled_open] for each in breakdowns])
    known = np.isfinite(values)
    varies = known.any() and np.ptp(values[known]) > 0 and np.ptp(shares[known]) > 0
    return Effect(name, low, high, float(np.corrcoef(values[known], shares[known])[0, 1]) if varies else 0.0)


def _shares(model: Model, features: Features, step: int) -> dict[str, FloatArray]:
    rows, cols = features.geometry.shape
    height = step * max(STRIP // (cols * step), 1)
    shares: dict[str, FloatArray] = {}
    for first in range(0, rows, height):
        strip = features.crop((slice(first, min(first + height, rows)), slice(0, cols)))
        for name, share in model.contributions(strip).items():
            whole = shares.setdefault(
                name, np.zeros((math.ceil(rows / step), math.ceil(cols / step)), np.float32)
            )
            whole[first // step : (first + height) // step] = share[::step, ::step]
    return shares
