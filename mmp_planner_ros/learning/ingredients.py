"""What the default method tries, in order. Each gives variants of a model for validation to pick from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..costs.factor import Term
from ..costs.model import Model
from ..costs.terms.direction import KeepRight, Uphill
from ..demonstrations.polyline import length
from ..features.clearance import NEAR_WALL
from ..grids import COLOUR, ELEVATION, OCCUPANCY
from .example import Example, sample_ground
from .familiarity import Familiarity
from .mmp.learch import boost, fit_linear, fit_trees
from .places import Places, find_sites
from .screening import rough_slacks

if TYPE_CHECKING:
    from .priors.priors import Priors

Examples = Sequence[Example]

ROOM = 1.5  # ground at a wall is dearer by this many times the usual cost
TRUSTED = 2  # a route with this many times the median slack has half its say in what is familiar


@dataclass(frozen=True)
class Ingredient:
    """`evidence` is by how many standard errors it must help; below 0, how much it may seem to harm."""

    fit: Callable[[Model, Examples, Priors | None], list[Model]]
    evidence: Callable[[Model], float] = lambda _: 1.0
    needs: str | None = None  # a layer
    afresh: bool = False  # it competes with the ingredients before it, and does not build on them
    memorises: bool = False  # it would always help on the routes that it trained on

    def suits(self, model: Model, held_out: bool) -> bool:
        return (self.needs is None or self.needs in model.recipe.layers) and (held_out or not self.memorises)


def _by_kind(imagery: float, map_alone: float, measurements: float) -> Callable[[Model], float]:
    """Evidence that depends on the layers: what usually works on their kind gets the benefit of the doubt."""

    def evidence(model: Model) -> float:
        layers = set(model.recipe.layers)
        return map_alone if layers == {OCCUPANCY} else imagery if layers >= set(COLOUR) else measurements

    return evidence


def _room(model: Model, examples: Examples, priors: Priors | None) -> list[Model]:
    """People keep further from walls than Nav2's inflation reaches."""
    unit = np.array([name == NEAR_WALL for name in model.recipe.names]) * model.linear_levels()[1]
    return [replace(model, weights=model.weights + ROOM * unit)]


def _familiarity(model: Model, examples: Examples, priors: Priors | None) -> list[Model]:
    """Routes that a first fit explains worse than most have less say."""
    slack = rough_slacks(model, examples)
    trust = 1 / (1 + (slack / max(TRUSTED * float(np.median(slack)), 0.1)) ** 4)
    return _at_strengths(model, Familiarity.fit(examples, trust), 1)


def _linear(model: Model, examples: Examples, priors: Priors | None) -> list[Model]:
    return [fit_linear(model, examples, priors)]


def _trees(model: Model, examples: Examples, priors: Priors | None) -> list[Model]:
    return _at_strengths(model, boost(model, examples, fit_trees, rounds=10, rate=0.5), 0.4, 1)


def _side_of_walls(model: Model, examples: Examples, priors: Priors | None) -> list[Model]:
    term = KeepRight(np.array([model.recipe.names.index(NEAR_WALL)]), np.ones(1), width=0.3)
    return _at_strengths(model, term, *_either_way(0.1, 0.2, 0.35, 0.7, 1.3))


def _side_of_lanes(model: Model, examples: Examples, priors: Priors | None) -> list[Model]:
    """A lane's edge is where cost rises, as nearly as a weighted sum of features can say."""
    values = sample_ground(examples)
    log_cost = np.log(model.terrain_cost(values))
    standard = (values.T - values.mean(axis=1)) / model.scaling.spread
    ridge = 0.1 * len(standard) * np.eye(len(values))
    weights = np.linalg.solve(standard.T @ standard + ridge, standard.T @ log_cost) / model.scaling.spread
    term = KeepRight(np.arange(len(values)), weights, width=_scale(examples) / 2)
    return _at_strengths(model, term, *_either_way(0.15 * term.width, 0.4 * term.width, term.width))


def _slopes(model: Model, examples: Examples, priors: Priors | None) -> list[Model]:
    terms = Uphill(0.1), Uphill(0.4)
    return [variant for term in terms for variant in _at_strengths(model, term, *_either_way(0.4, 0.8))]


def _places(model: Model, examples: Examples, priors: Priors | None, *, directed: bool) -> list[Model]:
    sites = find_sites(examples, model.scaling, _scale(examples) / 2)
    term = boost(model, examples, partial(Places.fit, sites, directed=directed), rounds=8, rate=0.4)
    return _at_strengths(model, term, 0.25, 0.5, 1)


def _scale(examples: Examples) -> float:
    """The size in metres of what a route of the usual length goes round."""
    metres = np.median([length(example.route) * example.features.geometry.resolution for example in examples])
    return float(np.clip(metres / 15, 0.6, 3.0))


def _at_strengths(model: Model, term: Term, *strengths: float) -> list[Model]:
    return [model.with_term(term, strength) for strength in strengths]


def _either_way(*strengths: float) -> list[float]:
    return [sign * strength for strength in strengths for sign in (1, -1)]


INGREDIENTS = {
    "room": Ingredient(_room, lambda _: -2.0, needs=OCCUPANCY),
    "familiarity": Ingredient(_familiarity, _by_kind(imagery=-0.5, map_alone=1, measurements=1)),
    "linear": Ingredient(_linear, _by_kind(imagery=1, map_alone=1, measurements=-0.5), afresh=True),
    "trees": Ingredient(_trees),
    "side of walls": Ingredient(_side_of_walls, needs=OCCUPANCY),
    "side of lanes": Ingredient(_side_of_lanes),
    "slopes": Ingredient(_slopes, needs=ELEVATION),
    "one-way": Ingredient(partial(_places, directed=True), memorises=True),
    "places": Ingredient(partial(_places, directed=False), memorises=True),
}
