"""What the commands that take MODEL and SCENE share."""

from __future__ import annotations

import logging
import math
from argparse import Namespace
from collections import deque
from pathlib import Path

import numpy as np

from ..arrays import FloatArray
from ..bags.names import is_bag, needing_rosbags
from ..bags.topics import BagOptions
from ..costs.model import Model
from ..errors import MmpError, concerning
from ..files.model_file import load_model
from ..files.scene import aerial_of, load_terrain
from ..grids import Grid
from ..grids.fusion import NO_GRID
from ..grids.resample import block_round, resample
from ..limits import MAX_PATH_METRES, MAX_VALUES, require_within
from ..sources import read_demonstrations
from ..store.reader import is_store
from . import console

_log = logging.getLogger(__name__)


def frame_of(scene: Path) -> str:
    """The frame that points on a scene are given in."""
    aerial = None if is_bag(scene) else aerial_of(scene)
    return aerial.frame if aerial else "map"


def model_and_grid(arguments: Namespace, near: FloatArray | None = None) -> tuple[Model, Grid]:
    """The model and the scene's terrain; of a large GeoTIFF, only the part `near` some points."""
    model = load_model(arguments.model).at(arguments.site)
    scene = arguments.scene
    if is_store(scene):
        grid = _taught_on(scene, arguments.site)
    else:
        grid = _recorded(scene) if is_bag(scene) else load_terrain(scene, near)
    console.doing("computing the costs")
    with concerning(scene):
        model.recipe.require_layers(grid)
    if problem := model.site_problem(grid):
        _log.warning(f"{scene}: {problem}")
    return model, grid


def _recorded(bag: Path) -> Grid:
    """All the terrain that the robot knew at the end of the recording."""
    with needing_rosbags():
        from ..bags.diagnosis import problems
        from ..bags.replay import Replay
    with Replay(bag, None, BagOptions()) as replay:
        deque(replay.outcomes(console.progress(f"reading {bag}")), maxlen=0)
        fusion = replay.intake.fusion
        if not (fusion and (grid := fusion.around(fusion.changes()[0].corners, MAX_PATH_METRES))):
            raise MmpError(f"{bag}: {'; '.join(problems(replay)) or NO_GRID}")
    return grid


def _taught_on(store: Path, site: str) -> Grid:
    """The terrain round a store's demonstrations, the newest on top."""
    grids = [each.grid for each in read_demonstrations(store) if site in ("", each.site)]
    if not grids:
        raise MmpError(f'{store}: no demonstration was taught at the site "{site}"')
    newest = grids[-1]
    grids = [each for each in grids if each.frame == newest.frame]
    corners = np.vstack([each.geometry.corners for each in grids])
    whole = newest.geometry.crop(block_round(newest.geometry, corners))
    require_within("values in the grid", math.prod(whole.shape) * len(newest.layers), MAX_VALUES)
    layers = {name: np.full(whole.shape, np.nan, np.float32) for name in newest.layers}
    for grid in grids:
        window = whole.window(grid.geometry.corners)
        for name, layer in resample(grid, whole.crop(window)).layers.items():
            if name in layers:
                np.copyto(layers[name][window], layer, where=~np.isnan(layer))
    return Grid(whole, layers, newest.frame)


def speed_of(model: Model, grid: Grid) -> FloatArray:
    if (speed := model.speeds(grid)) is None:
        raise MmpError("the model has no speed: train it on a bag, a store or paths that have times")
    return speed
