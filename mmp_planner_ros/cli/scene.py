"""What the commands that take MODEL and SCENE share."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..bags.names import is_bag
from ..costs.model import Model
from ..errors import MissingLayerError, MmpError
from ..features.features import Features
from ..files.model_file import load_model
from ..files.scene import load_ground
from . import console


def model_and_features(arguments: Namespace) -> tuple[Model, Features]:
    model = load_model(arguments.model)
    if is_bag(arguments.scene):
        raise MmpError(f"{arguments.scene} is a bag or a folder; give the YAML file of a scene or a map")
    grid = load_ground(arguments.scene)
    console.doing("pricing the ground")
    with naming(arguments.scene):
        return model, model.recipe.apply(grid)


@contextmanager
def naming(source: Path) -> Iterator[None]:
    """Say which source it is that lacks a layer."""
    try:
        yield
    except MissingLayerError as error:
        raise MissingLayerError(f"{source}: {error}") from error
