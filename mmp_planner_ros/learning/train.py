"""From demonstrations to a model, by any of the methods."""

from __future__ import annotations

import inspect
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration, Verdict
from ..errors import MmpError
from ..features.features import Features
from ..features.inflation import Inflation
from ..features.spec import FeatureSpec
from ..grids import Geometry, Grid
from .example import Example, prepare
from .online import step

if TYPE_CHECKING:
    from .priors.priors import Priors

# Each method but `online` is a function of (model, examples). They are imported on use: some load slowly.
_FITS = {
    "batch": ("mmp.batch", "fit"),
    "qp": ("mmp.qp", "fit"),
    "apprenticeship": ("apprenticeship", "fit"),
    "projection": ("apprenticeship", "fit_projection"),
    "learch": ("mmp.learch", "fit"),
    "auto": ("stacking", "fit"),
}
METHODS = ("online", *_FITS)
DEFAULT_METHOD = "auto"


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
    """Learn what ground costs. The default `method` is the most accurate; `options` are the method's own."""
    method = method or DEFAULT_METHOD
    if method not in METHODS:
        raise MmpError(f'there is no method "{method}". Choose from: {", ".join(METHODS)}')
    model = Model.untrained(FeatureSpec(inflation=inflation or Inflation()))
    if priors is not None and priors.start is not None:
        model = priors.start
    verdicts = _Verdicts(on_verdict)
    if method == "online":
        _require_known(options, (), method)
        for demonstration in demonstrations:
            outcome = step(model, demonstration, priors)
            verdicts.add(outcome.verdict)
            model = outcome.model
        verdicts.require_some_used()
        return model
    module, function = _FITS[method]
    fit = getattr(import_module(f"{__package__}.{module}"), function)
    _require_known(options, list(inspect.signature(fit).parameters)[2:], method)
    with threadpool_limits(1, "blas"):  # its threads would go on spinning on the cores that the fit needs
        model, examples = gather(model, list(demonstrations), verdicts.add, priors)
    verdicts.require_some_used()
    if priors is not None:
        model, examples = priors.seed(model), [priors.mark(example) for example in examples]
    fitted: Model = fit(model, examples, priors=priors, progress=progress, **options)
    return replace(fitted, method=method, steps=model.steps, taught=model.taught)


def gather(
    model: Model,
    demonstrations: list[Demonstration],
    on_verdict: Callable[[Verdict], None] = lambda _: None,
    priors: Priors | None = None,
) -> tuple[Model, list[Example]]:
    """The usable examples, and `model` with its recipe and scaling made to suit them."""
    recipe = model.recipe
    for demonstration in demonstrations:
        recipe = recipe.grown(demonstration.cropped().grid, demonstration.points)
    recipe = recipe if priors is None else priors.widen(recipe)
    grounds = _shared_grounds(demonstrations)
    shared: dict[Grid, Features] = {}
    examples, routes = [], []
    for demonstration in demonstrations:
        grid = demonstration.grid
        try:
            if grid in grounds and grid not in shared:
                shared[grid] = recipe.apply(grounds[grid])
            features = shared.get(grid) or recipe.apply(demonstration.cropped().grid)
            example = prepare(recipe, demonstration, features)
        except MmpError as error:
            on_verdict(Verdict(demonstration.name, "rejected", str(error)))
            continue
        on_verdict(example.verdict)
        model = model.having_seen(recipe, example.features)
        examples.append(example)
        routes.append(demonstration.points)
    if examples:
        model = replace(model, steps=model.steps + len(examples), taught=model.taught.including(*routes))
    return model, examples


def _require_known(options: Iterable[str], known: Collection[str], method: str) -> None:
    if unknown := sorted(set(options) - set(known)):
        takes = ", ".join(name for name in known if name not in ("priors", "progress")) or "none"
        raise MmpError(f'method {method} has no option "{unknown[0]}". It takes: {takes}')


def _shared_grounds(demonstrations: list[Demonstration]) -> dict[Grid, Grid]:
    """For each grid whose demonstrations overlap enough to share features, the part that holds them all."""
    crops: dict[Grid, list[Geometry]] = {}
    for demonstration in demonstrations:
        crops.setdefault(demonstration.grid, []).append(demonstration.cropped().grid.geometry)
    grounds = {}
    for grid, parts in crops.items():
        ends = np.concatenate(
            [part.to_metres(np.outer([0, 1], np.subtract(part.shape, 1))) for part in parts]
        )
        ground = grid.crop(grid.geometry.window(ends))
        if math.prod(ground.geometry.shape) <= sum(math.prod(part.shape) for part in parts):
            grounds[grid] = ground
    return grounds


class _Verdicts:
    """Passes verdicts on, and keeps enough of them to say why nothing was learned."""

    def __init__(self, listener: Callable[[Verdict], None] | None) -> None:
        self._listener = listener
        self._used = False
        self._reasons: Counter[str] = Counter()

    def add(self, verdict: Verdict) -> None:
        if verdict.outcome == "rejected":
            self._reasons[verdict.reason] += 1
        else:
            self._used = True
        if self._listener:
            self._listener(verdict)

    def require_some_used(self) -> None:
        if self._used:
            return
        if not self._reasons:
            raise MmpError("there is no demonstration to learn from")
        reason, count = self._reasons.most_common(1)[0]
        raise MmpError(f"no demonstration is usable; for {count} of {self._reasons.total()}: {reason}")
