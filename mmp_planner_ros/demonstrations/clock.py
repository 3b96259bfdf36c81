"""Telling a clock that has been reset from a message with a wrong stamp."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ..grids.links import LONGEST_GAP, REWIND

CONFIRM_SECONDS, CONFIRM_MESSAGES = 1.0, 200  # either shows that a stream keeps to its new time

Delivery = Callable[[], None]


class StampGate:
    """Holds back messages whose stamps leap, until their stream shows whether its clock has changed.

    If it has not, they are dropped, as tf2 drops old data.
    """

    def __init__(self, on_rewind: Callable[[str], None]) -> None:
        self._on_rewind = on_rewind
        self._held: dict[str, list[tuple[float, Delivery]]] = {}  # by stream
        self._late: dict[str, tuple[float, float]] = {}  # by stream: the stamps that are of the old clock

    def receive(self, stream: str, stamp: float, last: float | None, now: float, deliver: Delivery) -> None:
        """`last` is the stream's newest stamp, if it has one to keep to; `now` is the robot's."""
        if self._is_late(stream, stamp):
            return
        held = self._held.pop(stream, [])
        if last is None or last - REWIND <= stamp <= max(last, now) + LONGEST_GAP:
            _release([each for each in held if last is not None and last < each[0] <= stamp])
            deliver()
            return
        held = [*(each for each in held if (each[0] < last) == (stamp < last)), (stamp, deliver)]
        if stamp - held[0][0] < CONFIRM_SECONDS and len(held) < CONFIRM_MESSAGES:
            self._held[stream] = held
            return
        if stamp < last:
            self._on_rewind(stream)
        _release(held)

    def rewound(self, newest: Mapping[str, float]) -> None:
        """The clock has run back, so what follows on from the other streams' `newest` stamps is late."""
        held, self._held = self._held, {}
        self._late = {name: (last, last + LONGEST_GAP) for name, last in newest.items() if name not in held}
        for messages in held.values():
            _release(messages)

    def _is_late(self, stream: str, stamp: float) -> bool:
        """Whether a message set out before the clock ran back, and was overtaken by one from after."""
        after, until = self._late.pop(stream, (stamp, stamp))
        if late := after < stamp < until:
            self._late[stream] = stamp, until
        return late


def _release(messages: list[tuple[float, Delivery]]) -> None:
    for _, deliver in messages:
        deliver()
