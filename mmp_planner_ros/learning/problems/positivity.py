"""Two ways to keep costs positive, each with the coordinates in which its weights are optimised."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import FloatArray
from ...costs.model import FLOOR, Model
from ..example import Example
from ..feasible import Halfspaces
from ..problem import Each, in_turn, require

POSITIVITY = ("cells", "clip")


@dataclass(frozen=True, eq=False)
class Basis:
    """Coordinates for a model's linear term that do not depend on the features' units."""

    model: Model
    matrix: FloatArray  # from these weights to the model's weights and, last, its bias
    start: FloatArray  # the model's own linear term
    signs: Halfspaces | None  # weights inside are positive in every cell; None if each cell must be checked

    @classmethod
    def of(cls, model: Model, examples: Sequence[Example], positivity: str, each: Each = in_turn) -> Basis:
        require(positivity in POSITIVITY, "positivity", positivity, " or ".join(POSITIVITY))
        if positivity == "cells":
            return cls.signed(model)
        # The scaling's range is that of a sample, which misses the extremes.
        lows, highs = zip((model.scaling.low, model.scaling.high), *each(_range, examples))
        return cls.non_negative(model, np.fmin.reduce(lows), np.fmax.reduce(highs))

    @classmethod
    def signed(cls, model: Model) -> Basis:
        """A weight for each standardised feature, then the cost of average ground."""
        mean, spread = model.scaling.mean, model.scaling.spread
        matrix = np.column_stack([_rising(mean, spread), np.eye(len(mean) + 1)[-1]])
        return cls(model, matrix, np.append(model.weights * spread, model.bias + model.weights @ mean), None)

    @classmethod
    def non_negative(cls, model: Model, low: FloatArray, high: FloatArray) -> Basis:
        """Weights for each feature rising from 0 to 1 over its range, for each falling so, then a floor."""
        span = np.maximum(high - low, model.scaling.spread)
        matrix = np.column_stack([_rising(low, span), _rising(high, -span), np.eye(len(low) + 1)[-1]])
        least = model.bias + np.minimum(model.weights * low, model.weights * high).sum()
        start = np.concatenate([(model.weights * span).clip(0), (-model.weights * span).clip(0), [least]])
        return cls(model, matrix, start, Halfspaces(np.eye(len(start)), FLOOR * np.eye(len(start))[-1]))

    @property
    def average(self) -> FloatArray:
        """The features of average ground."""
        return self.features(self.model.scaling.mean[:, None])[0]

    def features(self, values: FloatArray) -> FloatArray:
        """Rows whose product with the weights is the linear term, from raw `values[feature, n]`."""
        return self.model.filled(values).T @ self.matrix[:-1] + self.matrix[-1]

    def total(self, values: FloatArray, amounts: FloatArray) -> FloatArray:
        """`amounts @ features(values)`, with less work."""
        raw = values @ amounts
        if math.isnan(raw.sum()):
            raw = self.model.filled(values) @ amounts
        return raw @ self.matrix[:-1] + amounts.sum() * self.matrix[-1]

    def to_model(self, weights: FloatArray) -> Model:
        raw = self.matrix @ weights
        return replace(self.model, weights=raw[:-1], bias=float(raw[-1]))


def _range(example: Example) -> tuple[FloatArray, FloatArray]:
    values = example.features.values
    return np.fmin.reduce(values, axis=(1, 2)), np.fmax.reduce(values, axis=(1, 2))


def _rising(zero: FloatArray, unit: FloatArray) -> FloatArray:
    """Columns of raw weights and a bias that give (feature − zero) / unit."""
    return np.vstack([np.diag(1 / unit), -zero / unit])
