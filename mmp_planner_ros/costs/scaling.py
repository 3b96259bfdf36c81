"""A running estimate of how features are distributed, so that nobody has to scale them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import FloatArray
from ..features.features import Features
from ..features.inflation import INSCRIBED

SAMPLE = 2000  # cells looked at per demonstration
SPIKE = 10  # a spike lies this many widths of the usual range outside that range


@dataclass(frozen=True, eq=False)
class Scaling:
    """Moments and range of each feature over the terrain round `count` demonstrations.

    Weights are kept in raw units, so this shapes learning steps and never changes what seen terrain costs.
    """

    count: int = 0
    mean: FloatArray = field(default_factory=lambda: np.zeros(0))
    covariance: FloatArray = field(default_factory=lambda: np.zeros((0, 0)))
    low: FloatArray = field(default_factory=lambda: np.zeros(0))
    high: FloatArray = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def of(cls, sample: FloatArray) -> Scaling:
        """From `sample[feature, n]`."""
        mean = sample.mean(axis=1, dtype=float)
        centred = sample - mean[:, None]
        low, high = sample.min(axis=1).astype(float), sample.max(axis=1).astype(float)
        return cls(1, mean, centred @ centred.T / sample.shape[1], low, high)

    @property
    def spread(self) -> FloatArray:
        """Standard deviation, but never tiny beside the range, and 1 for a feature that has never varied."""
        spread = np.maximum(np.sqrt(np.abs(np.diag(self.covariance))), 0.05 * (self.high - self.low))
        return np.where(self.varies, spread, 1.0)

    @property
    def correlation(self) -> FloatArray:
        return self.covariance / np.outer(self.spread, self.spread)

    @property
    def span(self) -> FloatArray:
        """The range, and 1 for a feature that has never varied."""
        return np.where(self.varies, self.high - self.low, 1.0)

    @cached_property
    def varies(self) -> np.ndarray:
        """Whether each feature has changed by more than float32's rounding."""
        return np.asarray(self.high - self.low > np.maximum(1e-6 * np.abs(self.mean), 1e-12))

    def without_spikes(self, sample: FloatArray, slots: list[int]) -> FloatArray:
        """`sample[feature, n]` with the median for values far outside both its own bulk and the range so far.

        One bad cell would otherwise set a feature's scale for good. This estimate's features are at `slots`.
        """
        ranks = (np.array([0.02, 0.5, 0.98]) * sample.shape[1]).astype(int)
        low, median, high = np.sort(sample, axis=1)[:, ranks].T[..., None].astype(float)
        if self.count:
            low[slots, 0] = np.minimum(low[slots, 0], self.low)
            high[slots, 0] = np.maximum(high[slots, 0], self.high)
        spikes = (np.abs(sample - np.clip(sample, low, high)) > SPIKE * (high - low)) & (high > low)
        return np.where(spikes, median, sample)

    def merged(self, other: Scaling) -> Scaling:
        count = self.count + other.count
        share, shift = other.count / count, other.mean - self.mean
        within = (1 - share) * self.covariance + share * other.covariance
        return Scaling(
            count,
            self.mean + share * shift,
            within + share * (1 - share) * np.outer(shift, shift),
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    def widened(self, slots: list[int], fresh: Scaling) -> Scaling:
        """This estimate at `slots` of a longer list of features, whose others start from `fresh`."""
        if not self.count:
            return replace(fresh, count=0)
        mean, low, high = fresh.mean.copy(), fresh.low.copy(), fresh.high.copy()
        mean[slots], low[slots], high[slots] = self.mean, self.low, self.high
        covariance = fresh.covariance.copy()
        covariance[slots, :] = covariance[:, slots] = 0
        covariance[np.ix_(slots, slots)] = self.covariance
        return Scaling(self.count, mean, covariance, low, high)


def sample_cells(features: Features, size: int = SAMPLE) -> np.ndarray:
    """Flat indices of about `size` evenly spread cells that have data and that the robot could stand on."""
    cols, usable = features.geometry.shape[1], ~features.missing
    if features.nav2_cost is not None:
        usable &= features.nav2_cost < INSCRIBED
    stride = max(int(np.sqrt(np.count_nonzero(usable) / size)), 1)
    row, col = np.nonzero(usable[::stride, ::stride])
    return np.asarray((row * cols + col) * stride)
