"""`mmp explain`: why a spot costs what it does."""

from __future__ import annotations

import math
from argparse import Namespace

import numpy as np

from ..evaluation.explain import BASELINE, Contribution, Explanation, explain
from ..features.inflation import INSCRIBED, LETHAL, UNKNOWN
from ..grids.earth import in_metres
from ..planning.navigate import nav2_factor
from ..words import counted, table
from . import console
from .scene import frame_of, model_and_grid

_TERMS_SHOWN = 8


def run(arguments: Namespace) -> None:
    spot = in_metres(np.array([arguments.at]), frame_of(arguments.scene))
    model, grid = model_and_grid(arguments, spot)
    found = explain(model, model.recipe.apply(grid), spot[0])
    x, y = arguments.at
    console.say(
        f"The learned cost at ({x:.10g}, {y:.10g}) is {found.ratio:.2f} times that of average ground.",
        *_terms(found.terms, arguments.verbose),
        *_direction(found),
        *_map(found.nav2_cost),
        *_speed(found),
    )
    if found.unfamiliar:
        console.say("This ground is unlike any seen in teaching, so its cost is a guess.")


def _terms(terms: list[Contribution], verbose: bool) -> list[str]:
    shown = [term for term in terms[:_TERMS_SHOWN] if abs(term.factor - 1) >= 0.005]
    shown = terms if verbose else [term for term in terms if term in shown or term.name == BASELINE]
    if not shown:
        return []
    rows = [(f"× {term.factor:.2f}", term.name, _value(term.value), _value(term.usual)) for term in shown]
    if rest := [term.factor for term in terms if term not in shown]:
        rows.append((f"× {math.prod(rest):.2f}", counted(len(rest), "other"), "", ""))
    return table([("factor", "from", "here", "average"), *rows], "><>>")


def _value(value: float | None) -> str:
    if value is None:
        return ""
    return "no data" if math.isnan(value) else f"{value:.{3 if abs(value) < 100 else 6}g}"


def _direction(found: Explanation) -> list[str]:
    if found.drift is None or (strength := math.hypot(*found.drift)) < 0.005:
        return []
    heading = math.degrees(math.atan2(-found.drift[1], -found.drift[0]))
    return [
        f"Heading {heading:.0f}° from +x costs × {1 - strength:.2f}, and the reverse × {1 + strength:.2f}."
    ]


def _speed(found: Explanation) -> list[str]:
    if found.speed is None or found.terrain_speed is None:
        return []
    if abs(found.speed - found.terrain_speed) < 0.02:
        return [f"The learned speed is {found.speed:.2f} m/s."]
    return [
        f"The learned speed is {found.speed:.2f} m/s at this place, and {found.terrain_speed:.2f} m/s "
        "on like ground elsewhere."
    ]


def _map(nav2_cost: int | None) -> list[str]:
    if not nav2_cost:
        return []
    if nav2_cost == LETHAL:
        return ["The map has an obstacle here, so no route crosses it."]
    if nav2_cost == INSCRIBED:
        return ["This is within the robot's radius of an obstacle, so no route crosses it."]
    cause = (
        "The map is unknown here" if nav2_cost == UNKNOWN else f"An obstacle is near (Nav2 cost {nav2_cost})"
    )
    return [f"{cause}, which multiplies that by {nav2_factor(np.array([nav2_cost], np.uint8))[0]:.2f}."]
