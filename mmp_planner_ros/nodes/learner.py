"""Learning off the executor's thread: one queue for demonstrations and requests, and refits beside it."""

from __future__ import annotations

import logging
import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import numpy as np

from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration, Verdict
from ..errors import MmpError
from ..learning.online import Step
from ..limits import MAX_QUEUED, MAX_QUEUED_BYTES, require_within
from ..store.history import History
from ..store.store import Revision

RETRY = 2.0  # seconds between attempts on a disk that is full

log = logging.getLogger(__name__)


class Listener(Protocol):
    """Called on the learner's thread."""

    def on_model(self, model: Model) -> None: ...
    def on_verdict(self, verdict: Verdict, number: int = 0, slack: float = 0.0) -> None: ...
    def on_step(self, step: Step, frame: str) -> None: ...


class _CancelledError(Exception):
    """Ends a refit whose result is no longer wanted."""


class Learner:
    """Everything happens in the order in which it was asked, so an undo follows the teaching before it."""

    def __init__(self, history: History, listener: Listener) -> None:
        self.history, self._listener = history, listener
        self.refit_status = "none"
        self._refitting: Revision | None = None  # what the refit under way started from
        self._refits: list[threading.Thread] = []  # a cancelled one takes a moment to end
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._backlog = _Backlog()
        self._turn = threading.Lock()  # held by whoever uses the history
        self._announced: Model | None = None
        self._thread = threading.Thread(target=self._work, name="learner", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Finish what is queued, and drop a refit."""
        self._jobs.put(None)
        self._thread.join()
        with self._turn:
            self._refitting = None
            self.history.store.folder.close()
        for thread in self._refits:  # Python must not end while one of them is in C++
            thread.join()

    @property
    def waiting(self) -> int:
        return self._backlog.count

    def announce(self) -> None:
        """Have the listener told of the model, changed or not."""
        self._jobs.put(lambda: self._listener.on_model(self.history.model))

    def submit(self, outcome: Demonstration | Verdict) -> None:
        """Whatever is submitted gets exactly one verdict."""
        if isinstance(outcome, Verdict):
            self._jobs.put(partial(self._listener.on_verdict, outcome))
            return
        try:
            self._backlog.add(outcome)
            self._jobs.put(partial(self._learn, outcome))
        except MmpError as error:
            self.submit(Verdict(outcome.name, "rejected", str(error)))

    def request(self, action: Callable[[], str], answer: Callable[[bool, str], None]) -> None:
        """Run `action`, a method of the history or `refit`, in its turn."""
        self._jobs.put(partial(self._serve, action, answer))

    def refit(self) -> str:
        if self._refitting:
            raise MmpError(f"a refit is under way: {self.refit_status}")
        revision = self.history.revision
        if not revision.numbers:
            raise MmpError("no demonstration is kept to refit on")
        self._refitting, self.refit_status = revision, "0% done"
        self._refits = [*filter(threading.Thread.is_alive, self._refits)]
        self._refits.append(threading.Thread(target=self._fit, args=[revision], name="refit"))
        self._refits[-1].start()
        return (
            f"refitting on {len(revision.numbers)} demonstrations; the result is swapped in when it is ready"
        )

    def _work(self) -> None:
        folder = self.history.store.folder
        self._announced = self.history.model
        while True:
            try:
                job = self._jobs.get(timeout=RETRY if folder.fault else None)
            except queue.Empty:
                job = folder.flush
            if job is None:
                return
            with self._turn:
                try:
                    job()
                except Exception:  # no fault in one job may end the learning
                    log.exception("the learner met an unexpected error")

    def _announce_change(self) -> None:
        if self.history.model is not self._announced:
            self._announced = self.history.model
            self._listener.on_model(self._announced)

    def _learn(self, demonstration: Demonstration) -> None:
        self._backlog.remove(demonstration)
        try:
            number, step = self.history.learn(demonstration)
        except Exception as error:
            self._listener.on_verdict(Verdict(demonstration.name, "rejected", _explain(error)))
            return
        self._announce_change()
        self._listener.on_verdict(step.verdict, number, step.slack)
        if number and not self.waiting:  # the routes take two more plans, which a burst need not wait for
            self._listener.on_step(step, demonstration.grid.frame)

    def _serve(self, action: Callable[[], str], answer: Callable[[bool, str], None]) -> None:
        try:
            success, message = True, action()
        except Exception as error:
            success, message = False, _explain(error)
        if self._refitting and not self.history.extends(self._refitting):
            self._refitting, self.refit_status = None, "cancelled"
            message += "; this cancelled the refit"
        self._announce_change()
        answer(success, message)

    def _fit(self, revision: Revision) -> None:
        def progress(share: float) -> None:
            if self._refitting is not revision:
                raise _CancelledError
            self.refit_status = f"{share:.0%} done"

        def demonstrations() -> Iterator[Demonstration]:
            for number in revision.numbers:
                with self._turn:
                    progress(0.0)
                    found = [*self.history.demonstrations([number])]
                yield from found

        try:
            self._jobs.put(partial(self._finish, revision, self.history.fit(demonstrations(), progress)))
        except _CancelledError:
            pass
        except Exception as error:
            self._jobs.put(partial(self._finish, revision, _explain(error)))

    def _finish(self, revision: Revision, result: Model | str) -> None:
        """`result` is the fitted model, or why there is none."""
        if self._refitting is not revision:
            return
        self._refitting = None
        if isinstance(result, str):
            self.refit_status = f"failed: {result}"
            log.error("the refit %s", self.refit_status)
            return
        self.history.adopt(result, revision)
        self._announce_change()
        self.refit_status = f"finished on {len(revision.numbers)} demonstrations"
        log.info("the refit %s", self.refit_status)


def _explain(error: Exception) -> str:
    if isinstance(error, MmpError):
        return str(error)
    log.error("the learner met an unexpected error", exc_info=error)
    return f"unexpected error: {error!r}"


class _Backlog:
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
