"""The heart of Maximum Margin Planning: the teacher's route against the loss-augmented plan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import FloatArray
from ...costs.model import Model
from ...planning.search import Trace, plan, trace
from ..example import Example
from ..settings import CORRIDOR, MARGIN, OUTLYING_SLACK


def loss_augmented_plan(
    example: Example,
    cost: FloatArray,
    drift: FloatArray | None,
    margin: FloatArray | float,
    any_angle: bool = True,
) -> tuple[Trace, FloatArray]:
    """The cheapest route under `cost − margin · loss`, and that cost.

    Batch MMP and the QP need a fixed `margin` to stay convex. The others take a share of the cost.
    """
    augmented = np.maximum(cost - margin * example.loss, np.float32(1e-6))
    route = plan(augmented, example.start, example.goal, any_angle=any_angle, drift=drift)
    return trace(route.points, cost.shape), augmented


@dataclass(frozen=True, eq=False)
class Comparison:
    """The teacher's route and the loss-augmented plan, and what each costs in each cell that it crosses."""

    teacher: Trace
    plan: Trace
    teacher_costs: FloatArray
    plan_costs: FloatArray

    @property
    def slack(self) -> float:
        """The log of the teacher's cost over the plan's; 0 if the teacher wins by the margin.

        As a ratio it means the same for any length of route and any scale of cost.
        """
        return max(float(np.log(self.teacher_costs.sum() / self.plan_costs.sum())), 0.0)

    @property
    def influence(self) -> float:
        """From 1 down: a route that no cost comes near explaining may be a slip, and counts for less."""
        return 1 / (1 + (self.slack / OUTLYING_SLACK) ** 2)


def compare(
    example: Example, learned: FloatArray, drift: FloatArray | None = None, margin: float = MARGIN
) -> Comparison:
    """Under a `learned` cost and Nav2's."""
    cost = learned * example.safety
    discount = np.float32(margin) * np.minimum(cost, np.finfo(np.float32).max)  # blocked cells stay blocked
    found, augmented = loss_augmented_plan(example, cost, drift, discount)
    teacher = _steadied(example, cost, drift)
    return Comparison(teacher, found, cell_costs(teacher, cost, drift), cell_costs(found, augmented, drift))


def with_costs(
    model: Model, examples: Sequence[Example]
) -> Iterator[tuple[Example, FloatArray, FloatArray | None]]:
    """Each example with its feature terms' costs. Neighbours that share features share the work."""
    whole, costmap = None, None
    for example in examples:
        if example.features.whole is not whole or costmap is None:
            whole = example.features.whole
            costmap = model.costmap_of(whole, ())
        yield example, *example.costs_in(costmap)


def cell_costs(route: Trace, cost: FloatArray, drift: FloatArray | None) -> FloatArray:
    """What a route costs in each cell that it crosses."""
    return np.asarray(cost[np.unravel_index(route.cells, cost.shape)] * route.efforts(drift))


def _steadied(example: Example, cost: FloatArray, drift: FloatArray | None) -> Trace:
    """The cheapest route in a narrow corridor round the teacher's, so that joystick wobble is not learned."""
    window, distance = example.surroundings
    away = np.minimum(distance * np.float32(1 / max(CORRIDOR, example.geometry.resolution)), 6)
    walled = (1 + np.square(np.square(away))) * cost[window]
    corner = window[0].start, window[1].start
    drift = None if drift is None else drift[window]
    route = plan(walled, example.start - corner, example.goal - corner, drift=drift)
    return trace(route.points + corner, cost.shape)
