"""What a command says while it works. Results go to stdout; progress, warnings and failure to stderr."""

from __future__ import annotations

import io
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from ..words import printable

TERMINAL_PERIOD, LOG_PERIOD = 0.4, 5.0  # seconds between showings of progress
_BAR = "{percentage:3.0f}%|{bar:20}| {elapsed}, {desc}"
_NO_BAR = "{elapsed}, {desc}"

T = TypeVar("T")

_speaking = threading.Lock()
_stage: tuple[str, float | None] = ("working", None)
_bar: Any = None  # tqdm's, while one is shown


def say(*lines: str) -> None:
    """Print results."""
    with _speaking:
        _erase_progress()
        print("\n".join(map(printable, lines)), flush=True)


def note(line: str) -> None:
    """Print exactly one line on stderr."""
    with _speaking:
        _erase_progress()
        print(printable(" ".join(line.split())), file=sys.stderr)


def doing(label: str, share: float | None = None) -> None:
    """Name the work under way and, if it is known, the share done."""
    global _stage
    _stage = label, share


def progress(label: str) -> Callable[[float], None]:
    return lambda share: doing(label, share)


def tolerate_any_text() -> None:
    """A character that the terminal cannot spell is no reason to fail."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


@contextmanager
def attached() -> Iterator[None]:
    """Show the library's warnings, and progress. That has its own thread, since a solver reports none."""
    doing("working")
    handler, done = _Warnings(logging.WARNING), threading.Event()
    show = _show_bar if sys.stderr.isatty() else _log_progress
    ticker = threading.Thread(target=show, args=(done,), daemon=True)
    logging.root.addHandler(handler)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
        logging.root.removeHandler(handler)


class _Warnings(logging.Handler):
    """Prints each only once, though several sources may share the file that it is about."""

    def __init__(self, level: int) -> None:
        super().__init__(level)
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._shown:
            self._shown.add(message)
            note(f"warning: {message}")


def _show_bar(done: threading.Event) -> None:
    global _bar
    if done.wait(TERMINAL_PERIOD):
        return
    from tqdm import tqdm  # quick work shows nothing, and need not wait for this

    with _speaking:
        _bar = tqdm(total=1, leave=False, dynamic_ncols=True, bar_format=_NO_BAR)
    while not done.is_set():
        label, share = _stage
        with _speaking:
            _bar.n, _bar.bar_format = (0, _NO_BAR) if share is None else (min(share, 1), _BAR)
            _bar.set_description_str(printable(label))
        done.wait(TERMINAL_PERIOD)
    _bar.close()
    _bar = None


def _log_progress(done: threading.Event) -> None:
    """A log file gets a line now and then, where a bar would fill it with carriage returns."""
    began = time.monotonic()
    while not done.wait(LOG_PERIOD):
        label, share = _stage
        note(f"{time.monotonic() - began:.0f} s, {label}" + ("" if share is None else f": {share:.0%}"))


def _erase_progress() -> None:
    if _bar is not None:
        _bar.clear()


def cut_short(items: Sequence[T], most: int, verbose: bool) -> tuple[Sequence[T], list[str]]:
    """The items to show, and a line that says so if there are more."""
    if verbose or len(items) <= most:
        return items, []
    return items[:most], [f"  --verbose lists all {len(items):,}"]
