"""`mmp extract`: the demonstrations in a source, as a table of paths."""

from __future__ import annotations

from argparse import Namespace

from ..arrays import FloatArray
from ..demonstrations.demonstration import Verdict
from ..demonstrations.polyline import length
from ..files.paths import write_paths
from ..words import counted
from . import console, sources
from .outputs import check_outputs


def run(arguments: Namespace) -> None:
    check_outputs(arguments, arguments.output)
    rejected: list[Verdict] = []
    paths: dict[str, FloatArray] = {}
    frames: set[str] = set()
    for found in sources.demonstrations([arguments.source], arguments, rejected):
        paths[f"{found.name} ({len(paths)})" if found.name in paths else found.name] = found.points
        frames.add(found.grid.frame)
    write_paths(arguments.output, paths, min(frames, default="map"))
    if rejected:
        console.say(
            f"left out {counted(len(rejected), 'piece')}:",
            *sources.reasons(rejected, arguments.verbose),
        )
    console.say(
        f"wrote {arguments.output}: {counted(len(paths), 'demonstration')}, "
        f"{sum(map(length, paths.values())):,.1f} m, in the frame {', '.join(sorted(frames))}"
    )
