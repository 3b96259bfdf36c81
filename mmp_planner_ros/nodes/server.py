"""The costmap that the costmap node serves, kept up to date as the terrain and the model change."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..arrays import BoolArray, FloatArray
from ..costs.bands import in_bands, needs_bands
from ..costs.costmap import Costmap
from ..costs.model import Model
from ..errors import MissingLayerError, MmpError
from ..features.features import Features
from ..grids import Geometry, Grid, Window
from ..grids.fusion import MapFusion
from ..grids.resample import block_at, lattice_offset, overlap, relative
from .recognition import Recognition

PATCH_SHARE = 0.8  # of the extent, above which computing all of it is as quick
LEAST_REACH = 1.0  # metres, to see that new terrain has closed the ring round a hole


class _Terrain(NamedTuple):
    """What the feature terms make of each cell. The first three are `Model.terrain_arrays`."""

    cost: FloatArray
    drift: FloatArray | None
    nav2_cost: np.ndarray | None
    holes: BoolArray
    shown: FloatArray | None  # the feature or layer to view
    speed: FloatArray | None


class Server:
    """A new model reuses the features of unchanged terrain, and a new grid changes only the costs near it.

    Location terms are laid over the whole extent afterwards. The arrays are good until the next `refresh`.
    """

    def __init__(self, fusion: MapFusion, clock: Callable[[], float] = time.monotonic) -> None:
        self.fusion = fusion
        self.model: Model | None = None  # the one in use
        self.refusal: str | None = None  # why the newest is not
        self.costmap: Costmap | None = None
        self.choices: tuple[str, ...] = ()  # what can be shown
        self.recognition = Recognition(clock)
        self._newest: Model | None = None
        self._is_offered = False
        self._wanted = self._site = ""
        self._unknown_site: str | None = None
        self._terrain: _Terrain | None = None
        self._grid: Grid | None = None  # these two while they are still true of the extent
        self._features: Features | None = None

    @property
    def shown(self) -> FloatArray | None:
        return self._terrain.shown if self._terrain else None

    @property
    def site_problem(self) -> str | None:
        return self._unknown_site or self.recognition.problem

    def speed(self) -> FloatArray | None:
        """In each cell of the costmap, in m/s. None if the model has no speed."""
        terrain, speed = self._terrain, self.model.speed if self.model else None
        if not (speed and self.costmap and terrain and terrain.speed is not None):
            return None
        return speed.at_places(terrain.speed, self.costmap.geometry, self.recognition.locations)

    def offer(self, model: Model) -> None:
        """It is taken up as soon as the terrain has its layers."""
        self._newest, self._is_offered = model, True

    def show(self, name: str) -> None:
        """Choose a feature or a layer by name; "" is the first."""
        self._wanted, self._is_offered = name, True

    def name_site(self, name: str) -> None:
        """Keep to the location terms that were taught under a name; "" for any."""
        self._site, self._is_offered = name, True

    def refresh(self) -> bool:
        """Whether there is a new costmap. After an error, the next call starts from nothing."""
        if not self.fusion or not self._newest:
            return False
        try:
            return self._refresh(*self.fusion.changes())
        except MmpError:
            self.costmap = self._terrain = self._grid = self._features = None
            raise

    def _refresh(self, extent: Geometry, changed: Window | None) -> bool:
        is_new = changed is not None or self.costmap is None or self.costmap.geometry != extent
        if is_new:
            self._grid = self._features = None
            self.recognition.terrain_changed(wholly=changed == block_at((0, 0), extent.shape))
        switched = self._take_offer(extent)
        if self.model is None:
            return False
        if switched or is_new:
            patched = None if switched else self._patched(self.model, extent, changed)
            self._terrain = patched or self._whole(self.model, extent)
        moved = self.recognition.update(self.model, lambda: self._read(extent))
        if not (self._terrain and (switched or is_new or moved)):
            return False
        self.costmap = self.model.costmap_from(extent, self._terrain[:3], self.recognition.locations)
        return True

    def _take_offer(self, extent: Geometry) -> bool:
        if not (self._is_offered and self._newest):
            return False
        try:
            self._newest.recipe.require_layers(self.fusion.read(extent.crop(block_at((0, 0), (1, 1)))))
        except MissingLayerError as error:
            self.refusal = str(error)
            return False
        if self.model is None or self.model.recipe != self._newest.recipe:
            self._features = None
        else:
            self._newest = _sharing_terms(self._newest, self.model)
        self._is_offered, self.refusal = False, None
        self.model = self._newest.at(self._site, must_know=False)  # the floor may be yet to be taught
        self._unknown_site = self._newest.unknown_site(self._site)
        return True

    def _read(self, extent: Geometry) -> Grid:
        self._grid = self._grid or self.fusion.read(extent)
        return self._grid

    def _whole(self, model: Model, extent: Geometry) -> _Terrain:
        self.costmap = self._terrain = None  # so that the old and the new are not both in memory
        if needs_bands(model.recipe, grid := self._read(extent)):
            return _Terrain(*in_bands(model.recipe, grid, model.reach, partial(self._computed, model)))
        self._features = self._features or model.recipe.apply(grid)
        return self._computed(model, self._features)

    def _computed(self, model: Model, features: Features) -> _Terrain:
        viewable = dict(zip(features.names, features.planes))
        viewable |= {name: layer for name, layer in features.grid.layers.items() if name not in viewable}
        self.choices = tuple(viewable)
        cost, drift, nav2_cost = model.terrain_arrays(features)
        shown = viewable.get(self._wanted or self.choices[0])
        speed = model.speed.of_terrain(features) if model.speed else None
        return _Terrain(cost, drift, nav2_cost, features.holes, shown, speed)

    def _patched(self, model: Model, extent: Geometry, changed: Window | None) -> _Terrain | None:
        """The old arrays moved to `extent`, and redone as far as `changed` bears on them, if that pays."""
        old = self._terrain
        corner = lattice_offset(self.costmap.geometry, extent) if self.costmap else None
        if old is None or corner is None:
            return None
        if changed is None:
            return _scrolled(old, corner, extent)
        inflation = model.recipe.inflation.inflation_radius
        reach = math.ceil(max(model.reach, inflation, LEAST_REACH) / extent.resolution)
        affected = _grown(changed, reach, extent)
        read = _grown(changed, 2 * reach, extent)
        if math.prod(extent.crop(read).shape) > PATCH_SHARE * math.prod(extent.shape):
            return None
        terrain = _scrolled(old, corner, extent)
        grid = self.fusion.read(extent.crop(read))
        features = model.recipe.apply(grid)
        # A hole that the block's edge cuts through no longer looks enclosed, and is a hole all the same.
        features = replace(features, holes=features.holes | (terrain.holes[read] & features.missing))
        for whole, part in zip(terrain, self._computed(model, features)):
            if whole is not None and part is not None:
                whole[affected] = part[relative(affected, read)]
        return terrain


def _sharing_terms(new: Model, old: Model) -> Model:
    """An online step keeps most terms, and features remember the effect of those very objects."""
    if new.factor is None or old.factor is None:
        return new
    kept = [term for _, term in old.factor.terms]
    terms = tuple(
        (strength, next((each for each in kept if _same(each, term)), term))
        for strength, term in new.factor.terms
    )
    return replace(new, factor=replace(new.factor, terms=terms))


def _same(first: object, second: object) -> bool:
    """Whether two terms, or two of their fields, hold the same numbers."""
    if first is None or second is None:
        return first is second
    if is_dataclass(first):
        return type(first) is type(second) and all(
            _same(getattr(first, each.name), getattr(second, each.name)) for each in fields(first)
        )
    return np.array_equal(np.asarray(first), np.asarray(second), equal_nan=True)


def _grown(block: Window, cells: int, extent: Geometry) -> Window:
    rows, cols = (
        slice(max(at.start - cells, 0), min(at.stop + cells, size)) for at, size in zip(block, extent.shape)
    )
    return rows, cols


def _scrolled(old: _Terrain, corner: tuple[int, int], extent: Geometry) -> _Terrain:
    """`old` on `extent`, where its first cell is at `corner`, in arrays that are free to be written to."""
    have = block_at(corner, (len(old.cost), old.cost.shape[1]))
    kept = overlap(have, block_at((0, 0), extent.shape))

    def moved(array: Any) -> Any:
        if array is None:
            return None
        new = np.zeros((*extent.shape, *array.shape[2:]), array.dtype)
        if kept:
            new[kept] = array[relative(kept, have)]
        return new

    return _Terrain(*map(moved, old))
