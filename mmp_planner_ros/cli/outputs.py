"""Checks on a command's outputs, made before its work begins."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import MmpError
from ..files.atomic import require_writable
from ..files.scene import scene_files
from ..files.sources import is_bag


def check_outputs(arguments: Namespace, *outputs: Path) -> None:
    """Refuse an output that cannot be written, or that would replace a recording or one of the inputs."""
    for output in outputs:
        require_writable(output)
        if not output.is_file():
            continue
        if is_bag(output):
            raise MmpError(f"{output} is part of a bag, and is never overwritten; choose another name")
        if any(file.exists() and output.samefile(file) for file in _inputs(arguments)):
            raise MmpError(f"{output} is one of this command's inputs; choose another name for the output")


def _inputs(arguments: Namespace) -> Iterator[Path]:
    """Every file that the arguments name, and those that these name in turn."""
    for name, value in vars(arguments).items():
        for file in value if isinstance(value, list) else [value]:
            if not isinstance(file, Path) or name in ("output", "report"):
                continue
            yield file
            if name in ("source", "sources", "scene", "map") and not is_bag(file):
                with suppress(MmpError):  # reading it will report the fault
                    yield from scene_files(file)
