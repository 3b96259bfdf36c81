"""Worlds whose cost is a planted linear function of their layers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..grids import Geometry, Grid, Pose
from .world import World, smooth_noise


class Planted(NamedTuple):
    """A layer reads `offset + scale × level`, and adds `weight × level` to cost, for a level from 0 to 1."""

    weight: float
    scale: float = 1.0
    offset: float = 0.0


# The units are as unlike as real sensors' are. A negative scale makes a high reading the good one.
LAYERS = {
    "mud": Planted(9.0, scale=0.002),
    "vibration": Planted(5.0, scale=900.0),
    "temperature": Planted(0.0, scale=30.0, offset=1000.0),
    "crowding": Planted(3.0, offset=1000.0),
    "grip": Planted(2.0, scale=-1.0, offset=1.0),
    "signal": Planted(0.0, scale=40.0, offset=-90.0),
    "brightness": Planted(0.0, scale=900.0),
    "dust": Planted(0.0, scale=0.002),
}


def planted_world(
    seed: int,
    shape: tuple[int, int] = (128, 128),
    *,
    resolution: float = 0.25,
    origin: Pose = Pose(),  # noqa: B008 (immutable)
    layers: int = len(LAYERS),
    patch: float = 2.5,
) -> World:
    """Patches about `patch` metres across in each of `layers` layers; those past the eighth are useless.

    The seed moves the patches and never the weights, so what is learned in one world holds in another.
    """
    random = np.random.default_rng(seed)
    spare = {f"spare_{number}": Planted(0.0) for number in range(len(LAYERS), layers)}
    cost = np.ones(shape, np.float32)
    readings = {}
    for name, planted in list((LAYERS | spare).items())[:layers]:
        level = 0.5 + 0.5 * np.tanh(2.5 * smooth_noise(random, shape, patch / resolution) - 1.2)
        readings[name] = planted.offset + planted.scale * level
        cost += planted.weight * level
    return World(Grid(Geometry(shape, resolution, origin), readings), cost)
