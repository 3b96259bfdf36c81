"""All the demonstrations of one fit, with no more of their features in memory than a budget allows."""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration, Verdict
from ..errors import MmpError
from ..features.features import Features
from ..grids import Geometry, Grid
from ..limits import MAX_FEATURE_BYTES
from .example import Example, prepare

if TYPE_CHECKING:
    from .priors.priors import Priors


class TrainingSet:
    """The usable examples, oldest first. `model` has its features and scaling made to suit them."""

    def __init__(
        self,
        model: Model,
        given: Sequence[Demonstration],
        on_verdict: Callable[[Verdict], None],
        priors: Priors | None,
    ) -> None:
        if all(each.date for each in given):
            given = sorted(given, key=lambda each: each.date)
        spec = model.recipe
        for demonstration in given:
            spec = spec.grown(demonstration.cropped().grid, demonstration.points)
        self._spec, self._priors = spec if priors is None else priors.widen(spec), priors
        self._shared = _shared_grids(given, MAX_FEATURE_BYTES / (4 * len(self._spec.names) + 8))
        self._cache: OrderedDict[Grid | Demonstration, Features] = OrderedDict()
        self._usual = self._spec.usual_values(each.cropped().grid for each in given)
        self._usable: list[tuple[Demonstration, Demonstration, Verdict]] = []  # as given, and trimmed
        self.twins: list[tuple[str, int]] = []  # a route given again, and the number of its example
        known: dict[tuple[bytes, Geometry, str], int] = {}
        for demonstration in given:
            identity = (
                demonstration.points.round(2).tobytes(),
                demonstration.grid.geometry,
                demonstration.site,
            )
            if identity in known and _same_terrain(demonstration, self._usable[known[identity]][0]):
                self.twins.append((demonstration.name, known[identity]))
                continue
            try:
                example = prepare(self._spec, demonstration, self._features(demonstration))
            except MmpError as error:
                on_verdict(Verdict(demonstration.name, "rejected", str(error)))
                continue
            model, known[identity] = model.having_seen(self._spec, example.features), len(self._usable)
            self._usable.append((demonstration, example.demonstration, example.verdict))
        taught = model.taught.including(*(each.points for each, _, _ in self._usable))
        self.model = replace(model, steps=model.steps + len(self), taught=taught)

    def __len__(self) -> int:
        return len(self._usable)

    def __getitem__(self, number: int) -> Example:
        given, usable, verdict = self._usable[number]
        return self.marked(Example.of(usable, self._features(given), verdict))

    def __iter__(self) -> Iterator[Example]:
        return map(self.__getitem__, range(len(self)))

    def shares(self, example: Example) -> bool:
        """Whether its features are those of the only grid, and so stay in memory anyway."""
        return (
            len(self._cache) == 1
            and len({each.grid for each, _, _ in self._usable[:: max(len(self) // 50, 1)]}) == 1
            and example.demonstration.grid in self._shared
        )

    def marked(self, example: Example) -> Example:
        return example if self._priors is None else self._priors.mark(example)

    def _features(self, demonstration: Demonstration) -> Features:
        grid = self._shared.get(demonstration.grid)
        key = demonstration if grid is None else grid
        if key not in self._cache:
            while sum(each.values.nbytes for each in self._cache.values()) > MAX_FEATURE_BYTES / 2:
                self._cache.popitem(last=False)
            features = self._spec.apply(grid or demonstration.cropped().grid, usual=self._usual)
            self._cache[key] = replace(features, grid=demonstration.grid)
        return self._cache[key]


def _shared_grids(demonstrations: Sequence[Demonstration], most_cells: float) -> dict[Grid, Grid]:
    """For each grid whose demonstrations overlap enough to share features, the part that holds them all."""
    crops: dict[Grid, list[Geometry]] = {}
    for demonstration in demonstrations:
        crops.setdefault(demonstration.grid, []).append(demonstration.cropped().grid.geometry)
    shared = {}
    for grid, parts in crops.items():
        ends = np.concatenate(
            [part.to_metres(np.outer([0, 1], np.subtract(part.shape, 1))) for part in parts]
        )
        whole = grid.crop(grid.geometry.window(ends))
        if math.prod(whole.geometry.shape) <= min(sum(math.prod(part.shape) for part in parts), most_cells):
            shared[grid] = whole
    return shared


def _same_terrain(first: Demonstration, second: Demonstration) -> bool:
    under, layers = first.grid.geometry.index(first.points), second.grid.layers
    return first.grid.layers.keys() == layers.keys() and all(
        np.array_equal(layer[under], layers[name][under], equal_nan=True)
        for name, layer in first.grid.layers.items()
    )
