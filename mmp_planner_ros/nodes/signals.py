"""Ending on a signal, in a node's own time. The executables call this before their slow imports."""

import atexit
import signal
from functools import cache


@cache
def catch_signals() -> list[int]:
    """The one list that SIGINT and SIGTERM are added to."""
    caught: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda received, _: caught.append(received))
        # Python takes its handlers down as it exits, and a signal then would pass for a crash.
        atexit.register(signal.signal, number, signal.SIG_IGN)
    return caught
