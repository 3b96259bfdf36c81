"""Ways for a user to point at a kind of terrain: by its layers' values, or by where some of it lies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import FloatArray
from ...costs.model import Model
from ...costs.terms.forest import Forest
from ...demonstrations.demonstration import context
from ...errors import MmpError
from ...features.spec import FeatureSpec
from ...grids import Grid
from ...grids.geometry import extent_text
from ...grids.region import Region

REACH = 150  # cells round a region in which terrain like it, and unlike it, is sought
ALIKE = 1.5  # standard deviations, in each feature at its finest scale; the two values of a mask are 2 apart
SAMPLE = 300  # cells that stand for a terrain


@dataclass(frozen=True)
class Described:
    """Terrain on which these layers have these values, and the rest are as they usually are there."""

    values: Mapping[str, float]

    def samples(self, model: Model) -> FloatArray:
        """`[feature, 1]`: the regression of the other features on those given, over the terrain seen."""
        given: dict[int, float] = {}
        for name, value in self.values.items():
            given |= _settings(model.recipe, name, value)
        slots = list(given)
        values = np.array(list(given.values()))
        scaling = model.scaling
        correlation = scaling.correlation
        offset = (values - scaling.mean[slots]) / scaling.spread[slots]
        shift = (
            correlation[:, slots] @ np.linalg.lstsq(correlation[np.ix_(slots, slots)], offset, rcond=1e-4)[0]
        )
        typical = np.clip(scaling.mean + scaling.spread * shift, scaling.low, scaling.high)
        typical[slots] = values
        return typical[:, None]


@dataclass(frozen=True)
class Masked:
    """Terrain that a layer marks: with 1, or with its highest value if that is more, such as 255."""

    layer: str

    def samples(self, model: Model) -> FloatArray:
        highest = model.scaling.high[feature_slots(model.recipe, self.layer)].max()
        return Described({self.layer: max(highest, 1.0)}).samples(model)


class Sampled:
    """The terrain in some `regions` of a grid, and all the terrain round them that looks like it.

    A constraint on a few cells alone would be met through their quirks, and carry over to no others.
    """

    def __init__(self, grid: Grid, regions: Sequence[Region]) -> None:
        self._patches = [(_round(region, grid), region) for region in regions]
        if not all(region.mask(patch.geometry).any() for patch, region in self._patches):
            raise MmpError(f"it is outside the scene, which spans {extent_text(grid.geometry.corners)}")
        self._last: _Sample | None = None

    def samples(self, model: Model) -> FloatArray:
        """`[feature, n]` over this terrain's cells."""
        return model.filled(self._sample(model.recipe).inside).astype(float)

    def recogniser(self, spec: FeatureSpec) -> Forest:
        """Trees that give 1 on this terrain, and 0 on the unlike terrain round it."""
        return self._sample(spec).recogniser

    def _sample(self, spec: FeatureSpec) -> _Sample:
        last = self._last
        if last is None or last.spec != spec:
            inside, unlike = map(np.hstack, zip(*(_sort_cells(spec, *patch) for patch in self._patches)))
            if np.isnan(inside).all():
                raise MmpError("the scene has no data there")
            inside, unlike = _thinned(inside, SAMPLE), _thinned(unlike, 5 * SAMPLE)
            values = np.hstack([inside, unlike])
            targets = np.repeat([1.0, 0.0], [inside.shape[1], unlike.shape[1]])
            random = np.random.default_rng(0)
            forest = Forest.grow(
                values, targets, np.ones(len(targets)), random, trees=4, depth=4, shrinkage=0.1
            )
            last = self._last = _Sample(spec, inside, forest)
        return last


class _Sample(NamedTuple):
    spec: FeatureSpec
    inside: FloatArray
    recogniser: Forest


def feature_slots(spec: FeatureSpec, name: str) -> list[int]:
    """Where the feature of this name is, or where all its scales are: "slope" stands for each "slope@…"."""
    slots = [slot for slot, known in enumerate(spec.names) if name in (known, known.split("@")[0])]
    if not slots:
        known = ", ".join(dict.fromkeys(known.split("@")[0] for known in spec.names)) or "none"
        raise MmpError(f'there is no feature "{name}". There are: {known}')
    return slots


def _settings(spec: FeatureSpec, name: str, value: float) -> dict[int, float]:
    """The features that a layer's value decides, by slot."""
    if name not in spec.classes:
        return dict.fromkeys(feature_slots(spec, name), value)
    others = {spec.names.index(f"{name}={label}"): 0.0 for label in spec.classes[name]}
    return others | dict.fromkeys(feature_slots(spec, f"{name}={value:.15g}"), 1.0)


def _round(region: Region, grid: Grid) -> Grid:
    reach = REACH * grid.geometry.resolution + context(region.corners, grid.layers)
    return grid.crop(grid.geometry.window(region.corners, reach))


def _sort_cells(spec: FeatureSpec, grid: Grid, region: Region) -> tuple[FloatArray, FloatArray]:
    """`[feature, n]` on the terrain that a region stands for, and on terrain unlike it."""
    features, mask = spec.apply(grid), region.mask(grid.geometry)
    finest = {name.split("@")[0]: layer for name, layer in zip(spec.names[::-1], features.values[::-1])}
    alike = np.ones_like(mask)
    for layer in finest.values():
        if not np.isnan(layer[mask]).all():
            alike &= np.abs(layer - np.nanmedian(layer[mask])) <= ALIKE * np.nanstd(layer, dtype=float)
    inside = mask if features.missing[mask].all() else alike | mask
    return features.values[:, inside], features.values[:, ~(alike | mask | features.missing)]


def _thinned(values: FloatArray, most: int) -> FloatArray:
    return values[:, :: values.shape[1] // most + 1]
