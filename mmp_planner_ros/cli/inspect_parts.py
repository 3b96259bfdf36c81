"""`mmp inspect` of the files that a scene is made of: tables, images and layers."""

from __future__ import annotations

from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..demonstrations.polyline import length
from ..errors import MmpError
from ..features.measurements import why_no_measurement
from ..files.images import opened_image
from ..files.layers import read_layers
from ..files.paths import read_pairs, read_paths
from ..files.reading import Settings
from ..grids import Geometry, Grid
from ..grids.geometry import extent_text
from ..words import counted, table

Findings = tuple[dict[str, Any], list[str]]  # for programs, and for people


def routes(arguments: Namespace) -> Findings:
    source = arguments.source
    with suppress(MmpError):
        pairs = read_pairs(source, None)
        summary = f"{source}: a table of {counted(len(pairs), 'pair')} of a start and a goal"
        return {"kind": "pairs", "pairs": len(pairs)}, [summary, "  Give it to `mmp plan` with --pairs."]
    try:
        paths = read_paths(source, None)
    except MmpError as error:
        if source.suffix.lower() in (".csv", ".tsv", ".gpx"):
            raise
        raise MmpError(f"{error}. It is not a bag, a scene, a model or an image either") from error
    metres = sum(map(length, paths.values()))
    points = np.concatenate(list(paths.values()))
    return {"kind": "paths", "paths": len(paths), "metres": metres}, [
        f"{source}: a table of {counted(len(paths), 'route')}, {metres:,.1f} m over {extent_text(points)}",
        "  Give it with --paths, beside a map, a GeoTIFF, a scene or a bag.",
    ]


def image(arguments: Namespace) -> Findings:
    source = arguments.source
    with opened_image(source) as opened:
        kind = "PGM" if (opened.format, opened.mode) == ("PPM", "L") else opened.format
        facts = {"kind": "image", "format": kind, "width": opened.width, "height": opened.height}
    advice = _give_its_owner(source) or "A map names it under `image`, and a scene under `overhead`."
    return facts, [f"{source}: a {kind} image of {facts['width']} × {facts['height']} pixels", f"  {advice}"]


def layers(arguments: Namespace) -> Findings:
    arrays = read_layers(source := arguments.source)
    rows, cols = next(iter(arrays.values())).shape
    described, lines = describe_layers(Grid(Geometry((rows, cols), 1.0), arrays))
    advice = _give_its_owner(source) or "A scene names it under `layers`."
    facts = {"kind": "layers", "width": cols, "height": rows, "layers": described}
    return facts, [f"{source}: layers of {cols} × {rows} cells", *lines, f"  {advice}"]


def describe_layers(grid: Grid) -> Findings:
    facts, rows = {}, []
    for name, layer in grid.layers.items():
        nan_share = np.count_nonzero(np.isnan(layer)) / layer.size
        left_out = why_no_measurement(name, grid)
        extremes = [float(np.nanmin(layer)), float(np.nanmax(layer))] if nan_share < 1 else None
        facts[name] = {"range": extremes, "nan_share": nan_share, "left_out": left_out}
        span = "{:g} to {:g}".format(*extremes) if extremes else ""
        rows.append((name, span, f"{nan_share:.0%} NaN", f"left out, as {left_out}" if left_out else ""))
    return facts, table(rows, "<>><")


def _give_its_owner(part: Path) -> str | None:
    """Advice to use the map or the scene beside `part` that names it, if there is one."""
    for owner in sorted(part.parent.glob("*.y*ml")):
        with suppress(MmpError):
            settings = Settings(owner)
            if any(
                settings.file(key).samefile(part)
                for key in ("image", "overhead", "layers")
                if key in settings
            ):
                return f"It has no scale or origin of its own: give {owner}, which names it."
    return None
