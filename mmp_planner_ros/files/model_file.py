"""The model file: versioned JSON that holds all a robot needs."""

from __future__ import annotations

import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..features.inflation import Inflation
from ..features.recipe import Recipe
from ..learning.model import Model
from ..learning.scaling import Scaling
from ..learning.taught import PROBES, Taught
from ..limits import MAX_MODEL_BYTES, require_within
from .atomic import write_atomically

FORMAT, VERSION = "mmp_planner_ros/model", 1


def save_model(model: Model, path: str | PathLike[str]) -> None:
    write_atomically(Path(path), model_to_json(model))


def load_model(path: str | PathLike[str]) -> Model:
    try:
        require_within("bytes in the model", Path(path).stat().st_size, MAX_MODEL_BYTES)
        return model_from_json(Path(path).read_bytes())
    except OSError as error:
        raise MmpError(f"{path}: {error.strerror}") from error
    except MmpError as error:
        raise MmpError(f"{path}: {error}") from error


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
        "factor": None,
        "taught": model.taught.probes,
    }
    lines = [
        f'"{key}": {json.dumps(value, default=lambda a: a.tolist(), allow_nan=False)}'
        for key, value in document.items()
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
            _count(scaling, "count"),
            _numbers(scaling, "mean", size),
            _numbers(scaling, "covariance", size, size),
            _numbers(scaling, "low", size),
            _numbers(scaling, "high", size),
        ),
        np.array([_numbers(document["weights"], name) for name in recipe.names], dtype=float),
        float(_numbers(document, "bias")),
        None,
        str(document["method"]),
        _count(document, "steps"),
        Taught(_numbers(document, "taught", -1, PROBES, 2)),
    )


def _recipe(entry: dict[str, Any]) -> Recipe:
    layers = tuple(map(str, entry["layers"]))
    classes = {name: tuple(map(int, labels)) for name, labels in entry["classes"].items()}
    if not classes.keys() <= set(layers):
        raise ValueError("it has classes of a layer that it does not list")
    return Recipe(layers, classes, Inflation(**entry["inflation"]))


def _numbers(entry: dict[str, Any], key: str, *shape: int) -> FloatArray:
    """`entry[key]` as finite numbers of that shape."""
    try:
        numbers = np.array(entry[key], dtype=float).reshape(shape)
    except (TypeError, ValueError) as error:
        raise ValueError(f'"{key}" does not hold the numbers that it should') from error
    if not (np.abs(numbers) < 1e37).all():
        raise ValueError(f'"{key}" holds a number that is not finite')
    return numbers


def _count(entry: dict[str, Any], key: str) -> int:
    if not isinstance(entry[key], int) or not 0 <= entry[key] < 2**53:
        raise ValueError(f'"{key}" is not a count')
    return int(entry[key])
