"""Sums of oblivious regression trees.

All nodes on a level of such a tree ask the same question, so a whole grid goes down it in one comparison
a level and one table look-up. That is what lets NumPy serve a forest at the rate of a robot's sensors.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from ...arrays import FloatArray, IntArray
from ...grids.json_fields import indices, numbers
from ..factor import Term

MAX_DEPTH = 8  # a leaf's number fits a byte
TRIES = 24  # random questions tried on each level
BLOCK = 1 << 15  # cells evaluated at a time, which keeps their features in cache


@dataclass(frozen=True, eq=False)
class Forest(Term):
    """On each level a tree asks whether `features[tree, level]` exceeds `thresholds[tree, level]`.

    The answers, first to last, are the binary digits of a column of `leaves[tree]`.
    """

    features: IntArray
    thresholds: FloatArray
    leaves: FloatArray

    @classmethod
    def from_json(cls, entry: Any, size: int) -> Forest:
        features = indices(entry, "features", size, len(entry["features"]), -1)
        trees, depth = features.shape
        if not 1 <= depth <= MAX_DEPTH:
            raise ValueError(f"a tree must have from 1 to {MAX_DEPTH} levels")
        thresholds = numbers(entry, "thresholds", trees, depth, dtype=np.float32)
        return cls(features, thresholds, numbers(entry, "leaves", trees, 2**depth, dtype=np.float32))

    def describe(self, strength: float) -> str:
        return f"{len(self.leaves)} regression trees on the features"

    @classmethod
    def grow(
        cls,
        values: FloatArray,
        targets: FloatArray,
        weights: FloatArray,
        random: np.random.Generator,
        *,
        trees: int,
        depth: int,
        shrinkage: float,
    ) -> Forest:
        """The mean of random trees, each fitted to `targets` from `values[feature, n]` by least squares.

        Each leaf is pulled toward its parent's value, as if by samples of total weight `shrinkage`.
        """
        grown = [_grow_tree(values, targets, weights, random, depth, shrinkage) for _ in range(trees)]
        features, thresholds, leaves = map(np.array, zip(*grown))
        return cls(features, thresholds, (leaves / trees).round(5).astype(np.float32))

    @classmethod
    def sum_of(cls, forests: Sequence[tuple[float, Forest]]) -> Forest:
        """One forest for several of one depth, each with its strength."""
        return cls(
            np.concatenate([forest.features for _, forest in forests]),
            np.concatenate([forest.thresholds for _, forest in forests]),
            np.concatenate([np.float32(strength) * forest.leaves for strength, forest in forests]),
        )

    def terrain(self, values: FloatArray) -> FloatArray:
        flat = values.reshape(len(values), -1)
        total = np.zeros(flat.shape[1], np.float32)
        tables = np.pad(self.leaves, ((0, 0), (0, 2**MAX_DEPTH - self.leaves.shape[1])))
        for first in range(0, len(total), BLOCK):
            block = slice(first, first + BLOCK)
            for table, leaf in zip(tables, self._leaf_numbers(flat[:, block])):
                total[block] += cv2.LUT(leaf[None], table)[0]
        return total.reshape(values.shape[1:])

    def shares(self, values: FloatArray, usual: FloatArray) -> FloatArray:
        """Each question is credited with how far its answer moves the mean of the leaves still in reach."""
        shares = np.zeros(values.shape, np.float32)
        depth = self.features.shape[1]
        for features, leaves, leaf in zip(self.features, self.leaves, self._leaf_numbers(values)):
            means = [
                leaves.reshape(2**level, -1).mean(axis=1).repeat(2 ** (depth - level))
                for level in range(depth + 1)
            ]
            for feature, move in zip(features, np.diff(means, axis=0)):
                shares[feature] += move.take(leaf)
        return shares

    def moved(self, slots: list[int]) -> Forest:
        return replace(self, features=np.take(slots, self.features))

    def _leaf_numbers(self, values: FloatArray) -> Iterator[np.ndarray]:
        for features, thresholds in zip(self.features.tolist(), self.thresholds):
            leaf = np.zeros(values.shape[1:], np.uint8)
            for feature, threshold in zip(features, thresholds):
                leaf += leaf
                leaf += (values[feature] > threshold).view(np.uint8)
            yield leaf


def _grow_tree(
    values: FloatArray,
    targets: FloatArray,
    weights: FloatArray,
    random: np.random.Generator,
    depth: int,
    shrinkage: float,
) -> tuple[list[int], list[np.floating], FloatArray]:
    leaf = np.zeros(len(targets), np.intp)
    leaves = np.array([np.average(targets, weights=weights)])
    features, thresholds, tiled_weights = [], [], np.tile(weights, TRIES)
    for _ in range(depth):
        asked = random.integers(len(values), size=TRIES)
        # Between two samples, so that a feature with two values splits between them.
        ends = values[asked[:, None], random.integers(len(targets), size=(TRIES, 2))]
        above = ends[:, 0] + (ends[:, 1] - ends[:, 0]) * random.random(TRIES, np.float32)
        children = 2 * leaf + (values[asked] > above[:, None])
        count = 2 * len(leaves)
        bins = (children + count * np.arange(TRIES)[:, None]).ravel()
        residuals = np.tile(weights * (targets - leaves[leaf]), TRIES)
        pull = np.bincount(bins, residuals, count * TRIES).reshape(TRIES, count)
        mass = np.bincount(bins, tiled_weights, count * TRIES).reshape(TRIES, count) + shrinkage
        best = (pull**2 / mass).sum(axis=1).argmax()
        leaf, leaves = children[best], leaves.repeat(2) + pull[best] / mass[best]
        features.append(asked[best])
        thresholds.append(above[best])
    return features, thresholds, leaves
