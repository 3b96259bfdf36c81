"""What the robot knows of the ground: named layers over one geometry."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..limits import MAX_LAYERS, MAX_VALUES, require_within
from .geometry import Geometry, Window

# Layers whose meaning is known. Any other name is a measurement in any unit, or class labels.
COLOUR = ("red", "green", "blue")  # 0..255
ELEVATION = "elevation"  # metres
OCCUPANCY = "occupancy"  # 0..100 as in OccupancyGrid, NaN unknown


@dataclass(frozen=True, eq=False)
class Grid:
    """Layers are float32 [row, col], NaN where there is no data, and are never written to."""

    geometry: Geometry
    layers: Mapping[str, FloatArray]
    frame: str = "map"

    def __post_init__(self) -> None:
        rows, cols = self.geometry.shape
        require_within("layers in the grid", len(self.layers), MAX_LAYERS)
        require_within("values in the grid", len(self.layers) * rows * cols, MAX_VALUES)
        layers = {name: np.asarray(layer, dtype=np.float32) for name, layer in self.layers.items()}
        for name, layer in layers.items():
            if layer.shape != (rows, cols):
                raise MmpError(f'layer "{name}" has shape {layer.shape}, and the grid has {(rows, cols)}')
        object.__setattr__(self, "layers", layers)

    def crop(self, window: Window) -> Grid:
        """A view of part of the grid."""
        layers = {name: layer[window] for name, layer in self.layers.items()}
        return Grid(self.geometry.crop(window), layers, self.frame)


def holds_classes(layer: str) -> bool:
    """Whether a layer of this name holds class labels, whose numbers have no order."""
    return bool(re.search(r"(^|[^a-z])(class(es)?|labels?|semantics?|segmentation)([^a-z]|$)", layer.lower()))


def feature_reach(layers: Iterable[str]) -> float:
    """How many metres round a cell the features of these layers look."""
    reaches = {COLOUR[0]: 16.0, OCCUPANCY: 4.0, ELEVATION: 2.0}
    return max((reaches.get(name, 0.0) for name in layers), default=0.0)
