"""What a command says while it works. Results go to stdout; progress, warnings and failure to stderr."""

from __future__ import annotations

import io
import logging
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

_ERASE_LINE = "\r\x1b[K"
_BAR_WIDTH = 24


def say(*lines: str) -> None:
    """Print results."""
    _erase_progress()
    print("\n".join(map(_printable, lines)))


def note(line: str) -> None:
    """Print exactly one line on stderr."""
    _erase_progress()
    print(_printable(" ".join(line.split())), file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def table(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Indented columns; `align` has a < or a > for each."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map("{:{}{}}".format, row, align, widths)).rstrip() for row in rows]


class Progress:
    """Call it with the share done. A terminal gets a bar, and a log a line now and then."""

    def __init__(self, label: str) -> None:
        self._label = _printable(label)
        self._interval = 0.2 if sys.stderr.isatty() else 5.0
        self._due = time.monotonic() + self._interval

    def __call__(self, share: float) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + self._interval
        share = min(max(share, 0.0), 1.0)
        if sys.stderr.isatty():
            bar = "█" * round(share * _BAR_WIDTH)
            sys.stderr.write(f"{_ERASE_LINE}{share:4.0%} {bar:·<{_BAR_WIDTH}} {self._label[:48]}")
        else:
            sys.stderr.write(f"{self._label}: {share:.0%}\n")
        sys.stderr.flush()


def tolerate_any_text() -> None:
    """A character that the terminal cannot spell is no reason to fail."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


@contextmanager
def attached() -> Iterator[None]:
    """Show the library's warnings, each once, and leave no progress bar behind."""
    handler = _Warnings(logging.WARNING)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        _erase_progress()


class _Warnings(logging.Handler):
    def __init__(self, level: int) -> None:
        super().__init__(level)
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._shown:
            self._shown.add(message)
            note(f"warning: {message}")


def _erase_progress() -> None:
    if sys.stderr.isatty():
        print(end=_ERASE_LINE, file=sys.stderr, flush=True)


def _printable(text: str) -> str:
    """Names come from users' files, and must not reach a terminal as control codes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
