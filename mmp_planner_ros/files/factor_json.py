"""The part of a model file that holds the nonlinear factor. A feature is its position among the weights."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from ..costs.factor import Factor, Term
from ..costs.json_fields import indices, number, numbers
from ..costs.terms.direction import KeepRight, Uphill
from ..costs.terms.forest import MAX_DEPTH, Forest
from ..grids import Geometry, Pose
from ..learning.familiarity import Familiarity
from ..learning.places import Places, Site


def factor_to_json(factor: Factor) -> dict[str, Any]:
    terms = [
        {"kind": type(term).__name__, "strength": strength, **asdict(term)}  # type: ignore[call-overload]
        for strength, term in factor.terms
    ]
    return {"levels": factor.levels, "terms": terms}


def factor_from_json(entry: Any, size: int) -> Factor:
    """`size` is the model's number of features."""
    terms = []
    for term in entry["terms"]:
        if term["kind"] not in _READERS:
            raise ValueError(f"a term's kind is none of {', '.join(_READERS)}")
        terms.append((number(term, "strength", -100, 100), _READERS[term["kind"]](term, size)))
    levels = numbers(entry, "levels", 3)
    if not ((levels > 1e-9) & (levels < 1e9)).all():
        raise ValueError('"levels" must be positive ratios')
    return Factor(tuple(terms), levels)


def _forest(entry: Any, size: int) -> Forest:
    features = indices(entry, "features", size, len(entry["features"]), -1)
    trees, depth = features.shape
    if not 1 <= depth <= MAX_DEPTH:
        raise ValueError(f"a tree must have from 1 to {MAX_DEPTH} levels")
    thresholds = numbers(entry, "thresholds", trees, depth, dtype=np.float32)
    return Forest(features, thresholds, numbers(entry, "leaves", trees, 2**depth, dtype=np.float32))


def _mix(entry: Any, size: int) -> tuple[np.ndarray, np.ndarray]:
    features = indices(entry, "features", size, -1)
    return features, numbers(entry, "weights", len(features))


def _site(entry: Any, size: int) -> Site:
    place = entry["geometry"]
    rows, cols = indices(place, "shape", 2**31, 2)
    geometry = Geometry((rows, cols), number(place, "resolution", 0, 1e3), Pose(*numbers(place, "origin", 3)))
    return Site(geometry, *_mix(entry, size), numbers(entry, "look", rows, cols, dtype=np.float32, gaps=True))


def _places(entry: Any, size: int) -> Places:
    sites = tuple(_site(site, size) for site in entry["sites"])
    tables = tuple(
        numbers({"tables": table}, "tables", *site.geometry.shape, -1, dtype=np.float32)
        for site, table in zip(sites, entry["tables"], strict=True)
    )
    if {table.shape[-1] for table in tables} not in (set(), {1}, {2}):
        raise ValueError('"tables" must all have one channel, or all two')
    return Places(sites, tables)


_READERS: dict[str, Callable[[Any, int], Term]] = {
    "Forest": _forest,
    "Familiarity": lambda entry, size: Familiarity(_forest(entry["forest"], size)),
    "KeepRight": lambda entry, size: KeepRight(*_mix(entry, size), number(entry, "width", 0.01, 100)),
    "Uphill": lambda entry, _: Uphill(number(entry, "grade", 0.001, 100)),
    "Places": _places,
}
