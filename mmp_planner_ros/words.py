"""Small parts of messages and reports."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Such as "1 trip" or "1,200 trips"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def printable(text: str) -> str:
    """Names come from users' files, and must not reach a terminal as control codes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def table(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Indented columns; `align` has a < or a > for each."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map("{:{}{}}".format, row, align, widths)).rstrip() for row in rows]
