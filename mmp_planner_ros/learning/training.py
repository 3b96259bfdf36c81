"""From demonstrations to a model, by any of the methods."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..demonstrations.demonstration import Demonstration, Verdict
from ..errors import MmpError
from ..features.inflation import Inflation
from ..features.recipe import Features, Recipe
from .example import Example, prepare
from .model import Model
from .online import step

if TYPE_CHECKING:
    from .priors import Priors

# Each method but `online` is a function of (model, examples). They are imported on use: some load slowly.
_FITS = {
    "batch": ("batch", "fit"),
    "qp": ("qp", "fit"),
    "apprenticeship": ("apprenticeship", "fit"),
    "projection": ("apprenticeship", "fit_projection"),
    "learch": ("learch", "fit"),
}
METHODS = ("online", *_FITS)
DEFAULT_METHOD = "online"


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
    """Learn what ground costs. With no `method`, the most accurate is used; `options` are the method's own."""
    method = method or DEFAULT_METHOD
    if method not in METHODS:
        raise MmpError(f'there is no method "{method}". Choose from: {", ".join(METHODS)}')
    model = Model.untrained(Recipe(inflation=inflation or Inflation()))
    if priors is not None and priors.start is not None:
        model = priors.start
    verdicts = _Verdicts(on_verdict)
    if method == "online":
        for demonstration in demonstrations:
            outcome = step(model, demonstration, priors)
            verdicts.add(outcome.verdict)
            model = outcome.model
        verdicts.require_some_used()
        return model
    model, examples = gather(model, list(demonstrations), verdicts.add, priors)
    verdicts.require_some_used()
    if priors is not None:
        model, examples = priors.seed(model), [priors.mark(example) for example in examples]
    module, function = _FITS[method]
    fit = getattr(import_module(f"{__package__}.{module}"), function)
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
    cells_needed: Counter[int] = Counter()
    for demonstration in demonstrations:
        rows, cols = demonstration.cropped().grid.geometry.shape
        cells_needed[id(demonstration.grid)] += rows * cols
    shared: dict[int, Features] = {}
    examples, routes = [], []
    for demonstration in demonstrations:
        grid, (rows, cols) = demonstration.grid, demonstration.grid.geometry.shape
        try:
            if id(grid) not in shared and cells_needed[id(grid)] >= rows * cols:
                shared[id(grid)] = recipe.apply(grid)
            example = prepare(recipe, demonstration, shared.get(id(grid)))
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
