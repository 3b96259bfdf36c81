"""The default method: try one ingredient after another, and keep what helps on routes not trained on."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import FloatArray
from .example import Example
from .ingredients import INGREDIENTS, Ingredient
from .learch import finished
from .model import Model
from .pricing import with_costs
from .problem import Each, in_parallel, require

if TYPE_CHECKING:
    from .priors import Priors

FOLDS = 4
MAX_VALIDATION = 160  # routes that validate; all of them train the final model
WORTHWHILE = 0.01  # an ingredient must take at least this share off the error

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fold:
    training: Sequence[Example]
    held_out: Sequence[Example]


@dataclass(frozen=True, eq=False)
class Candidate:
    """One recipe fitted to each fold, the error of each held-out route, and how to fit it to all examples."""

    models: list[Model]
    errors: FloatArray
    final: Callable[[], Model]


def fit(
    model: Model,
    examples: Sequence[Example],
    *,
    priors: Priors | None = None,
    progress: Callable[[float], None] | None = None,
    without: Collection[str] = (),
) -> Model:
    """`without` names ingredients to leave out."""
    require(set(without) <= set(INGREDIENTS), "without", without, f"among {', '.join(INGREDIENTS)}")
    folds = _folds(examples)
    with in_parallel() as each:
        untrained = best = Candidate(
            [model] * len(folds), _errors([model] * len(folds), folds, each), lambda: model
        )
        for number, (name, ingredient) in enumerate(INGREDIENTS.items()):
            if progress:
                progress(number / len(INGREDIENTS))
            if name in without or not ingredient.suits(model) or (ingredient.memorises and len(folds) == 1):
                continue
            start = untrained if ingredient.afresh else best
            tried = _candidates(ingredient, start, folds, examples, priors, each)
            merits = [_merit(best.errors, candidate.errors, ingredient.evidence) for candidate in tried]
            log.debug(
                "%s: %.3f m to %s", name, best.errors.mean(), [round(c.errors.mean(), 3) for c in tried]
            )
            if max(merits) > 0:
                best = tried[int(np.argmax(merits))]
    return finished(best.final(), examples, priors)


def _folds(examples: Sequence[Example]) -> list[Fold]:
    """With too few examples to spare any, the one fold is judged on what it trains on."""
    if len(examples) < 3:
        return [Fold(examples, examples)]
    chosen = [
        examples[index] for index in np.random.default_rng(0).permutation(len(examples))[:MAX_VALIDATION]
    ]
    parts = [chosen[number::FOLDS] for number in range(min(FOLDS, len(chosen)))]
    return [Fold([example for example in chosen if example not in part], part) for part in parts]


def _candidates(
    ingredient: Ingredient,
    start: Candidate,
    folds: list[Fold],
    examples: Sequence[Example],
    priors: Priors | None,
    each: Each,
) -> list[Candidate]:
    """`start` with each of the ingredient's variants."""
    variants = each(
        lambda pair: ingredient.fit(pair[0], pair[1].training, priors), list(zip(start.models, folds))
    )

    def candidate(number: int) -> Candidate:
        models = [fitted[number] for fitted in variants]
        return Candidate(
            models,
            _errors(models, folds, each),
            lambda: ingredient.fit(start.final(), examples, priors)[number],
        )

    return [candidate(number) for number in range(len(variants[0]))]


def _errors(models: list[Model], folds: list[Fold], each: Each) -> FloatArray:
    def errors_of(pair: tuple[Model, Fold]) -> list[float]:
        priced = with_costs(pair[0], pair[1].held_out)
        return [example.error(example.plan(cost, drift).points) for example, cost, drift in priced]

    return np.concatenate(each(errors_of, list(zip(models, folds))))


def _merit(before: FloatArray, after: FloatArray, evidence: float) -> float:
    """The mean gain in metres, less `evidence` standard errors of it and what is not worth having."""
    gains = before - after
    doubt = gains.std() / np.sqrt(len(gains) - 1) if len(gains) > 2 else 0.0
    return float(gains.mean() - evidence * doubt - WORTHWHILE * before.mean())
