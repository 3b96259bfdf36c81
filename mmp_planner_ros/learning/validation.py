"""Deciding which feature terms the trips support, by route error in places that a term was not fitted to."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..arrays import FloatArray
from ..costs.model import Model
from ..demonstrations.polyline import length, points_at
from ..limits import MAX_FEATURE_BYTES
from .example import Example
from .location.attempts import Attempt
from .mmp.loss_augmented import with_costs
from .problem import Each
from .settings import EXPLAINED, FOLDS, HELPED, LEG, LEGS, MAP_LEG, MEAN_TOLERANCE, UNEXPLAINED_WEIGHT, WOBBLE
from .training_set import TrainingSet

Fit = Callable[[Model, Sequence[Example]], Model]


def sample_legs(trips: TrainingSet) -> list[Example]:
    """Trips cut into legs. Where there are too many, those that equal costs explain are the first to go."""
    leg = MAP_LEG if trips.model.recipe.is_bare_map else LEG
    random = np.random.default_rng(0)
    kept: list[tuple[float, Example]] = []  # each with its key in a weighted reservoir sample
    for trip in trips:
        count = max(round(length(trip.demonstration.points) / leg), 1)
        for first, last in pairwise(np.linspace(0, 1, count + 1)):
            part = trip.demonstration.between(first, last)
            features = trip.features.whole.crop(trip.features.whole.geometry.window(part.points, leg / 4))
            features = features if trips.are_shared else features.copy()
            example = trips.marked(Example(part, features, trip.verdict))
            error = example.error(example.plan(np.ones(example.geometry.shape, np.float32)).points)
            if example.is_informative:
                kept.append((random.random() ** (1 / (1 + UNEXPLAINED_WEIGHT * min(error, 1) ** 2)), example))
        while len(kept) > LEGS or sum(each.features.owned_bytes for _, each in kept[1:]) > MAX_FEATURE_BYTES:
            kept.remove(min(kept, key=lambda entry: entry[0]))
    return [example for _, example in kept] or [trips[0]]


@dataclass(frozen=True, eq=False)
class Trial:
    """A way to fit a model, its result on each fold, and each leg's error under the fold that held it out."""

    fit: Callable[[Sequence[Example]], Model]
    models: Sequence[Model]
    errors: FloatArray


def by_chance(tries: int) -> float:
    """By how many standard errors the best of so many useless terms would seem to help."""
    return math.sqrt(2 * math.log(1 + tries))


class Validation:
    """Cross-validation over places. Legs along the same stretch, the same way, are one place."""

    def __init__(self, legs: Sequence[Example], each: Each, progress: Callable[[float], None]) -> None:
        self.legs, self._each, self._progress, self._trials = legs, each, progress, 0
        marks = np.array([points_at(leg.demonstration.points, np.array([0.2, 0.8])) for leg in legs])
        reach = np.array([length(leg.demonstration.points) for leg in legs]) / 6
        alike = np.linalg.norm(marks[:, None] - marks, axis=-1).max(axis=-1) < reach[:, None]
        self._place = np.unique(alike.argmax(axis=1), return_inverse=True)[1]
        self.places = int(self._place.max()) + 1
        self._wobble = np.full(len(legs), WOBBLE)
        self._fold = np.random.default_rng(0).permutation(self.places)[self._place] % FOLDS

    def start(self, model: Model) -> Trial:
        """The trial of a model as it is.

        On sensed layers, errors are ignored on the legs that it follows, for as long as they stay followed.
        The noise in hundreds of such legs would otherwise outvote the few that hold a lesson.
        """
        if not model.recipe.is_bare_map:
            self._wobble[self.of(model).errors < MEAN_TOLERANCE] = MEAN_TOLERANCE
        return self.of(model)

    @cached_property
    def pass_an_obstacle(self) -> list[bool]:
        """For each leg, whether equal costs would pass some obstacle on its other side."""
        return [any(each.encloses_obstacle for each in Attempt.untrained(leg).detours) for leg in self.legs]

    def beyond_wobble(self, trial: Trial) -> FloatArray:
        return np.maximum(trial.errors - self._wobble - WOBBLE / 2, 0)

    def of(self, model: Model) -> Trial:
        return self._judged(lambda _: model, [model] * FOLDS)

    def tried(self, fit: Fit, start: Trial, rough: Fit | None = None) -> Trial:
        """`fit` on top of `start`. The folds may use a quicker, `rough` one."""
        rests = [
            [leg for leg, at in zip(self.legs, self._fold) if at != fold] or self.legs
            for fold in range(FOLDS)
        ]
        models = self._each(lambda fold: (rough or fit)(*fold), list(zip(start.models, rests)))
        return self._judged(lambda legs: fit(start.fit(legs), legs), models)

    def best(self, start: Trial, trials: Sequence[Trial], needed: float) -> Trial:
        """The trial with the least error if it beats `start` by `needed` standard errors, or else `start`.

        It must also help in about twice `needed` places. A negative `needed` allows it to seem worse.
        """
        gains = [
            np.bincount(self._place, np.log(start.errors / trial.errors)) / np.bincount(self._place)
            for trial in trials
        ]
        gain, trial = max(zip(gains, trials), key=lambda pair: pair[0].mean())
        standard_error = gain.std() / math.sqrt(max(self.places - 1, 1))
        is_widespread = np.count_nonzero(gain > HELPED) > 2 * needed - 1
        return trial if is_widespread and gain.mean() >= needed * standard_error else start

    def explains(self, trial: Trial, start: Trial) -> bool:
        """Whether a trial removes nearly all of the error, which is evidence even from one place."""
        return bool(self.beyond_wobble(trial).sum() < (1 - EXPLAINED) * self.beyond_wobble(start).sum())

    def _judged(self, fit: Callable[[Sequence[Example]], Model], models: Sequence[Model]) -> Trial:
        def errors_of(fold: int) -> list[float]:
            legs = [leg for leg, at in zip(self.legs, self._fold) if at == fold]
            return [
                leg.error(leg.plan(cost, drift).points) for leg, cost, drift in with_costs(models[fold], legs)
            ]

        self._trials += 1
        self._progress(self._trials / (self._trials + 4))
        errors = np.empty(len(self.legs))
        errors[np.argsort(self._fold, kind="stable")] = np.concatenate(self._each(errors_of, range(FOLDS)))
        return Trial(fit, models, np.maximum(errors, self._wobble))
