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
from ..mmp.loss_augmented import cell_costs
from ..settings import LOCATION_MARGIN
from ..temporary import in_the_way
from .detours import Detour, find_detours
from .takeover import completed, was_driven


@dataclass(frozen=True, eq=False)
class Attempt:
    """`plan` is in metres. If there is none, it is empty and `failure` says why."""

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
        if takeover := example.takeover:
            found = [each for each in found if was_driven(takeover, each)]
        if (obstacles := example.demonstration.obstacles) is None:
            return cls(plan, found)
        radius = example.features.robot_radius
        explained = tuple(
            each
            for each in found
            if in_the_way(obstacles, each.teacher, each.plan, each.encloses_obstacle, radius)
        )
        return cls(plan, [each for each in found if each not in explained], explained=explained)

    @classmethod
    def abandoned(cls, example: Example, location: Location, terrain: Costmap) -> Attempt:
        """The plan that a takeover left, with the detours on which the operator does not yet clearly win."""
        trip = example.demonstration
        if example.takeover is None or trip.abandoned is None:
            return cls(np.zeros((0, 2)), [])
        learned, drift = example.costs_in(location.applied_to(terrain))
        cost = example.finite_cost(learned)
        attempt = cls.along(example, trip.abandoned)

        def wins(detour: Detour) -> bool:
            teacher, plan = (
                cell_costs(side.trace, cost, drift).sum() for side in (detour.teacher, detour.plan)
            )
            return bool(teacher < (1 - LOCATION_MARGIN / 2) * plan)

        return replace(attempt, detours=[each for each in attempt.detours if not wins(each)])


def for_location(example: Example, costmap: Costmap) -> Example:
    """What location terms learn from: a takeover's whole errand, with the temporary obstacles gone."""
    example = completed(example, costmap)
    return example if example.demonstration.obstacles is None else replace(example, with_obstacles=False)
