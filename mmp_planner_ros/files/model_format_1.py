"""A model document of format 1, rewritten as one of format 2 that gives the same costs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import Any

from ..costs.taught import Taught
from ..grids.json_fields import numbers


def upgraded(document: dict[str, Any]) -> dict[str, Any]:
    factor, size = document["factor"], len(document["weights"])
    taught = reduce(Taught.with_probes, numbers(document, "taught", -1, 8, 2, largest=1e9), Taught())
    terms = factor and [new for old in factor["terms"] for new in _terms(old, size)]
    return {
        **document,
        "factor": factor and {**factor, "terms": terms},
        "locations": [],
        "taught": taught.chunks,
    }


def _terms(old: dict[str, Any], size: int) -> Iterator[dict[str, Any]]:
    if old["kind"] == "Familiarity":
        unclipped = {"slots": [*range(size)], "low": [-1e18] * size, "high": [1e18] * size}
        forest_alone = {"weights": [0] * size, "bias": 0, "share": 1, "curve": [0.57, 3.5, 2]}
        yield {**old, "kind": "Traversability", **unclipped, **forest_alone}
    elif old["kind"] == "Places":
        for site, table in zip(old["sites"], old["tables"], strict=True):
            yield {"kind": "PlaceMemory", "strength": old["strength"], **site, "table": table}
    else:
        yield {**old, "kind": "KeepToSide" if old["kind"] == "KeepRight" else old["kind"]}
