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
        check: Callable[[], object] = lambda: None,
    ) -> None:
        self._check = check  # called whenever an example is made, and may raise
        if all(each.date for each in given):
            given = sorted(given, key=lambda each: each.date)
        spec = model.recipe
        for demonstration in given:
            spec = spec.grown(demonstration.cropped().grid, demonstration.points)
        self._spec = spec if priors is None else priors.widen(spec)
        self._priors = priors
        self._shared = _shared_grids(given, MAX_FEATURE_BYTES / (4 * len(self._spec.names) + 8))
        self._cache: OrderedDict[Grid | Demonstration, Features] = OrderedDict()
        self._usual = self._spec.usual_values(each.cropped().grid for each in given)
        self._usable: list[tuple[Demonstration, Demonstration, Verdict]] = []  # as given, and trimmed
        self._grids = {each.grid for each in given}
        self.twins: list[tuple[str, int]] = []  # a route that is given again later, and that one's number
        for demonstration, *earlier in _grouped(given):
            try:
                example = prepare(self._spec, demonstration, self._features(demonstration))
            except MmpError as error:
                for each in demonstration, *earlier:
                    on_verdict(Verdict(each.name, "rejected", str(error)))
                continue
            model = model.having_seen(self._spec, example.features)
            self.twins += [(each.name, len(self)) for each in earlier]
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

    @property
    def are_shared(self) -> bool:
        """Whether all the examples' features are views of one array, which stays in memory anyway."""
        return len(self._grids) == len(self._shared) == 1

    def marked(self, example: Example) -> Example:
        return example if self._priors is None else self._priors.mark(example)

    def _features(self, demonstration: Demonstration) -> Features:
        self._check()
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
        ends = [part.centres(np.array([0, math.prod(part.shape) - 1])) for part in parts]
        whole = grid.crop(grid.geometry.window(np.concatenate(ends)))
        if math.prod(whole.geometry.shape) <= min(sum(math.prod(part.shape) for part in parts), most_cells):
            shared[grid] = whole
    return shared


def _grouped(demonstrations: Sequence[Demonstration]) -> list[list[Demonstration]]:
    """Each distinct route's copies, the newest first. The groups are in the order of their newest."""
    groups: dict[tuple[object, ...], list[Demonstration]] = {}
    for each in demonstrations:
        under = [layer[each.grid.geometry.index(each.points)] for layer in each.grid.layers.values()]
        arrays = each.points.round(2), *under, np.zeros(0) if each.stamps is None else each.stamps
        identity = each.site, *(array.tobytes() for array in arrays)
        groups[identity] = [each, *groups.pop(identity, [])]
    return list(groups.values())
