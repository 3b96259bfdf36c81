"""The `mmp` command. Each sub-command is a module with a `run`, imported only once it is chosen."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module

from ..errors import MmpError
from . import console
from .arguments import parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. The status is 0 for success, 1 for failure and 2 for a mistake in the arguments."""
    console.tolerate_any_text()
    arguments = parser().parse_args(argv)
    _join_geotiffs(arguments)
    piped = str(getattr(arguments, "output", "")) == "/dev/stdout"  # then the summary must not mix with it
    try:
        with console.attached(), redirect_stdout(sys.stderr if piped else sys.stdout):
            import_module(f"{__name__}.{arguments.command}").run(arguments)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        console.note("mmp: interrupted")
        return 130
    except Exception as error:
        if arguments.verbose and not isinstance(error, MmpError):
            raise
        console.note(f"mmp: {_cause(error)}")
        return 1
    return 0


def _join_geotiffs(arguments: Namespace) -> None:
    """An orthophoto and its elevation model, given as two sources, are one scene."""
    sources = getattr(arguments, "sources", [])
    are_tiffs = all(source.suffix.lower() in (".tif", ".tiff") for source in sources)
    if len(sources) == 2 and are_tiffs and not arguments.map:
        arguments.map = sources.pop()


def _cause(error: Exception) -> str:
    if isinstance(error, MmpError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory; use a smaller or a coarser grid"
    return f"internal error, which --verbose traces: {type(error).__name__}: {error}"
