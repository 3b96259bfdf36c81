"""The nonlinear factor of a model: terms that add to the log of cost, or make it depend on direction."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..arrays import FloatArray
from ..features.features import Features

MAX_LOG = 5.0  # the factor stays between exp(−5) and exp(5)
MAX_DRIFT = 0.9


class Effect(NamedTuple):
    log_cost: FloatArray | None = None  # [row, col]
    drift: FloatArray | None = None  # [row, col, (x, y)]


class Term:
    """One ingredient of the factor. By default it prices each cell by that cell's features alone."""

    reach = 0.0  # metres round a cell that it looks at, beyond what the features do

    def effect(self, features: Features) -> Effect:
        return Effect(self.terrain(features.values))

    def terrain(self, values: FloatArray) -> FloatArray:
        """What `values[feature, ...]` add to the log of cost, wherever they are."""
        return np.zeros(values.shape[1:], np.float32)

    def shares(self, values: FloatArray) -> FloatArray | None:
        """How much of `terrain` is owed to each feature, if the term prices features at all."""
        return None

    def moved(self, slots: list[int]) -> Term:
        """The same term, where feature i has become feature `slots[i]`."""
        return self


@dataclass(frozen=True, eq=False)
class Factor:
    """`terms` with their strengths. `levels` scale the linear term's cheap, neutral and dear costs."""

    terms: tuple[tuple[float, Term], ...] = ()
    levels: FloatArray = field(default_factory=lambda: np.ones(3))

    @property
    def reach(self) -> float:
        return max((term.reach for _, term in self.terms), default=0.0)

    def over(self, features: Features) -> tuple[FloatArray, FloatArray | None]:
        """The factor in each cell, and the drift if there is any."""
        log_cost, drift = np.zeros(features.geometry.shape, np.float32), None
        for strength, term in self.terms:
            effect = _effect(term, features)
            if effect.log_cost is not None:
                log_cost += np.float32(strength) * effect.log_cost
            if effect.drift is not None:
                drift = np.float32(strength) * effect.drift + (0 if drift is None else drift)
        if drift is not None:
            norm = np.sqrt(np.einsum("rca,rca->rc", drift, drift))
            drift *= (np.float32(MAX_DRIFT) / np.maximum(norm, np.float32(MAX_DRIFT)))[..., None]
        return _bounded_exp(log_cost), drift

    def terrain(self, values: FloatArray) -> FloatArray:
        """The factor for `values[feature, n]`, with no place or direction."""
        values = np.asarray(values, np.float32)
        parts = (strength * term.terrain(values) for strength, term in self.terms)
        return _bounded_exp(sum(parts, np.zeros(values.shape[1])))

    def shares(self, features: Features) -> tuple[FloatArray, FloatArray | None]:
        """The parts of the factor's log that are owed to each feature, and to the place if any is."""
        by_feature, by_place = np.zeros(features.values.shape, np.float32), None
        for strength, term in self.terms:
            if (shares := term.shares(features.values)) is not None:
                by_feature += strength * shares
            elif (log_cost := _effect(term, features).log_cost) is not None:
                by_place = strength * log_cost + (0 if by_place is None else by_place)
        return by_feature, by_place

    def moved(self, slots: list[int]) -> Factor:
        return replace(self, terms=tuple((strength, term.moved(slots)) for strength, term in self.terms))


def secant(rise: FloatArray, run: FloatArray) -> FloatArray:
    """`rise / run`, which carries shares of a sum through a curve; 0 where the run is."""
    return np.divide(rise, run, out=np.zeros_like(run), where=np.abs(run) > 1e-9)


def _effect(term: Term, features: Features) -> Effect:
    """Kept for as long as both live: training tries a term at several strengths, and online steps keep it."""
    if term not in features.memo:
        features.memo[term] = term.effect(features)
    effect: Effect = features.memo[term]
    return effect


def _bounded_exp(log_cost: FloatArray) -> FloatArray:
    return np.exp(np.clip(log_cost, -MAX_LOG, MAX_LOG, out=log_cost), out=log_cost)
