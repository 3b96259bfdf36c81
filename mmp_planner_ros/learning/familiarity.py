"""Ground unlike any that the teacher drove on is dear, and all that is like it costs the same.

Rivals show only the ground that tempts a planner between the ends that were taught. This term also prices
the roof and the hedge that no rival crossed, and it leaves the road flat, so that routes there run straight.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray
from ..costs.factor import Term, secant
from ..costs.scaling import sample_cells
from ..costs.terms.forest import MAX_DEPTH, Forest
from .example import Example

SAMPLES = 2500  # of driven ground, and as many of all ground
TREES = 40
FAMILIAR = 0.57  # ground with at least this chance of being driven ground costs nothing extra
STRANGE = 3.5  # what ground with no chance adds to a cost of 1
POWER = 2.0


@dataclass(frozen=True, eq=False)
class Familiarity(Term):
    """`forest` gives the chance that a sample is of driven ground, where half of all samples are."""

    forest: Forest

    @classmethod
    def fit(cls, examples: Sequence[Example], trust: FloatArray, trees: int = TREES) -> Familiarity:
        """`trust`, 0..1, is how much each example counts."""
        random = np.random.default_rng(0)
        driven, around = _driven(examples, trust), _around(examples)
        values = np.hstack([_draw(*driven, random), _draw(*around, random)])
        labels = np.repeat([1.0, 0.0], SAMPLES)
        return cls(
            Forest.grow(values, labels, np.ones_like(labels), random, trees=trees, depth=MAX_DEPTH, caution=3)
        )

    def terrain(self, values: FloatArray) -> FloatArray:
        return _log_cost(self.forest.terrain(values))

    def shares(self, values: FloatArray) -> FloatArray:
        shares, usual = self.forest.shares(values), self.forest.leaves.mean(axis=1).sum()
        moved = shares.sum(axis=0)
        return shares * secant(_log_cost(usual + moved) - _log_cost(usual), moved)

    def moved(self, slots: list[int]) -> Familiarity:
        return Familiarity(self.forest.moved(slots))


def _log_cost(chance: FloatArray) -> FloatArray:
    return np.log1p(STRANGE * np.maximum(1 - chance / FAMILIAR, 0) ** POWER)


def _driven(examples: Sequence[Example], trust: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Features under the routes, and their weights. Busy cells count as the root of their traffic."""
    values = np.hstack([example.features.at(example.teacher.cells) for example in examples])
    lengths = np.concatenate([say * example.teacher.lengths for example, say in zip(examples, trust)])
    places = np.concatenate([_places(example, example.teacher.cells) for example in examples])
    _, place = np.unique(places, return_inverse=True)
    return values, lengths / np.sqrt(np.bincount(place, lengths)[place] + 1e-12)


def _around(examples: Sequence[Example]) -> tuple[FloatArray, FloatArray]:
    """Features of all the ground round the routes, and their weights. Poor regions count for more."""
    values, weights = [], []
    for ground in dict.fromkeys(example.features.whole for example in examples):
        cells = sample_cells(ground, SAMPLES)
        values.append(ground.at(cells))
        weights.append(np.full(len(cells), 1 / max(len(cells), 1)))
    for example in examples:
        if example.extra_loss is not None and len(cells := np.flatnonzero(example.extra_loss)[::7]):
            values.append(example.features.at(cells))
            weights.append(
                np.full(len(cells), 7 * example.extra_loss.max() / example.extra_loss.size / len(examples))
            )
    return np.hstack(values), np.concatenate(weights)


def _places(example: Example, cells: np.ndarray) -> np.ndarray:
    """A number for each cell's place in the world, the same from any window."""
    geometry = example.features.geometry
    return np.asarray(np.floor(geometry.centres(cells) / geometry.resolution + 0.25) @ (1, 1j))


def _draw(values: FloatArray, weights: FloatArray, random: np.random.Generator) -> FloatArray:
    weights = weights * ~np.isnan(values).any(axis=0)
    return values[:, random.choice(len(weights), SAMPLES, p=weights / weights.sum())]
