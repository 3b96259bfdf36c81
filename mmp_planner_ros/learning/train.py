"""From demonstrations to a model, by any of the methods."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration, Verdict
from ..errors import MmpError
from ..features.inflation import Inflation
from ..features.spec import FeatureSpec
from . import default
from .example import Example
from .location.memory import trimmed
from .location.sites import Sites
from .online import step
from .speed import learn_speed
from .training_set import TrainingSet

if TYPE_CHECKING:
    from .priors.priors import Priors

# The papers' batch methods, each a function of (model, examples). They are imported on use: some load slowly.
_FITS = {
    "batch": ("mmp.batch", "fit"),
    "qp": ("mmp.qp", "fit"),
    "apprenticeship": ("apprenticeship", "fit"),
    "projection": ("apprenticeship", "fit_projection"),
    "learch": ("mmp.learch", "fit"),
}
DEFAULT_METHOD = "auto"
METHODS = ("online", *_FITS, DEFAULT_METHOD)


def train(
    demonstrations: Iterable[Demonstration],
    method: str | None = None,
    *,
    priors: Priors | None = None,
    inflation: Inflation | None = None,
    on_verdict: Callable[[Verdict], None] | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Model:
    """Learn what terrain costs. The default `method` is the most accurate; `options` are the method's own."""
    method = method or DEFAULT_METHOD
    if method not in METHODS:
        raise MmpError(f'there is no method "{method}". Choose from: {", ".join(METHODS)}')
    fit = _batch_method(method)
    _require_known(options, list(inspect.signature(fit).parameters)[2:] if fit else (), method)
    model = (priors and priors.start) or Model.untrained(FeatureSpec(inflation=inflation or Inflation()))
    rejections: Counter[str] = Counter()

    def tell(verdict: Verdict) -> None:
        if verdict.outcome == "rejected":
            rejections[verdict.reason] += 1
        if on_verdict:
            on_verdict(verdict)

    if method == "online":
        learned = _train_online(model, demonstrations, priors, tell)
        _require_some(learned.steps - model.steps, rejections)
        return learned
    trips = TrainingSet(model, given := list(demonstrations), tell, priors)
    _require_some(len(trips), rejections)
    model = trips.model if priors is None else priors.seed(trips.model)
    if fit:
        fitted = fit(model, list(trips), priors=priors, progress=progress, **options)
        sites = Sites(replace(fitted, steps=model.steps, taught=model.taught), trips, priors)
    else:
        sites = default.fit(model, trips, priors, progress or (lambda _: None))
    for verdict in sites.verdicts(is_taught=fit is None) if on_verdict else ():
        tell(verdict)
    is_timed = any(each.stamps is not None for each in given)
    return replace(trimmed(learn_speed(sites.model, trips if is_timed else ())), method=method)


def _batch_method(method: str) -> Callable[..., Model] | None:
    if method not in _FITS:
        return None
    module, function = _FITS[method]
    fit: Callable[..., Model] = getattr(import_module(f"{__package__}.{module}"), function)
    return fit


def _train_online(
    model: Model,
    demonstrations: Iterable[Demonstration],
    priors: Priors | None,
    tell: Callable[[Verdict], None],
) -> Model:
    for demonstration in demonstrations:
        outcome = step(model, demonstration, priors)
        tell(outcome.verdict)
        model = outcome.model
    return model


def gather(
    model: Model,
    demonstrations: list[Demonstration],
    on_verdict: Callable[[Verdict], None] = lambda _: None,
    priors: Priors | None = None,
) -> tuple[Model, list[Example]]:
    """The usable examples all at once, and `model` with its features and scaling made to suit them."""
    examples = list(trips := TrainingSet(model, demonstrations, on_verdict, priors))
    for example in examples:
        on_verdict(example.verdict)
    return trips.model, examples


def _require_known(options: Iterable[str], known: Collection[str], method: str) -> None:
    if unknown := sorted(set(options) - set(known)):
        takes = ", ".join(name for name in known if name not in ("priors", "progress")) or "none"
        raise MmpError(f'method {method} has no option "{unknown[0]}". It takes: {takes}')


def _require_some(usable: int, rejections: Counter[str]) -> None:
    if not usable and not rejections:
        raise MmpError("there is no demonstration to learn from")
    if not usable:
        reason, count = rejections.most_common(1)[0]
        raise MmpError(f"no demonstration is usable; for {count} of {rejections.total()}: {reason}")
