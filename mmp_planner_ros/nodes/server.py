"""The costmap that the costmap node serves, kept up to date as the ground and the model change."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import BoolArray, FloatArray
from ..costs.costmap import Costmap
from ..costs.model import Model
from ..errors import MissingLayerError, MmpError
from ..features.features import Features
from ..files.model_file import model_to_json
from ..grids import Geometry, Grid, Window
from ..grids.fusion import MapFusion
from ..grids.resample import block_at, lattice_offset, overlap, relative

PATCH_SHARE = 0.8  # of the extent, above which pricing all of it is as quick
LEAST_REACH = 1.0  # metres, to see that new ground has closed the ring round a hole


@dataclass(frozen=True, eq=False)
class _Priced:
    costmap: Costmap
    holes: BoolArray
    shown: FloatArray | None  # the feature or layer to view

    @property
    def arrays(self) -> list[np.ndarray | None]:
        return [self.costmap.cost, self.costmap.drift, self.costmap.nav2_cost, self.holes, self.shown]


class Server:
    """A new model reuses the features of unchanged ground, and a new grid reprices only the ground near it.

    The arrays that it hands out are good until the next `refresh`.
    """

    def __init__(self, fusion: MapFusion) -> None:
        self.fusion = fusion
        self.model: Model | None = None  # the one in use
        self.refusal: str | None = None  # why the newest is not
        self.choices: tuple[str, ...] = ()  # what can be shown
        self._offered: Model | None = None
        self._wanted = ""
        self._priced: _Priced | None = None
        self._whole: tuple[Grid, Features] | None = None  # while it is still true of the extent

    @property
    def costmap(self) -> Costmap | None:
        return self._priced.costmap if self._priced else None

    @property
    def shown(self) -> FloatArray | None:
        return self._priced.shown if self._priced else None

    def offer(self, model: Model) -> None:
        """It is taken up as soon as the ground has its layers."""
        self._offered = model

    def show(self, name: str) -> None:
        """Choose a feature or a layer by name; "" is the first."""
        self._wanted, self._offered = name, self._offered or self.model

    def refresh(self) -> bool:
        """Whether there is a new costmap. After an error, the next call starts from nothing."""
        if not self.fusion or not (self.model or self._offered):
            return False
        try:
            extent, changed = self.fusion.changes()
            if changed or (self.costmap and self.costmap.geometry != extent):
                self._whole = None
            switched = self._take_offer(extent)
            if self.model is None or not (switched or changed or self._moved(extent)):
                return False
            patched = None if switched else self._patched(self.model, extent, changed)
            self._priced = patched or self._price_all(self.model, extent)
        except MmpError:
            self._priced = self._whole = None
            raise
        return True

    def _moved(self, extent: Geometry) -> bool:
        return self.costmap is None or self.costmap.geometry != extent

    def _take_offer(self, extent: Geometry) -> bool:
        if self._offered is None:
            return False
        try:
            self._offered.recipe.require_layers(self.fusion.read(extent.crop(block_at((0, 0), (1, 1)))))
        except MissingLayerError as error:
            self.refusal = str(error)
            return False
        if self.model is None or self.model.recipe != self._offered.recipe:
            self._whole = None
        else:
            self._offered = _sharing_factor(self._offered, self.model)
        self.model, self._offered, self.refusal = self._offered, None, None
        return True

    def _price_all(self, model: Model, extent: Geometry) -> _Priced:
        if self._whole is None:
            grid = self.fusion.read(extent)
            self._whole = grid, model.recipe.apply(grid)
        return self._price(model, *self._whole)

    def _price(self, model: Model, grid: Grid, features: Features) -> _Priced:
        viewable = dict(zip(features.names, features.values))
        viewable |= {name: layer for name, layer in grid.layers.items() if name not in viewable}
        self.choices = tuple(viewable)
        return _Priced(
            model.costmap_of(features), features.holes, viewable.get(self._wanted or self.choices[0])
        )

    def _patched(self, model: Model, extent: Geometry, changed: Window | None) -> _Priced | None:
        """The old costmap moved to `extent`, and repriced as far as `changed` bears on it, if that pays."""
        old = self._priced
        corner = lattice_offset(old.costmap.geometry, extent) if old else None
        if old is None or corner is None:
            return None
        if changed is None:
            return _scrolled(old, corner, extent)
        inflation = model.recipe.inflation.inflation_radius
        reach = math.ceil(max(model.reach, inflation, LEAST_REACH) / extent.resolution)
        affected, read = _grown(changed, reach, extent), _grown(changed, 2 * reach, extent)
        if math.prod(extent.crop(read).shape) > PATCH_SHARE * math.prod(extent.shape):
            return None
        priced, grid = _scrolled(old, corner, extent), self.fusion.read(extent.crop(read))
        features = model.recipe.apply(grid)
        # A hole that the block's edge cuts through no longer looks enclosed, and is a hole all the same.
        features = replace(features, holes=features.holes | (priced.holes[read] & features.missing))
        for whole, part in zip(priced.arrays, self._price(model, grid, features).arrays):
            if whole is not None and part is not None:
                whole[affected] = part[relative(affected, read)]
        return priced


def _sharing_factor(new: Model, old: Model) -> Model:
    """An online step keeps the nonlinear factor, and features remember the effect of that very object."""
    if new.factor is None or old.factor is None:
        return new
    shared = replace(new, factor=old.factor)
    return shared if model_to_json(shared) == model_to_json(new) else new


def _grown(block: Window, cells: int, extent: Geometry) -> Window:
    rows, cols = (
        slice(max(at.start - cells, 0), min(at.stop + cells, size)) for at, size in zip(block, extent.shape)
    )
    return rows, cols


def _scrolled(old: _Priced, corner: tuple[int, int], extent: Geometry) -> _Priced:
    """`old` on `extent`, where its first cell is at `corner`, in arrays that are free to be written to."""
    have = block_at(corner, old.costmap.geometry.shape)
    kept = overlap(have, block_at((0, 0), extent.shape))

    def moved(array: np.ndarray) -> np.ndarray:
        new = np.zeros((*extent.shape, *array.shape[2:]), array.dtype)
        if kept:
            new[kept] = array[relative(kept, have)]
        return new

    cost, drift, nav2_cost, _, shown = (None if array is None else moved(array) for array in old.arrays)
    assert cost is not None
    costmap = replace(old.costmap, geometry=extent, cost=cost, drift=drift, nav2_cost=nav2_cost)
    return _Priced(costmap, moved(old.holes), shown)
