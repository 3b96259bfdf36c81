"""The default method: try one ingredient after another, and keep what helps on routes not trained on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import FloatArray
from ..costs.model import Model
from .example import Example
from .ingredients import INGREDIENTS, Ingredient
from .mmp.learch import finished
from .pricing import with_costs
from .problem import Each, in_parallel
from .screening import without_strays

if TYPE_CHECKING:
    from .priors.priors import Priors

FOLDS = 4
MAX_VALIDATION = 160  # routes that take part in validation; all train the final model
WORTHWHILE = 0.01  # an ingredient must take at least this share off the error


@dataclass(frozen=True, eq=False)
class Trial:
    """A model for each fold, and the error of each route under the model that did not train on it."""

    models: Sequence[Model]
    errors: FloatArray


class Validation:
    """Cross-validation. With too few examples to spare any, its one fold is judged on what it trains on."""

    def __init__(self, examples: Sequence[Example], each: Each) -> None:
        self._each = each
        self.holds_out = len(examples) >= 3
        order = np.random.default_rng(0).permutation(len(examples))[:MAX_VALIDATION]
        parts = np.array_split(order, min(FOLDS, len(order)) if self.holds_out else 1)
        rests = [np.setdiff1d(order, part) for part in parts] if self.holds_out else parts
        self._held_out = [[examples[index] for index in np.sort(part)] for part in parts]
        self._training = [[examples[index] for index in rest] for rest in rests]

    def of(self, model: Model) -> Trial:
        return self._judged([model] * len(self._held_out))

    def variants(self, ingredient: Ingredient, start: Trial, priors: Priors | None) -> list[Trial]:
        folds = list(zip(start.models, self._training))
        fitted = self._each(lambda fold: ingredient.fit(fold[0], fold[1], priors), folds)
        return [self._judged(models) for models in zip(*fitted)]

    def _judged(self, models: Sequence[Model]) -> Trial:
        errors = self._each(lambda fold: _errors(*fold), list(zip(models, self._held_out)))
        return Trial(models, np.concatenate(errors))


def fit(
    model: Model,
    examples: Sequence[Example],
    *,
    priors: Priors | None = None,
    progress: Callable[[float], None] | None = None,
) -> Model:
    for number, (_, improved) in enumerate(stages(model, examples, priors), start=1):
        model = improved
        if progress:
            progress(number / len(INGREDIENTS))
    return finished(model, examples, priors)


def stages(
    given: Model, examples: Sequence[Example], priors: Priors | None = None
) -> Iterator[tuple[str, Model]]:
    """Each ingredient's name, and the model once it has been tried: the same object if it was not kept."""
    with in_parallel() as each:
        examples = without_strays(given, examples)
        validation = Validation(examples, each)
        model = given
        best = first = validation.of(given)
        for name, ingredient in INGREDIENTS.items():
            if ingredient.suits(given, validation.holds_out):
                trials = validation.variants(ingredient, first if ingredient.afresh else best, priors)
                merits = [_merit(best.errors, trial.errors, ingredient.evidence(given)) for trial in trials]
                if merits[choice := int(np.argmax(merits))] > 0:
                    best = trials[choice]
                    model = ingredient.fit(given if ingredient.afresh else model, examples, priors)[choice]
            yield name, model


def _errors(model: Model, examples: Sequence[Example]) -> list[float]:
    return [
        example.error(example.plan(cost, drift).points)
        for example, cost, drift in with_costs(model, examples)
    ]


def _merit(before: FloatArray, after: FloatArray, evidence: float) -> float:
    """The mean gain in metres, less `evidence` standard errors of it and what is not worth having."""
    gains = before - after
    doubt = gains.std() / np.sqrt(len(gains) - 1) if len(gains) > 2 else 0.0
    return float(gains.mean() - evidence * doubt - WORTHWHILE * before.mean())
