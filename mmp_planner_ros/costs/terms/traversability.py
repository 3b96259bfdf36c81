"""A classifier's chance that terrain is of the kind that the teacher drives on, as a cost."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import FloatArray
from ...grids.json_fields import indices, number, numbers
from ..factor import Term, secant
from .forest import BLOCK, Forest


@dataclass(frozen=True, eq=False)
class Traversability(Term):
    """The chance is `(1 − share) · logistic + share · forest`, on features clipped to `low`..`high`.

    Cost is multiplied by `1 + height · (1 − chance / certain) ^ power`. That is nearly flat over all terrain
    like the teacher's, so routes there run straight.
    """

    low: FloatArray  # like the weights, these cover the features in `slots`
    high: FloatArray
    weights: FloatArray
    bias: float
    slots: np.ndarray
    curve: tuple[float, float, float]  # certain, height, power
    forest: Forest | None = None  # it counts features as `weights` does
    share: float = 0.0
    driven: FloatArray | None = None  # the mean of driven terrain, while the term is being learned online

    @classmethod
    def from_json(cls, entry: Any, size: int) -> Traversability:
        slots = indices(entry, "slots", size, -1)
        low, high, weights = (numbers(entry, key, len(slots)) for key in ("low", "high", "weights"))
        curve = numbers(entry, "curve", 3)
        if not ((curve > 0.01) & (curve < 10)).all():
            raise ValueError('"curve" must hold numbers from 0.01 to 10')
        forest = entry["forest"] and Forest.from_json(entry["forest"], len(slots))
        bias, share = float(numbers(entry, "bias")), number(entry, "share", 0, 1)
        driven = None if entry.get("driven") is None else numbers(entry, "driven", len(slots))
        return cls(low, high, weights, bias, slots, tuple(curve.tolist()), forest or None, share, driven)

    def describe(self, strength: float) -> str:
        return "avoid terrain unlike any that was driven"

    def clipped(self, values: FloatArray) -> FloatArray:
        """This term's own features out of `values[feature, n]`, within their range."""
        own = values[self.slots].astype(np.float32, copy=False)
        np.maximum(own, self.low.astype(np.float32)[:, None], out=own)
        return np.asarray(np.minimum(own, self.high.astype(np.float32)[:, None], out=own))

    def logistic(self, clipped: FloatArray) -> FloatArray:
        logit = np.einsum("k,kn->n", self.weights.astype(np.float32), clipped) + np.float32(self.bias)
        return np.asarray(0.5 + 0.5 * np.tanh(logit / 2))

    def terrain(self, values: FloatArray) -> FloatArray:
        flat = values.reshape(len(values), -1)
        blocks = (self.clipped(flat[:, first : first + BLOCK]) for first in range(0, flat.shape[1], BLOCK))
        return np.concatenate([self._log_cost(block) for block in blocks]).reshape(values.shape[1:])

    def shares(self, values: FloatArray, usual: FloatArray) -> FloatArray:
        own = self.clipped(values.reshape(len(values), -1))
        typical = self.clipped(usual[:, None])
        moves = np.nan_to_num(self.weights[:, None] * (own - typical)).astype(np.float32)
        moves *= (1 - self.share) * secant(self.logistic(own) - self.logistic(typical), moves.sum(axis=0))
        if self.forest:
            moves += self.share * (self.forest.shares(own, usual) - self.forest.shares(typical, usual))
        moves *= secant(self._log_cost(own) - self._log_cost(typical), moves.sum(axis=0))
        shares = np.zeros(values.shape, np.float32)
        shares[self.slots] = np.nan_to_num(moves).reshape(-1, *values.shape[1:])
        return shares

    def moved(self, slots: list[int]) -> Traversability:
        return replace(self, slots=np.take(slots, self.slots))

    def _log_cost(self, clipped: FloatArray) -> FloatArray:
        chance = np.nan_to_num((1 - self.share) * self.logistic(clipped), nan=(1 - self.share) / 2)
        if self.forest:
            chance += self.share * self.forest.terrain(clipped)
        certain, height, power = self.curve
        return np.asarray(np.log1p(height * np.maximum(1 - chance / certain, 0) ** power))
