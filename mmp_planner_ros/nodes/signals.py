"""Ending on a signal, in a node's own time. The executables call this before their slow imports."""

import signal
from functools import cache


@cache
def catch_signals() -> list[int]:
    """The one list that SIGINT and SIGTERM are added to."""
    caught: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda received, _: caught.append(received))
    return caught
