"""What the robot knows of the terrain: named layers over one geometry."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..limits import MAX_LAYERS, MAX_VALUES, SHRINK, require_within
from .geometry import Geometry, Window

# Layers whose meaning is known. Any other name is a measurement in any unit, or class labels.
COLOUR = ("red", "green", "blue")  # 0..255
PACKED_COLOUR = ("color", "colour", "rgb")  # GridMap layers that are unpacked to those
ELEVATION = "elevation"  # metres
OCCUPANCY = "occupancy"  # 0..100 as in OccupancyGrid, NaN unknown
OCCUPIED = 65  # the occupancy from which a cell is a wall, as for map_saver

# The topics of the grids that are made here, from clouds and from a GeoTIFF.
CLOUD_GRID, AERIAL_GRID = "cloud_grid", "aerial_grid"


@dataclass(frozen=True, eq=False)
class Grid:
    """Layers are float32 [row, col], NaN where there is no data, and are never written to."""

    geometry: Geometry
    layers: Mapping[str, FloatArray]
    frame: str = "map"

    def __post_init__(self) -> None:
        rows, cols = self.geometry.shape
        require_within("layers in the grid", len(self.layers), MAX_LAYERS, "keep only those that are needed")
        require_within("values in the grid", len(self.layers) * rows * cols, MAX_VALUES, SHRINK)
        layers = {name: np.asarray(layer, dtype=np.float32) for name, layer in self.layers.items()}
        for name, layer in layers.items():
            if layer.shape != (rows, cols):
                raise MmpError(f'layer "{name}" has shape {layer.shape}, and the grid has {(rows, cols)}')
        object.__setattr__(self, "layers", layers)

    @property
    def nbytes(self) -> int:
        return sum(layer.nbytes for layer in self.layers.values())

    def crop(self, window: Window) -> Grid:
        """A view of part of the grid."""
        layers = {name: layer[window] for name, layer in self.layers.items()}
        return Grid(self.geometry.crop(window), layers, self.frame)

    def without(self, names: Iterable[str]) -> Grid:
        """The grid less some layers. Names may have wildcards, and "color" means its three channels."""
        named = {layer for name in names for layer in _layers_named(name, self.layers)}
        kept = {name: layer for name, layer in self.layers.items() if name not in named}
        return self if len(kept) == len(self.layers) else Grid(self.geometry, kept, self.frame)


def unknown_layers(names: Iterable[str], layers: Collection[str]) -> list[str]:
    """A warning for each of the `names` to leave out that matches none of the `layers`."""
    has = ", ".join(sorted(layers)) or "none"
    return [
        f'there is no layer "{name}" to leave out. It has: {has}'
        for name in names
        if not _layers_named(name, layers)
    ]


def _layers_named(name: str, layers: Iterable[str]) -> list[str]:
    return [
        layer for layer in layers if fnmatchcase(layer, name) or (name in PACKED_COLOUR and layer in COLOUR)
    ]


def holds_classes(layer: str) -> bool:
    """Whether a layer of this name holds class labels, whose numbers have no order."""
    return bool(re.search(r"(^|[^a-z])(class(es)?|labels?|semantics?|segmentation)([^a-z]|$)", layer.lower()))


def feature_reach(layers: Iterable[str]) -> float:
    """How many metres round a cell the features of these layers look."""
    reaches = {COLOUR[0]: 16.0, OCCUPANCY: 4.0, ELEVATION: 2.0}
    return max((reaches.get(name, 0.0) for name in layers), default=0.0)
