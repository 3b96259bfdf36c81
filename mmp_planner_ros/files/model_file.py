"""The model file: versioned JSON that holds all a robot needs."""

from __future__ import annotations

import json
import math
import zlib
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..costs.factor import Factor
from ..costs.location import Location
from ..costs.model import Model
from ..costs.scaling import Scaling
from ..costs.speed import Speed
from ..costs.taught import Taught
from ..errors import MmpError
from ..features.inflation import Inflation
from ..features.spec import FeatureSpec
from ..grids.json_fields import as_lists, indices, numbers
from ..limits import MAX_MODEL_BYTES, require_within
from .atomic import write_atomically
from .model_format_1 import upgraded
from .reading import reading

FORMAT, VERSION = "mmp_planner_ros/model", 2


def save_model(model: Model, path: str | Path) -> None:
    write_atomically(Path(path), model_to_json(model))


def load_model(path: str | Path) -> Model:
    with reading(path, MAX_MODEL_BYTES) as file:
        return model_from_json(file.read_bytes())


def is_model(path: str | Path) -> bool:
    """Whether a file begins as a model does, be it damaged or of a later release."""
    with suppress(MmpError), reading(path, math.inf) as file, file.open("rb") as content:
        return f'"{FORMAT}"'.encode() in content.read(100)
    return False


def model_to_json(model: Model) -> str:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "method": model.method,
        "steps": model.steps,
        "recipe": asdict(model.recipe),
        "bias": model.bias,
        "weights": dict(zip(model.recipe.names, model.weights.tolist())),
        "scaling": asdict(model.scaling),
        "factor": model.factor and model.factor.to_json(),
        "locations": [location.to_json() for location in model.locations],
        "speed": model.speed and model.speed.to_json(),
        "taught": model.taught.chunks,
    }
    lines = [
        f'"{key}": {json.dumps(value, default=as_lists, allow_nan=False)}' for key, value in document.items()
    ]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def model_from_json(text: str | bytes) -> Model:
    require_within("bytes in the model", len(text), MAX_MODEL_BYTES)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise MmpError(f"not a model: it is not valid JSON ({error})") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise MmpError(f'not a model: its "format" is not "{FORMAT}"')
    if document.get("version") not in (1, VERSION):
        raise MmpError(
            f"the model has format version {document.get('version')!r}, "
            f"and this release reads up to {VERSION}"
        )
    try:
        return _model(upgraded(document) if document["version"] == 1 else document)
    except KeyError as error:
        raise MmpError(f"the model is damaged: it lacks {error}") from error
    except (TypeError, ValueError, AttributeError, OverflowError, zlib.error) as error:
        raise MmpError(f"the model is damaged: {error}") from error


def _model(document: dict[str, Any]) -> Model:
    spec = _spec(document["recipe"])
    size, scaling = len(spec.names), document["scaling"]
    return Model(
        spec,
        Scaling(
            int(indices(scaling, "count", 2**53)),
            numbers(scaling, "mean", size),
            numbers(scaling, "covariance", size, size, largest=1e37),
            numbers(scaling, "low", size),
            numbers(scaling, "high", size),
        ),
        np.array([numbers(document["weights"], name) for name in spec.names], dtype=float),
        float(numbers(document, "bias")),
        None if document["factor"] is None else Factor.from_json(document["factor"], size),
        str(document["method"]),
        int(indices(document, "steps", 2**53)),
        Taught(tuple(map(str, document["taught"]))),
        tuple(map(Location.from_json, document["locations"])),
        Speed.from_json(document["speed"]) if document.get("speed") else None,
    )


def _spec(entry: dict[str, Any]) -> FeatureSpec:
    layers = tuple(map(str, entry["layers"]))
    classes = {name: tuple(map(int, labels)) for name, labels in entry["classes"].items()}
    if not classes.keys() <= set(layers):
        raise ValueError("it has classes of a layer that it does not list")
    return FeatureSpec(layers, classes, Inflation.from_json(entry["inflation"]))
