"""The contest at the heart of Maximum Margin Planning: the teacher's route against its strongest rival."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import FloatArray
from ...planning.search import Trace, plan, trace
from ..example import Example

MARGIN = 0.07  # a rival far from the teacher's route gets this share off its cost
CORRIDOR = 0.3  # metres of wobble that are forgiven
DOUBT = 0.7  # at this slack a route has half its say


@dataclass(frozen=True, eq=False)
class Contest:
    """Two routes between the same ends, and what each pays in each cell that it crosses."""

    teacher: Trace
    rival: Trace
    teacher_pays: FloatArray
    rival_pays: FloatArray

    @property
    def slack(self) -> float:
        """The log of how many times its rival's cost the teacher pays; 0 if it wins by the margin.

        As a ratio it means the same for any length of route and any scale of cost.
        """
        return max(float(np.log(self.teacher_pays.sum() / self.rival_pays.sum())), 0.0)

    @property
    def influence(self) -> float:
        """From 1 down: a route that no cost comes near explaining may be a slip, and says less."""
        return 1 / (1 + (self.slack / DOUBT) ** 2)


def contest(example: Example, cost: FloatArray, drift: FloatArray | None = None) -> Contest:
    """Plan the loss-augmented rival under a learned `cost`, and set the teacher's route against it."""
    if example.features.nav2_cost is not None:
        cost = cost * example.safety
    discounted = example.loss * np.float32(-MARGIN)
    discounted += 1
    discounted *= cost
    if example.extra_loss is not None:  # in a poor region the teacher must win even at about half the price
        discounted /= np.sqrt(np.maximum(example.loss, 1))
    rival = trace(plan(discounted, example.start, example.goal, drift=drift).points, cost.shape)
    teacher = _steadied(example, cost, drift)
    return Contest(teacher, rival, paid(teacher, cost, drift), paid(rival, discounted, drift))


def paid(route: Trace, cost: FloatArray, drift: FloatArray | None) -> FloatArray:
    return np.asarray(cost[np.unravel_index(route.cells, cost.shape)] * route.efforts(drift))


def _steadied(example: Example, cost: FloatArray, drift: FloatArray | None) -> Trace:
    """The cheapest route in a narrow corridor round the teacher's, so that joystick wobble is not learned."""
    window, distance = example.surroundings
    walls = distance * np.float32(1 / max(CORRIDOR, example.features.geometry.resolution))
    np.minimum(walls, 6, out=walls)
    walls *= walls
    walls *= walls
    walls += 1
    walls *= cost[window]
    corner = window[0].start, window[1].start
    route = plan(
        walls, example.start - corner, example.goal - corner, drift=None if drift is None else drift[window]
    )
    return trace(route.points + corner, cost.shape)
