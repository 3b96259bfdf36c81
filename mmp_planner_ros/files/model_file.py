"""The model file: versioned JSON that holds all a robot needs."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..costs.json_fields import as_lists, indices, numbers
from ..costs.model import Model
from ..costs.scaling import Scaling
from ..costs.taught import PROBES, Taught
from ..errors import MmpError
from ..features.inflation import Inflation
from ..features.spec import FeatureSpec
from ..limits import MAX_MODEL_BYTES, require_within
from .atomic import write_atomically
from .factor_json import factor_from_json, factor_to_json
from .reading import reading

FORMAT, VERSION = "mmp_planner_ros/model", 1


def save_model(model: Model, path: str | Path) -> None:
    write_atomically(Path(path), model_to_json(model))


def load_model(path: str | Path) -> Model:
    with reading(path, MAX_MODEL_BYTES) as file:
        return model_from_json(file.read_bytes())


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
        "factor": model.factor and factor_to_json(model.factor),
        "taught": model.taught.probes,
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
    if document.get("version") != VERSION:
        raise MmpError(
            f"the model has format version {document.get('version')!r}, and this release reads {VERSION}"
        )
    try:
        return _model(document)
    except KeyError as error:
        raise MmpError(f"the model is damaged: it lacks {error}") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise MmpError(f"the model is damaged: {error}") from error


def _model(document: dict[str, Any]) -> Model:
    recipe = _recipe(document["recipe"])
    size, scaling = len(recipe.names), document["scaling"]
    return Model(
        recipe,
        Scaling(
            int(indices(scaling, "count", 2**53)),
            numbers(scaling, "mean", size),
            numbers(scaling, "covariance", size, size, largest=1e37),
            numbers(scaling, "low", size),
            numbers(scaling, "high", size),
        ),
        np.array([numbers(document["weights"], name) for name in recipe.names], dtype=float),
        float(numbers(document, "bias")),
        None if document["factor"] is None else factor_from_json(document["factor"], size),
        str(document["method"]),
        int(indices(document, "steps", 2**53)),
        Taught(numbers(document, "taught", -1, PROBES, 2)),
    )


def _recipe(entry: dict[str, Any]) -> FeatureSpec:
    layers = tuple(map(str, entry["layers"]))
    classes = {name: tuple(map(int, labels)) for name, labels in entry["classes"].items()}
    if not classes.keys() <= set(layers):
        raise ValueError("it has classes of a layer that it does not list")
    return FeatureSpec(layers, classes, Inflation.from_json(entry["inflation"]))
