"""Why one spot costs what it does."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from numpy.typing import ArrayLike

from ..costs.model import Model
from ..costs.speed import REACH
from ..errors import MmpError
from ..features.features import Features
from ..grids.geometry import extent_text

BASELINE = "baseline"  # the term that is the same everywhere, and so explains nothing


class Contribution(NamedTuple):
    """One part of the model multiplies the cost by `factor`. A feature's value is in its own units."""

    name: str
    factor: float
    value: float | None
    usual: float | None  # the feature's mean over the terrain seen in teaching


@dataclass(frozen=True)
class Explanation:
    """The terms' factors, the strongest first, multiply to `ratio`."""

    ratio: float  # the learned cost over that of average terrain
    terms: list[Contribution]
    nav2_cost: int | None
    drift: tuple[float, float] | None  # in the world's axes; a heading h costs 1 + drift · h times as much
    unfamiliar: bool  # unlike any terrain seen in teaching
    speed: float | None = None  # m/s, if the model has any
    terrain_speed: float | None = None  # what the features alone would give


def explain(model: Model, features: Features, point: ArrayLike) -> Explanation:
    """Take apart the cost of the cell under `point`, (x, y) in metres."""
    geometry = features.geometry
    if not geometry.contains(point):
        raise MmpError(f"the spot is off the grid, which spans {extent_text(geometry.corners)}")
    near = features.crop(geometry.window(point, model.reach))  # some terms look at the cells round about
    row, col = map(int, near.geometry.index(point))
    costmap = model.costmap_of(near)
    values = dict(zip(near.names, near.values[:, row, col].tolist()))
    usual = dict(zip(near.names, model.scaling.mean.tolist()))
    shares = {name: float(share[row, col]) for name, share in model.contributions(near).items()}
    strongest = sorted(shares, key=lambda name: (name == BASELINE, -abs(shares[name])))
    speed = terrain_speed = None
    if model.speed:
        around = features.crop(geometry.window(point, 3 * REACH))  # holds all that a slow place depends on
        terrain, cell = model.speed.of_terrain(around), around.geometry.index(point)
        speeds = model.speed.at_places(terrain, around.geometry, model.located(features.grid))
        speed, terrain_speed = float(speeds[cell]), float(terrain[cell])
    return Explanation(
        ratio=float(costmap.cost[row, col]) / costmap.neutral,
        terms=[
            Contribution(name, math.exp(shares[name]), values.get(name), usual.get(name))
            for name in strongest
        ],
        nav2_cost=None if costmap.nav2_cost is None else int(costmap.nav2_cost[row, col]),
        drift=None if costmap.drift is None else tuple(geometry.origin.rotation @ costmap.drift[row, col]),
        unfamiliar=bool(model.novelty(near)[row, col] > 1),
        speed=speed,
        terrain_speed=terrain_speed,
    )
