"""Learning off the executor's thread: one queue for trips and requests, and refits and reviews beside it."""

from __future__ import annotations

import logging
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration, Verdict
from ..errors import MmpError, explained
from ..learning.online import Step
from ..store.formats import Revision
from ..store.history import REFIT, History, Review
from ..store.trips import UNCHECKED
from ..words import counted
from .backlog import Backlog

RETRY = 2.0  # seconds between attempts on a disk that is full
LULL = 3.0  # seconds without a trip, after which the learner refits or reviews
# Seconds that a busy thread may keep the GIL from one that waits. A trip waits for it many times, and at
# Python's default of 5 ms a pass over many trips would double the time to its costmap.
SWITCH_INTERVAL = 0.0005

log = logging.getLogger(__name__)


class Listener(Protocol):
    """Called on the learner's thread."""

    def on_model(self, model: Model) -> None: ...
    def on_step(self, step: Step, frame: str) -> None: ...
    def on_verdict(
        self, verdict: Verdict, number: int = 0, slack: float = 0.0, revised: bool = False
    ) -> None: ...


class _CancelledError(Exception):
    """Ends a pass whose result is no longer wanted."""


@dataclass(frozen=True, eq=False)
class _Pass:
    """Work on all kept trips, in a thread of its own: a refit, or else a review of what `model` follows."""

    revision: Revision
    model: Model
    refits: bool
    asked: bool
    began: float


class Learner:
    """Everything happens in the order in which it was asked, so an undo follows the teaching before it.

    Other threads read the history through `snapshot`.
    """

    def __init__(self, history: History, listener: Listener, auto_refit: bool = False) -> None:
        self.history, self._listener, self._auto_refit = history, listener, auto_refit
        self.snapshot = history.snapshot()
        self.refit_status, self.review_fault = "none", ""
        self.unsaved = ""  # what closing could not write
        self._opened_at = history.revision
        self._pass: _Pass | None = None
        self._threads: list[threading.Thread] = []  # a cancelled pass takes a moment to end
        self._no_refit_at: Revision | None = None  # where one failed, or was undone
        self._rest_until = 0.0
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._backlog = Backlog()
        self._turn = threading.Lock()  # held by whoever uses the history
        self._between_jobs = threading.Event()
        self._announced = history.model
        self._thread = threading.Thread(target=self._work, name="learner", daemon=True)
        sys.setswitchinterval(SWITCH_INTERVAL)
        self._thread.start()

    def close(self) -> None:
        """Finish what is queued, and drop a refit."""
        self._jobs.put(None)
        self._thread.join()
        store = self.history.store
        with self._turn:
            self._pass = None
            store.folder.close()
        if store.folder.fault and self.history.revision is not self._opened_at:
            count = store.unsaved_trips
            lost = counted(count, "trip") if count else "the last changes"
            self.unsaved = f"{lost} could not be saved: {store.folder.fault}"
            log.error("%s", self.unsaved)
        for thread in self._threads:  # Python must not end while one of them is in C++
            thread.join()

    @property
    def waiting(self) -> int:
        return self._backlog.count

    def announce(self) -> None:
        """Have the listener told of the model, changed or not."""
        self._jobs.put(lambda: self._listener.on_model(self.history.model))

    def submit(self, outcome: Demonstration | Verdict) -> None:
        """Whatever is submitted gets exactly one verdict that is not a revised one."""
        if isinstance(outcome, Verdict):
            self._jobs.put(partial(self._listener.on_verdict, outcome))
            return
        try:
            self._backlog.add(outcome)
            self._jobs.put(partial(self._learn, outcome))
        except MmpError as error:
            self.submit(Verdict(outcome.name, "rejected", str(error)))

    def request(self, action: Callable[[], str], answer: Callable[[bool, str], None]) -> None:
        """Run `action`, a method of the history or `undo` or `refit`, in its turn."""
        self._jobs.put(partial(self._serve, action, answer))

    def undo(self) -> str:
        """A refit that is taken back does not come again by itself, until there is another change."""
        undone, message = self.history.revision, self.history.undo()
        if undone.change == REFIT:
            self._no_refit_at = self.history.revision
        return message

    def refit(self) -> str:
        if self._pass and self._pass.asked:
            raise MmpError(f"a refit is under way: {self.refit_status}")
        if not self.history.revision.numbers:
            raise MmpError("no trip is kept to refit on")
        self._begin(refits=True, asked=True)
        trips = counted(len(self.history.revision.numbers), "trip")
        return f"refitting on {trips}; the result is swapped in when ready"

    def _work(self) -> None:
        while True:
            rest = self._rest_until - time.monotonic()
            try:
                job = self._jobs.get(timeout=min(rest, RETRY) if rest > 0 else RETRY)
            except queue.Empty:
                job = self._save
            if job is None:
                return
            self._between_jobs.clear()
            with self._turn:
                try:
                    job()
                    if self._jobs.empty():
                        self._idle()
                except Exception:  # no fault in one job may end the learning
                    log.exception("the learner met an unexpected error")
            self._between_jobs.set()

    def _save(self) -> None:
        if self.history.store.folder.fault:
            self.history.store.folder.flush()
            self._publish()

    def _idle(self) -> None:
        history = self.history
        if self._pass or time.monotonic() < self._rest_until or not history.revision.numbers:
            return
        # After a start the review comes first, so that what a refit then changes can be told.
        is_unchecked = not history.reviewed and any(trip.state == UNCHECKED for trip in self.snapshot.trips)
        may_refit = self._auto_refit and not is_unchecked and self._no_refit_at is not history.revision
        if may_refit and history.wants_refit:
            self._begin(refits=True)
        elif history.reviewed is not history.model:
            self._begin(refits=False)

    def _rest(self, seconds: float) -> None:
        self._rest_until = max(self._rest_until, time.monotonic() + seconds)

    def _publish(self) -> None:
        self.snapshot = self.history.snapshot()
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
        self._publish()
        self._listener.on_verdict(step.verdict, number, step.slack)
        if number:
            self._rest(LULL)
        if number and not self.waiting:
            self._listener.on_step(step, demonstration.grid.frame)

    def _serve(self, action: Callable[[], str], answer: Callable[[bool, str], None]) -> None:
        before = self.history.revision
        try:
            success, message = True, action()
        except Exception as error:
            success, message = False, _explain(error)
        if self._pass and not self.history.extends(self._pass.revision):
            if self._pass.asked:
                message += "; this cancelled the refit"
            self.refit_status = "cancelled" if self._pass.refits else self.refit_status
            self._pass = None
        if self.history.revision is not before:
            self._rest(LULL)
            if fault := self.history.store.folder.fault:
                success, message = False, f"{message}, but only in memory, which a restart loses: {fault}"
        self._publish()
        answer(success, message)

    def _begin(self, refits: bool, asked: bool = False) -> None:
        self._pass = _Pass(self.history.revision, self.history.model, refits, asked, time.monotonic())
        if refits:
            self.refit_status = "0% done"
        earlier = [*filter(threading.Thread.is_alive, self._threads)]
        thread = threading.Thread(target=self._run, args=[self._pass, earlier], name="refit")
        self._threads = [*earlier, thread]
        thread.start()

    def _run(self, own: _Pass, earlier: list[threading.Thread]) -> None:
        def progress(share: float) -> None:
            self._between_jobs.wait()  # a pass competes for the GIL, and would slow the learning of a trip
            if self._pass is not own:
                raise _CancelledError
            if own.refits:
                self.refit_status = f"{share:.0%} done"

        def trips() -> Iterator[Demonstration]:
            for number in own.revision.numbers:
                progress(0.0)
                with self._turn:
                    found = [*self.history.store.demonstrations([number])]
                yield from found

        for thread in earlier:  # two passes at once would take twice the memory
            thread.join()
        try:
            if own.refits:
                result = self.history.fit(trips(), progress)
            else:
                result = self.history.review(own.model, trips(), partial(progress, 0.0))
            self._jobs.put(partial(self._finish, own, result))
        except _CancelledError:
            pass
        except Exception as error:
            self._jobs.put(partial(self._finish, own, _explain(error)))

    def _finish(self, own: _Pass, result: Review | str) -> None:
        """`result` is what the pass found, or why it failed."""
        if self._pass is not own:
            return
        self._pass, history = None, self.history
        self._rest(time.monotonic() - own.began)  # so passes take at most half of the time
        if isinstance(result, str):
            if own.refits:
                self.refit_status, self._no_refit_at = f"failed: {result}", history.revision
            else:
                self.review_fault, history.reviewed = result, own.model
            log.error("the %s failed: %s", "refit" if own.refits else "review of the trips", result)
            self._publish()
            return
        if own.refits:
            history.adopt(result.model, own.revision, asked=own.asked)
        revised, self.review_fault = history.note(result), ""  # the next pass allows for any trips since
        self._publish()
        for trip in map(self.snapshot.known.__getitem__, revised):
            assert trip.verdict
            self._listener.on_verdict(trip.verdict, trip.number, revised=True)
        if own.refits:
            self.refit_status = f"finished on {counted(len(own.revision.numbers), 'trip')}"
            log.info("the refit %s; of those kept now, %s", self.refit_status, self.snapshot.tally())


def _explain(error: Exception) -> str:
    if not isinstance(error, MmpError):
        log.error("the learner met an unexpected error", exc_info=error)
    return explained(error)
