"""The plan between a trip's ends, and where it leaves the trip."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import FloatArray
from ...costs.costmap import Costmap
from ...costs.location import Location
from ...errors import MmpError
from ...planning.navigate import Navigator
from ...planning.search import trace
from ..example import Example
from ..mmp.loss_augmented import paid
from ..settings import LOCATION_MARGIN
from ..temporary import in_the_way
from .detours import Detour, find_detours
from .takeover import Completed, completed, was_driven


@dataclass(frozen=True, eq=False)
class Attempt:
    """The plan between a trip's ends, in metres, and where it leaves the trip. Empty if there is no plan."""

    plan: FloatArray
    detours: list[Detour]
    failure: str = ""
    explained: tuple[Detour, ...] = ()  # by temporary obstacles, and so not among `detours`

    @classmethod
    def of(cls, example: Example, navigator: Navigator) -> Attempt:
        try:
            return cls.along(example, navigator.route(*example.demonstration.points[[0, -1]]))
        except MmpError as error:
            return cls(np.zeros((0, 2)), [], str(error))

    @classmethod
    def untrained(cls, example: Example) -> Attempt:
        even = example.plan(np.ones(example.geometry.shape, np.float32))
        return cls.along(example, example.geometry.to_metres(even.points))

    @classmethod
    def along(cls, example: Example, plan: FloatArray) -> Attempt:
        cells = np.clip(example.geometry.to_cells(plan), 0, np.subtract(example.geometry.shape, 1))
        crossed = trace(cells, example.geometry.shape)
        found = find_detours(example, example.teacher, crossed) if len(crossed.cells) else []
        trip = example.demonstration
        driven = [each for each in found if was_driven(trip, each)]
        explained = tuple(
            each
            for each in driven
            if trip.obstacles is not None
            and in_the_way(trip.obstacles, each.teacher, each.plan, each.round_an_obstacle)
        )
        return cls(plan, [each for each in driven if each not in explained], explained=explained)

    @classmethod
    def abandoned(cls, example: Example, location: Location, terrain: Costmap) -> Attempt:
        """The plan that a takeover left, with the detours on which the operator does not yet clearly win."""
        trip = example.demonstration
        if not isinstance(trip, Completed) or trip.abandoned is None:
            return cls(np.zeros((0, 2)), [])
        learned, drift = example.costs_in(location.applied_to(terrain))
        cost = np.minimum(learned * example.safety, 5 * learned)
        attempt = cls.along(example, trip.abandoned)

        def wins(detour: Detour) -> bool:
            teacher, plan = (paid(side.trace, cost, drift).sum() for side in (detour.teacher, detour.plan))
            return bool(teacher < (1 - LOCATION_MARGIN / 2) * plan)

        return replace(attempt, detours=[each for each in attempt.detours if not wins(each)])


def for_location(example: Example, costmap: Costmap) -> Example:
    """What location terms learn from: a takeover's whole errand, with the temporary obstacles gone."""
    example = completed(example, costmap)
    return example if example.demonstration.obstacles is None else replace(example, on_the_day=False)
