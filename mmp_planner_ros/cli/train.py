"""`mmp train`: sources in, a model file out."""

from __future__ import annotations

import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import fields, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ..demonstrations.demonstration import Demonstration, Verdict
from ..errors import MmpError
from ..features.inflation import Inflation
from ..files.model_file import save_model
from ..learning.location.sites import review
from ..learning.train import train
from ..limits import MAX_FEATURE_BYTES
from ..store.reader import Reader, is_store
from ..words import counted
from . import console, sources
from .arguments import METHOD_OPTIONS
from .outputs import check_outputs

if TYPE_CHECKING:
    from ..learning.priors.priors import Priors


def run(arguments: Namespace) -> None:
    began = time.monotonic()
    options = _method_options(arguments)
    check_outputs(arguments, arguments.output)
    priors = _priors(arguments)
    unread, verdicts, kept = list[Verdict](), list[Verdict](), list[Demonstration]()
    model = train(
        _demonstrations(arguments, unread, kept),
        arguments.method,
        priors=priors,
        inflation=_inflation(arguments),
        on_verdict=verdicts.append,
        progress=console.progress("learning"),
        **options,
    )
    save_model(model, arguments.output)
    if len(kept) == len(verdicts):  # an online verdict holds for its own step, and later steps may change it
        verdicts = review(model, kept, priors)
    verdicts += unread
    features = counted(len(model.recipe.names), "feature")
    console.say(
        sources.tally(verdicts),
        *sources.reasons(verdicts, arguments.verbose),
        *(priors.report(model) if priors else ()),
        f"wrote {arguments.output}: {model.method}, {features} from {', '.join(model.recipe.layers)}, "
        f"in {time.monotonic() - began:.1f} s",
        *_distance(verdicts),
        _followed(verdicts),
    )


def _demonstrations(
    arguments: Namespace, unread: list[Verdict], kept: list[Demonstration]
) -> Iterator[Demonstration]:
    """The online method streams them. They are also `kept` for a last look, for as long as that is cheap."""
    sizes: dict[int, int] = {}
    for demonstration in sources.demonstrations(arguments.sources, arguments, unread):
        if arguments.method == "online" and sum(sizes.values()) < MAX_FEATURE_BYTES / 8:
            sizes[id(demonstration.grid)] = demonstration.grid.nbytes
            kept.append(demonstration)
        yield demonstration
    console.doing("learning")


def _distance(verdicts: list[Verdict]) -> list[str]:
    """Few of a crowd's routes are followed, even by a model that is near them all."""
    distances = [verdict.distance for verdict in verdicts if verdict.distance is not None]
    return [f"Plans run {fmean(distances):.2f} m from the routes on average"] if distances else []


def _followed(verdicts: list[Verdict]) -> str:
    judged = [verdict.followed for verdict in verdicts if verdict.followed is not None]
    return f"The planner follows {sum(judged):,} of {counted(len(judged), 'trip')}"


def _method_options(arguments: Namespace) -> dict[str, Any]:
    given = [option for option in METHOD_OPTIONS if getattr(arguments, option.keyword) is not None]
    for option in given:
        if arguments.method not in option.methods:
            raise MmpError(f"{option.flag} needs --method {' or '.join(option.methods)}")
    return {option.keyword: getattr(arguments, option.keyword) for option in given}


def _inflation(arguments: Namespace) -> Inflation:
    """The flags, over what the first store among the sources was taught with."""
    values = {field.name: getattr(arguments, field.name) for field in fields(Inflation)}
    stores = (Reader(source) for source in arguments.sources if is_store(source))
    taught = next(filter(None, (store.model(store.newest().model) for store in stores)), None)
    given = {name: value for name, value in values.items() if value is not None}
    return replace(taught.recipe.inflation if taught else Inflation(), **given)


def _priors(arguments: Namespace) -> Priors | None:
    if arguments.priors is None:
        return None
    from ..files.priors_file import load_priors  # brings SciPy's solvers with it

    return load_priors(arguments.priors)
