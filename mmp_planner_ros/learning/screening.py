"""Telling routes that go somewhere from wandering, which would mislead both fitting and validation."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from ..arrays import FloatArray
from ..costs.model import Model
from ..demonstrations.polyline import resample
from .example import Example
from .familiarity import Familiarity
from .mmp.loss_augmented import contest
from .pricing import with_costs

STRAY_SLACK, STRAY_RATIO = 0.3, 3.0  # a stray's slack is above the first, and the second times the median
COMPANY = 0.75  # metres within which other routes run beside one that is no stray, however odd it is


def rough_slacks(model: Model, examples: Sequence[Example]) -> FloatArray:
    """How badly a quick first model explains each route."""
    rough = model.with_term(Familiarity.fit(examples, np.ones(len(examples)), trees=10))
    return np.array([contest(*priced).slack for priced in with_costs(rough, examples)])


def without_strays(model: Model, examples: Sequence[Example]) -> list[Example]:
    """Leave out routes that are far worse explained than most, unless the teacher went that way again."""
    slacks = rough_slacks(model, examples)
    odd = slacks > max(STRAY_SLACK, STRAY_RATIO * float(np.median(slacks)))
    routes = [resample(each.features.geometry.to_metres(each.route), COMPANY / 2) for each in examples]
    owners = np.repeat(np.arange(len(routes)), [len(route) for route in routes])
    everywhere = KDTree(np.concatenate(routes))

    def has_company(index: int) -> bool:
        beside = [np.unique(owners[near]) for near in everywhere.query_ball_point(routes[index], COMPANY)]
        shared = np.bincount(np.concatenate(beside), minlength=len(routes))
        return bool(np.delete(shared, index).max() >= 0.6 * len(routes[index]))

    return [example for index, example in enumerate(examples) if not odd[index] or has_company(index)]
