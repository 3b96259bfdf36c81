"""Learning how fast to drive, from the times of the trips that teach where."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ..arrays import FloatArray
from ..costs.model import Model
from ..costs.speed import DIFFERENT, FASTEST, NO_TRACK, SLOWEST, Curve, Speed, voted
from ..demonstrations.demonstration import Demonstration
from ..demonstrations.polyline import distances_along
from .example import Example
from .location.memory import find_site, with_location
from .settings import (
    CAUTIOUS,
    CAUTIOUS_SHARE,
    CRAWL,
    CURVE_SAMPLES,
    FAST_OUTLIER,
    RAMP,
    RAMP_GAIN,
    RAMP_SECONDS,
    SITE_SAMPLES,
    SLOW_OUTLIER,
    SPEED_KNOTS,
    SPEED_PASSES,
    SPEED_RIDGE,
    SPEED_SMOOTHING,
    SPEED_SPACING,
    STANDING,
    STANDING_SHARE,
    TOP,
)
from .temporary import undisturbed


def learn_speed(model: Model, examples: Iterable[Example]) -> Model:
    """The model with what the examples' times teach. Their sites must be among its `locations`."""
    names, passes = model.recipe.names, []
    for example in examples:
        if len(track := cruising(example.demonstration)):
            cells = np.ravel_multi_index(example.geometry.index(track[:, :2]), example.geometry.shape)
            slot, location = find_site(model, example.demonstration)
            track[:, :2] = location.pose.inverse().apply(track[:, :2])
            passes.append((slot, track.round(2), example.features.at(cells).T))
    if not passes:
        return model
    samples = _kept(model.speed, names)
    for _, track, values in passes:
        samples = np.vstack([samples, np.c_[track[:, 2], values]]).astype(np.float32)
    speed = _fit(_thinned(samples), names, model.scaling.spread)
    for slot, track, values in passes:
        if slot < len(model.locations):
            location = model.locations[slot]
            differs = any(_differs(each, track, names, values) for each in (speed, model.speed) if each)
            location = replace(
                location,
                speeds=_newest(np.vstack([location.speeds, track])),
                has_own_speeds=location.has_own_speeds or differs,
            )
            model = with_location(model, slot, location)
    return replace(model, speed=speed)


def cruising(trip: Demonstration) -> FloatArray:
    """Rows of x, y and speed along a trip, less its stops and their ramps. Empty without usable times."""
    if trip.stamps is None or len(trip.stamps) < 3 or not (np.diff(trip.stamps) >= 0).all():
        return NO_TRACK
    stamps = trip.stamps - trip.stamps[0]
    metres = distances_along(trip.points)[-1]
    if not metres / FASTEST < stamps[-1] < min(metres / CRAWL, 1e5):  # a planner's stamps, or not seconds
        return NO_TRACK
    times, tick = np.linspace(0, stamps[-1], int(stamps[-1] / 0.1) + 2, retstep=True)
    points = np.column_stack([np.interp(times, stamps, axis) for axis in trip.points.T])
    points = gaussian_filter1d(points, SPEED_SMOOTHING / tick, axis=0, mode="nearest")
    along = distances_along(points)
    speed = np.gradient(along, tick)
    stands = speed < min(STANDING, STANDING_SHARE * np.percentile(speed, TOP))
    stands[[0, -1]] = True
    ticks = max(round(RAMP_SECONDS / tick), 1)
    stopping = _starting(speed[::-1], -along[::-1], stands[::-1], ticks)[::-1]
    ramps = _starting(speed, along, stands, ticks) | stopping
    at = np.searchsorted(along, np.arange(0, along[-1], SPEED_SPACING))
    at = at[~ramps[at] & (speed[at] < FASTEST)]
    where = [np.interp(along[at], along, axis) for axis in points.T]
    track = np.column_stack([*where, np.maximum(speed[at], SLOWEST)])
    return track if trip.obstacles is None else track[undisturbed(track[:, :2], trip.obstacles)]


def _starting(speed: FloatArray, along: FloatArray, stands: np.ndarray, ticks: int) -> np.ndarray:
    """Which moments lie between a stop and the first at which the speed has stopped rising."""
    moments = np.arange(len(speed))
    stop = np.maximum.accumulate(np.where(stands, moments, 0))
    ahead = maximum_filter1d(speed, ticks + 1, origin=-((ticks + 1) // 2))
    settled = (along - along[stop] > RAMP) & (ahead < RAMP_GAIN * speed)
    return np.asarray(np.maximum.accumulate(np.where(settled, moments, -1)) < stop)


def _kept(speed: Speed | None, names: tuple[str, ...]) -> FloatArray:
    """The samples of earlier trips, under features that may have grown: a new class is 0, a new layer NaN."""
    if speed is None:
        return np.empty((0, len(names) + 1), np.float32)
    known = dict(zip(speed.curves, speed.samples.T[1:]))
    count = len(speed.samples)
    columns = [known.get(name, np.full(count, 0 if "=" in name else np.nan)) for name in names]
    return np.column_stack([speed.samples[:, 0], *columns])


def _thinned(samples: FloatArray) -> FloatArray:
    """An even draw, but with each feature's extremes: terrain that was driven once stays familiar."""
    if len(samples) <= CURVE_SAMPLES:
        return samples
    order = np.random.default_rng(len(samples)).random(len(samples))
    for column in np.nan_to_num(samples).T:
        ranked = np.argsort(column, kind="stable")
        order[ranked[:4]] = order[ranked[-4:]] = -1
    return np.asarray(samples[np.sort(np.argsort(order, kind="stable")[:CURVE_SAMPLES])])


def _newest(track: FloatArray) -> FloatArray:
    """The last few samples in each square of ground."""
    _, square = np.unique(track[::-1, :2] // SPEED_SPACING, axis=0, return_inverse=True)
    order = np.argsort(square := square.ravel(), kind="stable")
    newer = np.empty_like(order)
    newer[order] = np.arange(len(order)) - np.searchsorted(square[order], square[order])
    return np.asarray(track[newer[::-1] < SPEED_PASSES][-SITE_SAMPLES:])


def _fit(samples: FloatArray, names: tuple[str, ...], spreads: FloatArray) -> Speed:
    """Ridge regression on piecewise linear curves, reweighted so that slow places do not bend them."""
    driven, blank, ramps = samples[:, 0].astype(float), {}, []
    for name, column, spread in zip(names, samples.T[1:].astype(float), spreads.tolist()):
        known = column[np.isfinite(column)] if np.isfinite(column).any() else np.zeros(1)
        knots = np.unique([known.min(), *np.percentile(known, SPEED_KNOTS), known.max()])
        blank[name] = Curve(knots, knots, float(np.median(known)), max(spread, 1e-6))
        column = np.where(np.isfinite(column), column, blank[name].usual)
        ramps.append(np.clip((column[:, None] - knots[:-1]) / np.diff(knots), 0, 1))
    basis = np.hstack([np.ones((len(driven), 1)), *ramps])
    weights = np.ones(len(driven))
    ridge = np.diag([0.0] + [SPEED_RIDGE] * (basis.shape[1] - 1))
    for _ in range(8):
        steps = np.linalg.solve(basis.T * weights @ basis + ridge, basis.T @ (weights * driven))
        off = (driven - basis @ steps) / np.median(driven)
        weights = 1 / (1 + (off / np.where(off < 0, SLOW_OUTLIER, FAST_OUTLIER)) ** 2)
    base, *rises = np.split(steps, np.cumsum([1] + [each.shape[1] for each in ramps])[:-1])
    curves = {
        name: replace(curve, gains=np.cumsum([0.0, *rise]))
        for (name, curve), rise in zip(blank.items(), rises)
    }
    slow, median, top = np.percentile(driven, [CAUTIOUS, 50, TOP])
    cautious, top = np.clip([min(slow, CAUTIOUS_SHARE * median), top], SLOWEST, FASTEST).tolist()
    return Speed(float(base[0]), curves, cautious, top, samples)


def _differs(speed: Speed, track: FloatArray, names: tuple[str, ...], values: FloatArray) -> bool:
    """Whether some place on the track was driven at a speed that its features do not explain."""
    expected = speed.of_values(zip(names, np.ascontiguousarray(values.T)[:, None]), (1, len(track)))[0]
    return bool((np.abs(np.log(voted(track[:, :2], track[:, 2], expected)[0])) > np.log(DIFFERENT)).any())
