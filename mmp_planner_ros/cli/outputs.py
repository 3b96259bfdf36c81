"""Checks on a command's outputs, made before its work begins."""

from __future__ import annotations

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from ..bags.names import is_bag
from ..errors import MmpError
from ..files.atomic import require_writable
from ..files.geotiff import SUFFIXES, geotiffs
from ..files.reading import Settings

# The settings of scenes, maps and priors that name another file.
_NAMING = ("overhead", "map", "layers", "elevation", "paths", "image", "start", "scene")
_NAMING_NOTHING = (".json", ".csv", ".gpx", *SUFFIXES)  # and slow to parse as YAML


def check_outputs(arguments: Namespace, *outputs: Path) -> None:
    """Refuse an output that cannot be written, or that would replace a recording or one of the inputs."""
    for output in outputs:
        require_writable(output)
        if not output.is_file():
            continue
        if is_bag(output):
            raise MmpError(f"{output} is part of a bag, and is never overwritten; choose another name")
        if any(map(output.samefile, _inputs(arguments))):
            raise MmpError(f"{output} is one of this command's inputs; choose another name for the output")


def _inputs(arguments: Namespace) -> set[Path]:
    """Every file that the arguments name, and those that these name in turn."""
    values = [value for name, value in vars(arguments).items() if name not in ("output", "report")]
    waiting = [value for value in values + getattr(arguments, "sources", []) if isinstance(value, Path)]
    found: set[Path] = set()
    while waiting:
        file = waiting.pop()
        with suppress(MmpError, OSError):  # reading it will report the fault
            waiting += geotiffs(file) if file.is_dir() else []
            if file.is_file() and file.resolve() not in found:
                found.add(file.resolve())
                if file.suffix.lower() not in _NAMING_NOTHING:
                    settings = Settings(file)
                    waiting += [file.parent / settings.text(key) for key in _NAMING if key in settings]
    return found
