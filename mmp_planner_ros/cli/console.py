"""What a command says while it works. Results go to stdout; progress, warnings and failure to stderr."""

from __future__ import annotations

import io
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

TERMINAL_PERIOD, LOG_PERIOD = 0.4, 5.0  # seconds between showings of progress
_ERASE_LINE = "\r\x1b[K"
_BAR_WIDTH = 20

_speaking = threading.Lock()
_stage: tuple[str, float | None] = ("working", None)


def say(*lines: str) -> None:
    """Print results."""
    with _speaking:
        _erase_progress()
        print("\n".join(map(_printable, lines)), flush=True)


def note(line: str) -> None:
    """Print exactly one line on stderr."""
    with _speaking:
        _erase_progress()
        print(_printable(" ".join(line.split())), file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def table(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Indented columns; `align` has a < or a > for each."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map("{:{}{}}".format, row, align, widths)).rstrip() for row in rows]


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
    ticker = threading.Thread(target=_show_progress, args=(done,), daemon=True)
    logging.root.addHandler(handler)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
        logging.root.removeHandler(handler)
        _erase_progress()


class _Warnings(logging.Handler):
    """Prints each only once, though several sources may share the file that it is about."""

    def __init__(self, level: int) -> None:
        super().__init__(level)
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._shown:
            self._shown.add(message)
            note(f"warning: {message}")


def _show_progress(done: threading.Event) -> None:
    """A terminal gets a bar, a log a line now and then, and quick work nothing."""
    began, terminal = time.monotonic(), sys.stderr.isatty()
    while not done.wait(TERMINAL_PERIOD if terminal else LOG_PERIOD):
        label, share = _stage
        text = f"{time.monotonic() - began:.0f} s, {_printable(label)}"
        if terminal:
            bar = "" if share is None else f"{'█' * round(share * _BAR_WIDTH):·<{_BAR_WIDTH}} {share:4.0%}  "
            line = _ERASE_LINE + (bar + text)[:79]  # a line that wraps cannot be erased
        else:
            line = text + ("\n" if share is None else f": {share:.0%}\n")
        with _speaking:
            print(end=line, file=sys.stderr, flush=True)


def _erase_progress() -> None:
    if sys.stderr.isatty():
        print(end=_ERASE_LINE, file=sys.stderr, flush=True)


def _printable(text: str) -> str:
    """Names come from users' files, and must not reach a terminal as control codes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
