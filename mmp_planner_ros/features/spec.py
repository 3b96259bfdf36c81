"""Which features a model uses, and how they come from a grid's layers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import ModuleType
from typing import Any

import cv2
import numpy as np

from ..arrays import BoolArray, FloatArray
from ..errors import MissingLayerError
from ..grids import COLOUR, ELEVATION, OCCUPANCY, Grid
from ..grids.grid import holds_classes
from ..limits import MAX_CLASSES, MAX_LAYERS, MAX_VALUES, require_within
from . import clearance, imagery, terrain
from .features import Features
from .filters import enclosed
from .inflation import Inflation
from .measurements import why_no_measurement, with_elevation

# Layers that are features only through what a module derives from them.
_DERIVED: dict[tuple[str, ...], ModuleType] = {
    COLOUR: imagery,
    (ELEVATION,): terrain,
    (OCCUPANCY,): clearance,
}
_HUGE = 1e18  # beyond this a value is a driver's mark for "no data", and its square would overflow


@dataclass(frozen=True)
class FeatureSpec:
    """The `layers` that a grid must have, and the labels known in those that hold `classes`."""

    layers: tuple[str, ...] = ()
    classes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    inflation: Inflation = field(default_factory=Inflation)

    @cached_property
    def names(self) -> tuple[str, ...]:
        derived = [name for module in self._modules() for name in module.NAMES]
        labels = [f"{layer}={label}" for layer, known in self.classes.items() for label in known]
        return (*derived, *labels, *self._measurements())

    @property
    def has_colour(self) -> bool:
        return set(COLOUR) <= set(self.layers)

    @property
    def is_bare_map(self) -> bool:
        return self.layers == (OCCUPANCY,)

    def grown(self, grid: Grid, route: FloatArray) -> FeatureSpec:
        """This spec with the layers that `grid` knows along most of `route` (metres), and their classes."""
        grid, under = with_elevation(grid), grid.geometry.index(route)
        known = {name: np.isfinite(layer[under]).mean() for name, layer in grid.layers.items()}
        enough = max(known.values(), default=0) / 2
        layers = {name for name in known if known[name] > enough}
        layers -= {name for name in layers - set(self.layers) if why_no_measurement(name, grid)}
        layers |= {OCCUPANCY} & known.keys()  # walls count even where the route is off the mapped ground
        if layers & set(COLOUR):  # a channel alone would be a feature of its own, and later cease to be
            layers |= set(COLOUR) & known.keys()
        classes = dict(self.classes)
        for name in filter(holds_classes, layers - set(self._measurements())):
            labels = np.unique(grid.layers[name][np.isfinite(grid.layers[name])])
            if name in classes or (labels == labels.round()).all():
                classes[name] = tuple(sorted({*classes.get(name, ()), *map(int, labels)}))
                require_within(f'classes in layer "{name}"', len(classes[name]), MAX_CLASSES)
        layers |= set(self.layers)
        require_within("layers in the model", len(layers), MAX_LAYERS)
        return replace(self, layers=tuple(sorted(layers)), classes=dict(sorted(classes.items())))

    def slots_in(self, grown: FeatureSpec) -> list[int]:
        """Where each of these features is among those of a spec that has `grown` from this one."""
        return [grown.names.index(name) for name in self.names]

    def require_layers(self, grid: Grid) -> None:
        if lacking := [f'"{name}"' for name in self.layers if name not in with_elevation(grid).layers]:
            has = ", ".join(sorted(grid.layers)) or "none"
            raise MissingLayerError(
                f"the grid has no layer {', '.join(lacking)}, which the model needs. It has: {has}"
            )

    def usual_values(self, grids: Iterable[Grid]) -> dict[str, float]:
        """The median of each layer that only some of the `grids` have."""
        grids = [with_elevation(grid) for grid in grids]
        lacking = [name for name in self.layers if not all(name in grid.layers for grid in grids)]
        usual = {}
        for name in lacking:
            if samples := [grid.layers[name][::4, ::4].ravel() for grid in grids if name in grid.layers]:
                ranked = np.sort(np.concatenate(samples[-8:]))  # NaN comes last
                usual[name] = float(ranked[np.isfinite(ranked).sum() // 2])
        return usual

    def apply(self, grid: Grid, *, once: bool = False, usual: Mapping[str, float] | None = None) -> Features:
        """Features that will be used only `once` are not worth copying into one array.

        A layer that the grid lacks is given its `usual` value everywhere, so that it favours no route.
        """
        given, grid = grid, with_elevation(grid)
        if absent := {name: value for name, value in (usual or {}).items() if name not in grid.layers}:
            filled = {name: np.full(grid.geometry.shape, value, np.float32) for name, value in absent.items()}
            grid = replace(grid, layers={**grid.layers, **filled})
        self.require_layers(grid)
        rows, cols = grid.geometry.shape
        require_within("feature values", len(self.names) * rows * cols, MAX_VALUES)
        count = len(self.names)
        planes: Any = [None] * count if once else np.empty((count, rows, cols), np.float32)
        missing = np.zeros((rows, cols), bool)
        with np.errstate(invalid="ignore", over="ignore"):
            for number, plane in enumerate(self._derive(grid)):
                plane = np.asarray(plane, np.float32)
                if not cv2.norm(plane, cv2.NORM_L1) < _HUGE:  # one quick pass shows any NaN or huge value
                    unknown = ~(np.abs(plane) < _HUGE)
                    plane = np.where(unknown, np.float32(np.nan), plane)
                    missing |= unknown
                planes[number] = plane
        unseen = self._unseen(grid) if missing.any() else missing
        holes = enclosed(unseen) if unseen.any() else unseen
        nav2_cost = self.inflation.nav2_cost(grid)
        height = terrain.relief(grid) if ELEVATION in self.layers else None
        radius = self.inflation.inscribed_radius
        return Features(
            grid.geometry, self.names, planes, missing, unseen, holes, nav2_cost, radius, height, given
        )

    def _modules(self) -> list[ModuleType]:
        return [module for needs, module in _DERIVED.items() if set(needs) <= set(self.layers)]

    def _measurements(self) -> list[str]:
        taken = {name for needs in _DERIVED if set(needs) <= set(self.layers) for name in needs}
        return [name for name in self.layers if name not in taken and name not in self.classes]

    def _derive(self, grid: Grid) -> Iterator[FloatArray]:
        for module in self._modules():
            yield from module.derive(grid)
        for name, known in self.classes.items():
            # A label never taught is as good as no data.
            blank = np.where(np.isin(grid.layers[name], known), np.float32(0), np.float32(np.nan))
            yield from (blank + (grid.layers[name] == label) for label in known)
        yield from (grid.layers[name] for name in self._measurements())

    def _unseen(self, grid: Grid) -> BoolArray:
        """Gaps in elevation or, without it, in all that is sensed. A map's unknown cells are Nav2's."""
        sensed = {ELEVATION} & set(self.layers) or set(self.layers) - {OCCUPANCY}
        return np.asarray(np.logical_and.reduce([~np.isfinite(grid.layers[name]) for name in sensed]))
