"""`mmp inspect`: what a source, a model or another file holds, and what stands in the way of training."""

from __future__ import annotations

import json
import math
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..bags.names import is_bag, needing_rosbags
from ..bags.topics import BagOptions
from ..costs.model import Model
from ..demonstrations.demonstration import Verdict
from ..demonstrations.polyline import length
from ..files.geotiff import geotiffs, is_placed
from ..files.images import IMAGE_SUFFIXES
from ..files.model_file import load_model
from ..files.reading import reading
from ..files.scene import Scene, aerial_of, load_parts
from ..grids.geometry import extent_text
from ..learning.train import gather
from ..store.reader import is_store
from ..words import counted, table
from . import console, inspect_parts, inspect_store, sources
from .inspect_parts import Findings, describe_layers

_FEATURES_SHOWN = 12


def run(arguments: Namespace) -> None:
    sources.require_present([arguments.source])
    facts, lines = _describer(arguments.source)(arguments)
    console.say(*(json.dumps(facts, indent=2).splitlines() if arguments.json else lines))


def _describer(source: Path) -> Callable[[Namespace], Findings]:
    suffix = source.suffix.lower()
    if is_store(source):
        return inspect_store.store
    if is_bag(source):
        return _bag
    if suffix in (".yaml", ".yml") or (geotiffs(source) and is_placed(geotiffs(source)[0])):
        return _scene
    if suffix in IMAGE_SUFFIXES:
        return inspect_parts.image
    if suffix == ".npz":
        return inspect_parts.layers
    with reading(source, math.inf) as file, file.open("rb") as content:
        is_json = suffix == ".json" or content.read(100).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    return _model if is_json else inspect_parts.routes


def _bag(arguments: Namespace) -> Findings:
    with needing_rosbags():
        from ..bags.report import inspect_bag

    options = BagOptions.from_arguments(arguments)
    progress = console.progress(f"reading {arguments.source}")
    report = inspect_bag(
        arguments.source, paths=arguments.paths, map=arguments.map, options=options, progress=progress
    )
    return report.to_dict(), str(report).splitlines()


def _scene(arguments: Namespace) -> Findings:
    aerial = aerial_of(arguments.source, arguments.map)
    scene, *rest = (
        part.without(arguments.ignore_layer)
        for part in load_parts(arguments.source, arguments.paths, arguments.map)
    )
    geometry = scene.grid.geometry
    verdicts: list[Verdict] = []
    model, examples = gather(
        Model.untrained(),
        [each for part in (scene, *rest) for each in part.demonstrations()],
        verdicts.append,
    )
    layers, layer_lines = describe_layers(scene.grid)
    facts: dict[str, Any] = {
        "kind": "scene",
        "width": geometry.shape[1],
        "height": geometry.shape[0],
        "resolution": geometry.resolution,
        "origin": list(geometry.origin),
        "layers": layers,
        "features": list(model.recipe.names),
        "demonstrations": len(examples),
        "metres": sum(length(example.route) for example in examples) * geometry.resolution,
        "verdicts": [verdict.to_dict() for verdict in verdicts],
        "problems": list(_problems(scene, model, usable=bool(examples))),
    }
    size = f"{facts['width']} × {facts['height']} cells of {geometry.resolution:g} m"
    lines = [f"{arguments.source}: a scene of {size}, over {extent_text(geometry.corners)}"]
    if aerial:
        across, along = (aerial.bounds[1] - aerial.bounds[0]).tolist()
        facts |= {"frame": aerial.frame, "size": [across, along]}
        lines += [f'  The image is {across:,.1f} × {along:,.1f} m in "{aerial.frame}", at {aerial.place}.']
        if aerial.is_large:
            lines.append("  It is large, so only that part of it was read.")
    lines += ["", "Layers", *layer_lines]
    if verdicts:
        lines += ["", f"{sources.tally(verdicts)}; {facts['metres']:,.0f} m to learn from"]
        lines += sources.reasons(verdicts, arguments.verbose)
    if facts["problems"]:
        lines += ["", "It would teach nothing, because", *(f"  {problem}" for problem in facts["problems"])]
    return facts, lines


def _problems(scene: Scene, model: Model, usable: bool) -> Iterator[str]:
    if not scene.paths:
        yield "there are no routes: name a file under `paths`, or give --paths"
    elif not scene.grid.geometry.contains(points := np.concatenate(list(scene.paths.values()))).any():
        yield f"the routes are all off the grid, over {extent_text(points)}: check their frame and units"
    elif not usable:
        yield "no route is usable"
    elif not model.scaling.varies.any():
        yield "every layer is the same everywhere around the routes"


def _model(arguments: Namespace) -> Findings:
    model = load_model(arguments.source)
    cheap, neutral, expensive = model.levels()
    effects = dict(zip(model.recipe.names, (model.weights * model.scaling.spread / neutral).tolist()))
    facts = {
        "kind": "model",
        "method": model.method,
        "steps": model.steps,
        **asdict(model.recipe),
        "costs": {"cheap": cheap, "neutral": neutral, "dear": expensive},
        "terms": [term.describe(strength) for strength, term in model.factor.terms] if model.factor else [],
        "sites": [each.name for each in model.locations if each.has_lessons],
        "bias": model.bias,
        "weights": dict(zip(model.recipe.names, model.weights.tolist())),
    }
    taught = counted(model.steps, "demonstration")
    robot = ", ".join(f"{name} {value:g}" for name, value in facts["inflation"].items() if value is not None)
    lines = [
        f"{arguments.source}: a model trained on {taught} by the method {model.method}",
        f"  It needs the layers: {', '.join(model.recipe.layers) or 'none'}",
        f"  It plans on maps with {robot}",
    ]
    if model.weights.any() or model.factor:
        lines.append(f"  Expensive terrain costs {expensive / cheap:.1f} times as much as cheap")
    if model.speed:
        lines.append(f"  It has learned speeds of up to {model.speed.top:.2f} m/s")
    strongest = sorted(filter(effects.get, effects), key=lambda name: -abs(effects[name]))
    shown, more = console.cut_short(strongest, _FEATURES_SHOWN, arguments.verbose)
    if shown:
        lines += ["", "The linear term: what one standard deviation more of a feature adds to average ground"]
        lines += table([(f"{effects[name]:+.1%}", name) for name in shown], "><") + more
    sites = [
        f'location terms for the site "{name}"' if name else "location terms for a site"
        for name in facts["sites"]
    ]
    if terms := facts["terms"] + sites:
        lines += ["", "Other terms, which `mmp eval --report` draws", *(f"  {term}" for term in terms)]
    return facts, lines
