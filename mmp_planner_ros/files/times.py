"""The times in a table of routes, from which speed is learned. A table need have none."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from functools import partial

from .columns import EPOCH, Layout
from .tables import decimal, headings_of

_SECONDS = {"ms": 1e-3, "millis": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0}
_TIME = re.compile(
    r"(?:field|header|ros|gps|unix|utc|elapsed|date)*(?:t|time|(?:time)?stamp|seconds|secs?)"
    rf"(?:in)?(|utc|s|secs?|seconds|{'|'.join(_SECONDS)})"
)
_NANOSECONDS = re.compile(r".*(nanosec|nsecs?)")
_LATEST = 1e10  # seconds since 1970; a larger date is in a smaller unit


def time_reader(lines: Sequence[str], layout: Layout) -> Callable[[Sequence[str]], float]:
    """What gives a row's time in seconds, or NaN. `lines` are the first of the file."""
    header = headings_of(lines[layout.start - 1], layout.separator)
    names = [re.sub("[^a-z]", "", cell.lower()) for cell in header] if layout.start else []
    fraction = next((at for at, name in enumerate(names) if _NANOSECONDS.fullmatch(name)), None)
    for at, name in enumerate(names):
        if found := _TIME.fullmatch(name):
            unit = _SECONDS.get(found[1], 1.0)
            rest = fraction if re.search("secs?$", name) else None
            return partial(_time, at=at, unit=unit, nanoseconds_at=rest)
    if layout.id is None and min(layout.coordinates) > 0:
        is_echo = min(layout.coordinates) > 2 and layout.width > 13  # of `ros2 topic echo --csv`

        def date_in(row: Sequence[str]) -> float:
            """With no heading, only a date is surely a time."""
            seconds = _time(row, 0, 1.0, 1 if is_echo else None)
            return seconds if seconds > EPOCH else math.nan

        return date_in
    return lambda row: math.nan


def _time(row: Sequence[str], at: int, unit: float, nanoseconds_at: int | None) -> float:
    return _seconds(row, at, unit) + (0 if nanoseconds_at is None else _seconds(row, nanoseconds_at, 1e-9))


def _seconds(row: Sequence[str], at: int, unit: float) -> float:
    text = row[at].strip() if at < len(row) else ""
    if (value := decimal(text)) is not None:
        value *= unit
        while math.inf > value > _LATEST:
            value /= 1000
        return value
    if found := re.fullmatch(r"(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d:\d\d:\d\d)([.,]\d+)?(Z|[+-][\d:]+)?", text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(f"{found[1] or '2000-01-01'}T{found[2]}")
            return moment.replace(tzinfo=timezone.utc).timestamp() + (decimal(found[3] or "0") or 0)
    return math.nan
