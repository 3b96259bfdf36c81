"""The nonlinear factor of a model: feature terms that add to the log of cost, or make it directional."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import FloatArray
from ..features.features import Features
from ..grids.json_fields import number, numbers
from .costmap import bounded

MAX_LOG = 5.0  # the factor stays between exp(−5) and exp(5)


class Effect(NamedTuple):
    log_cost: FloatArray | None = None  # [row, col]
    drift: FloatArray | None = None  # [row, col, (x, y)]


class Term:
    """One part of the factor: a dataclass, whose fields are its JSON."""

    reach = 0.0  # metres round a cell that it looks at, beyond what the features do

    @classmethod
    def from_json(cls, entry: Any, size: int) -> Term:
        """`size` is the model's number of features. Raises ValueError if `entry` is damaged."""
        raise NotImplementedError

    def describe(self, strength: float) -> str:
        """What it does, in a few words for the user."""
        raise NotImplementedError

    def effect(self, features: Features) -> Effect:
        return Effect(self.terrain(features.values))

    def terrain(self, values: FloatArray) -> FloatArray:
        """What `values[feature, ...]` add to the log of cost, wherever they are."""
        return np.zeros(values.shape[1:], np.float32)

    def shares(self, values: FloatArray, usual: FloatArray) -> FloatArray | None:
        """How much of `terrain` is owed to each feature's not being `usual`, if features decide it at all."""
        return None

    def moved(self, slots: list[int]) -> Term:
        """The same term, where feature i has become feature `slots[i]`."""
        return self


@dataclass(frozen=True, eq=False)
class Factor:
    """`terms` with their strengths. `levels` scale the linear term's low, neutral and high costs."""

    terms: tuple[tuple[float, Term], ...] = ()
    levels: FloatArray = field(default_factory=lambda: np.ones(3))

    def to_json(self) -> dict[str, Any]:
        terms = [
            {"kind": type(term).__name__, "strength": strength, **asdict(term)}  # type: ignore[call-overload]
            for strength, term in self.terms
        ]
        return {"levels": self.levels, "terms": terms}

    @classmethod
    def from_json(cls, entry: Any, size: int) -> Factor:
        from . import terms as _  # noqa: F401 (defines the kinds)

        kinds, terms = {kind.__name__: kind for kind in Term.__subclasses__()}, []
        for term in entry["terms"]:
            if term["kind"] not in kinds:
                raise ValueError(f"a term's kind is none of {', '.join(sorted(kinds))}")
            terms.append((number(term, "strength", -100, 100), kinds[term["kind"]].from_json(term, size)))
        levels = numbers(entry, "levels", 3)
        if not ((levels > 1e-9) & (levels < 1e9)).all():
            raise ValueError('"levels" must be positive ratios')
        return cls(tuple(terms), levels)

    @property
    def reach(self) -> float:
        return max((term.reach for _, term in self.terms), default=0.0)

    def over(self, features: Features) -> tuple[FloatArray, FloatArray | None]:
        """The factor in each cell, and the directional cost if there is any."""
        log_cost, drift = np.zeros(features.geometry.shape, np.float32), None
        for strength, term in self.terms:
            effect = _effect(term, features)
            if effect.log_cost is not None:
                log_cost += np.float32(strength) * effect.log_cost
            if effect.drift is not None:
                drift = np.float32(strength) * effect.drift + (0 if drift is None else drift)
        return _bounded_exp(log_cost), None if drift is None else bounded(drift)

    def terrain(self, values: FloatArray) -> FloatArray:
        """The factor for `values[feature, n]`, with no location or direction."""
        values = np.asarray(values, np.float32)
        parts = (strength * term.terrain(values) for strength, term in self.terms)
        return _bounded_exp(sum(parts, np.zeros(values.shape[1])))

    def shares(self, features: Features, usual: FloatArray) -> tuple[FloatArray, FloatArray | None]:
        """The parts of the factor's log that are owed to each feature, and to the location if any is."""
        by_feature, by_location = np.zeros(features.values.shape, np.float32), None
        for strength, term in self.terms:
            if (shares := term.shares(features.values, usual)) is not None:
                by_feature += strength * shares
            elif (log_cost := _effect(term, features).log_cost) is not None:
                by_location = strength * log_cost + (0 if by_location is None else by_location)
        return by_feature, by_location

    def moved(self, slots: list[int]) -> Factor:
        return replace(self, terms=tuple((strength, term.moved(slots)) for strength, term in self.terms))


def secant(rise: FloatArray, run: FloatArray) -> FloatArray:
    """`rise / run`, which carries shares of a sum through a curve; 0 where the run is 0."""
    return np.divide(rise, run, out=np.zeros_like(run), where=np.abs(run) > 1e-9)


def _effect(term: Term, features: Features) -> Effect:
    """Kept for as long as both live: training tries a term at several strengths, and online steps keep it."""
    if term not in features.memo:
        features.memo[term] = term.effect(features)
    effect: Effect = features.memo[term]
    return effect


def _bounded_exp(log_cost: FloatArray) -> FloatArray:
    return np.exp(np.clip(log_cost, -MAX_LOG, MAX_LOG, out=log_cost), out=log_cost)
