"""The bound on what waits for the learner."""

from __future__ import annotations

import threading
from collections import Counter

import numpy as np

from ..demonstrations.demonstration import Demonstration
from ..limits import MAX_QUEUED, MAX_QUEUED_BYTES, require_within


class Backlog:
    """How much waits. A map that many demonstrations share counts once."""

    def __init__(self) -> None:
        self.count = self._bytes = 0
        self._holders: Counter[int] = Counter()
        self._lock = threading.Lock()

    def add(self, demonstration: Demonstration) -> None:
        with self._lock:
            arrays = _arrays(demonstration)
            more = sum(size for key, size in arrays.items() if key not in self._holders)
            require_within("demonstrations waiting to be learned", self.count + 1, MAX_QUEUED)
            if self.count:
                require_within("bytes waiting to be learned", self._bytes + more, MAX_QUEUED_BYTES)
            self._holders.update(arrays.keys())
            self.count, self._bytes = self.count + 1, self._bytes + more

    def remove(self, demonstration: Demonstration) -> None:
        with self._lock:
            arrays = _arrays(demonstration)
            self._holders -= Counter(arrays.keys())
            self._bytes -= sum(size for key, size in arrays.items() if key not in self._holders)
            self.count -= 1


def _arrays(demonstration: Demonstration) -> dict[int, int]:
    arrays: list[np.ndarray] = [demonstration.points, *demonstration.grid.layers.values()]
    return {id(array): array.nbytes for array in arrays}
