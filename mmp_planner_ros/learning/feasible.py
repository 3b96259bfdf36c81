"""The weights that are allowed, and the projection onto them."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgWarning
from scipy.optimize import lsq_linear, nnls

from ..arrays import FloatArray
from ..errors import MmpError

NONE_FEASIBLE = "no linear cost meets all the constraints and is positive everywhere"


@dataclass(frozen=True, eq=False)
class Halfspaces:
    """The points w with `rows @ w >= bounds`."""

    rows: FloatArray
    bounds: FloatArray

    @classmethod
    def everywhere(cls, size: int) -> Halfspaces:
        return cls(np.empty((0, size)), np.empty(0))

    @classmethod
    def non_negative(cls, size: int) -> Halfspaces:
        return cls(np.eye(size), np.zeros(size))

    def __and__(self, other: Halfspaces) -> Halfspaces:
        return Halfspaces(np.vstack([self.rows, other.rows]), np.concatenate([self.bounds, other.bounds]))

    def shortfall(self, point: FloatArray) -> FloatArray:
        return self.bounds - self.rows @ point

    def nearest(self, point: FloatArray) -> FloatArray | None:
        """The nearest point inside, or None if there is none: Lawson and Hanson's least-distance method."""
        norms = np.maximum(np.linalg.norm(self.rows, axis=1), 1e-12)
        distances = self.shortfall(point) / norms
        reach = distances.max(initial=0.0)
        if reach == 0:
            return point
        # Lengths in units of `reach` keep the residual well above rounding wherever there is an answer.
        system = np.column_stack([self.rows / norms[:, None], np.maximum(distances / reach, -1e6)])
        target = np.eye(len(point) + 1)[-1]
        residual = target - cone_coefficients(system, target) @ system
        return None if residual[-1] < 1e-9 else point - reach * residual[:-1] / residual[-1]


class Feasible:
    """Linear constraints on the weights: those `known`, and perhaps more that are too many to list.

    `violated(weights)` gives the most broken of the unlisted ones, which are known from then on.
    """

    def __init__(self, known: Halfspaces, violated: Callable[[FloatArray], Halfspaces] | None = None) -> None:
        self.known = known
        self._violated = violated

    def project(self, point: FloatArray) -> FloatArray:
        """The allowed weights nearest to `point`."""
        weights = self.nearest(point, Halfspaces.everywhere(len(point)))
        if weights is None:
            raise MmpError(NONE_FEASIBLE)
        return weights

    def nearest(self, point: FloatArray, within: Halfspaces) -> FloatArray | None:
        """The allowed weights nearest to `point` that also lie `within` these half-spaces, if any do."""
        while True:
            weights = (self.known & within).nearest(point)
            if weights is None or not self._finds_broken(weights):
                return weights

    def _finds_broken(self, weights: FloatArray) -> bool:
        if self._violated is None:
            return False
        found = self._violated(weights)
        rounding = 2 * self.known.shortfall(weights).max(initial=0.0)  # so no row is ever added twice
        broken = found.shortfall(weights) > rounding
        self.known &= Halfspaces(found.rows[broken], found.bounds[broken])
        return bool(broken.any())


def cone_coefficients(vectors: FloatArray, target: FloatArray) -> FloatArray:
    """The non-negative amounts of the rows of `vectors` whose sum is nearest to `target`."""
    # SciPy 1.12 to 1.15 give up or stop short on nearly dependent vectors, so the answer is checked.
    with suppress(RuntimeError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore", LinAlgWarning)
        amounts = nnls(vectors.T, target, maxiter=5 * max(vectors.shape))[0]
        slope = vectors @ (target - amounts @ vectors) / np.maximum(np.linalg.norm(vectors, axis=1), 1)
        if np.where(amounts > 0, np.abs(slope), slope).max() < 1e-11:
            return amounts
    return lsq_linear(vectors.T, target, (0, np.inf), method="bvls", tol=1e-14).x.clip(0)
