"""Whether two rasters of one layer, on the same cells, show the same terrain."""

from __future__ import annotations

import math

import numpy as np

from ...arrays import FloatArray
from ..grid import ELEVATION, holds_classes

AGREEMENT = 0.5  # the similarity above which a layer shows the same terrain
ENOUGH = 100  # cells that both have seen
LARGEST = 1e12  # a reading beyond it counts as missing
HEIGHT_NOISE = 0.01  # metres: relief below this is no pattern
MAD_TO_SIGMA = 1.48
LAGS = (3, 9)  # cells: the scales of the detail that is compared


def similarity(name: str, old: FloatArray, new: FloatArray, noise: float) -> float | None:
    """1 for the same pattern and about 0 for unrelated ones. None if neither shows more than `noise`."""
    both = np.isfinite(old + new)
    if holds_classes(name):
        return _kappa(old[both], new[both])
    rounding = 1e-5 * float(np.median(np.abs(old[both]) + np.abs(new[both])))
    floor = noise + rounding + (HEIGHT_NOISE if name == ELEVATION else 0)
    scalable = name != ELEVATION  # exposure scales a picture, and nothing scales heights

    def weakest(new: FloatArray, needs_detail: bool) -> float | None:
        """The lowest correlation, of the values and of their detail at each scale."""
        details = [(_detail(old, lag), _detail(new, lag)) for lag in LAGS]
        scores = [
            _correlation(a, b, floor, scalable) for a, b in details if np.isfinite(a + b).sum() > ENOUGH
        ]
        if needs_detail and all(score is None for score in scores):
            return None
        scores.append(_correlation(old, new, floor, scalable))
        return min((score for score in scores if score is not None), default=None)

    if (whole := weakest(new, needs_detail=False)) is None or whole > AGREEMENT:
        return whole
    # Leave out what came and went, such as cars. That counts only if the rest has detail to agree on.
    spreads = [float(np.diff(np.percentile(values[both], [25, 75]))[0]) for values in (old, new)]
    change = new - old * (spreads[1] / spreads[0] if scalable and spreads[0] > floor else 1)
    change = np.abs(change - np.median(change[both]))
    limit = max(5 * np.median(change[both]), np.percentile(change[both], 85))
    return max(whole, weakest(np.where(change <= limit, new, np.nan), needs_detail=True) or whole)


def noise_of(layer: FloatArray, cells: int = 100_000) -> float:
    """A robust standard deviation from cell to cell, taken on rows that hold about so many `cells`."""
    rows = layer[:: max(layer.size // cells, 1)]
    steps = np.abs(np.diff(np.where(np.abs(rows) < LARGEST, rows, np.nan), 2))
    steps = steps[np.isfinite(steps)]
    return MAD_TO_SIGMA * float(np.median(steps)) / math.sqrt(6) if len(steps) else 0.0


def _detail(values: FloatArray, lag: int) -> FloatArray:
    """Second differences over `lag` cells, in which a slope or uneven light cancels."""
    parts = [along[2 * lag :] - 2 * along[lag:-lag] + along[: -2 * lag] for along in (values, values.T)]
    return np.concatenate([part.ravel() for part in parts]) / math.sqrt(6)  # white noise keeps its size


def _correlation(old: FloatArray, new: FloatArray, floor: float, scalable: bool) -> float | None:
    both = np.isfinite(old + new)
    (first, shared), (_, second) = np.cov(old[both], new[both], bias=True)
    if max(first, second) <= floor**2:
        return None
    return float(shared / (max(math.sqrt(first * second), 1e-30) if scalable else (first + second) / 2))


def _kappa(old: FloatArray, new: FloatArray) -> float | None:
    """Cohen's kappa of two sets of labels. A few wrong labels on uniform terrain are no pattern."""
    labels, counts = np.unique(old, return_counts=True)
    chance = sum(count * np.mean(new == label) for label, count in zip(labels[:256], counts)) / len(old)
    wrong = np.mean(old != new)
    return None if chance > 0.9 and wrong < 0.02 else float(1 - wrong / max(1 - chance, wrong / 2, 1e-9))
