"""The trainer's model, and every way to change it. Each change is stored, and can be undone."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration, Verdict
from ..errors import MmpError
from ..features.inflation import Inflation
from ..features.spec import FeatureSpec
from ..files.model_file import load_model, save_model
from ..learning.online import Step, step
from ..learning.priors.priors import Priors
from ..learning.train import train
from ..limits import MAX_REFIT_BYTES, require_within
from .store import Revision, Store

START = "the start"
LISTED = 50  # demonstrations that `describe` names


class History:
    """One thread at a time may use it. Methods that answer a service return a line for the operator.

    `first` is the model that an empty store starts from; `method` is the one that a refit uses.
    """

    def __init__(
        self,
        store: Store,
        priors: Priors | None = None,
        inflation: Inflation | None = None,
        first: Model | None = None,
        method: str | None = None,
    ) -> None:
        self.store, self._priors, self._inflation, self._method = store, priors, inflation, method
        self._blank = (priors and priors.start) or Model.untrained(
            FeatureSpec(inflation=inflation or Inflation())
        )
        self.resumed = bool(store.revision and store.revision.change != START)
        if self.resumed:
            self._restore()
        else:
            self._rebase(START, first or self._blank, (), undoable=False)
        for number in [*store.unlisted]:
            if demonstration := store.demonstration(number):
                self._keep(number, step(self.model, demonstration, priors))
            store.unlisted.remove(number)
        store.folder.flush()

    @property
    def revision(self) -> Revision:
        assert self.store.revision
        return self.store.revision

    def learn(self, demonstration: Demonstration) -> tuple[int, Step]:
        """Take one step. The number is 0 for a rejected demonstration, which is not kept."""
        try:
            demonstration = demonstration.cropped()
            outcome = step(self.model, demonstration, self._priors)
            if outcome.verdict.outcome == "rejected":
                return 0, outcome
            number = self.store.add_demonstration(demonstration)
        except MmpError as error:
            return 0, Step(self.model, Verdict(demonstration.name, "rejected", str(error)))
        self._keep(number, outcome)
        return number, outcome

    def undo(self) -> str:
        change = self.revision.change
        if self.store.roll_back():
            self._restore()
            return f"undid {change}"
        if not self.revision.numbers:
            raise MmpError("there is nothing to undo")
        return self.forget(undoable=False)

    def forget(self, number: int = 0, *, undoable: bool = True) -> str:
        """Go on as if one demonstration, by default the latest, had never been seen."""
        old = self.revision
        if not old.numbers:
            raise MmpError("no demonstration is kept")
        number = number or old.numbers[-1]
        if number not in old.numbers:
            raise MmpError(f"no demonstration has the number {number}; the list service gives those kept")
        numbers = tuple(other for other in old.numbers if other != number)
        in_base = number in old.numbers[: old.covered]
        covered, base = old.covered - in_base, self.store.model(old.base)
        if base is None or (in_base and old.refitted and not covered):
            base, covered = self._blank, 0
        elif in_base and old.refitted:
            base = self.fit(self.demonstrations(numbers[:covered]))
        self._rebase(f"forgetting demonstration {number}", base, numbers, covered, old.refitted, undoable)
        caveat = (
            "; the loaded model keeps what it knew of it until a refit"
            if in_base and not old.refitted
            else ""
        )
        return f"forgot demonstration {number}{caveat}"

    def reset(self) -> str:
        copy = self.store.folder.set_aside("reset")
        self._rebase("the reset", self._blank, ())
        return f"started afresh; undo brings everything back, and a copy stays in {copy}"

    def load(self, path: str) -> str:
        numbers = self.revision.numbers
        self._rebase(f"loading {path}", load_model(path), numbers, len(numbers))
        return f"loaded {path}"

    def save(self, path: str) -> str:
        save_model(self.model, path)
        return f"saved {path}"

    def describe(self) -> str:
        numbers = self.revision.numbers
        lines = [f"{len(numbers)} demonstrations are kept; the last change was {self.revision.change}"]
        for number in numbers[-LISTED:]:
            demonstration = self.store.demonstration(number)
            lines.append(f"{number}: {demonstration.name if demonstration else 'lost'}")
        return "\n".join(lines)

    def demonstrations(self, numbers: Sequence[int]) -> Iterator[Demonstration]:
        return filter(None, map(self.store.demonstration, numbers))

    def fit(
        self, demonstrations: Iterator[Demonstration], progress: Callable[[float], None] | None = None
    ) -> Model:
        """Train from nothing, as `mmp train` does. This changes nothing here, so any thread may call it."""
        return train(
            _bounded(demonstrations),
            self._method,
            priors=self._priors,
            inflation=self._inflation,
            progress=progress,
        )

    def extends(self, earlier: Revision) -> bool:
        """Whether all that has happened since `earlier` is more teaching."""
        now = self.revision
        return now.base == earlier.base and now.numbers[: len(earlier.numbers)] == earlier.numbers

    def adopt(self, fitted: Model, earlier: Revision) -> None:
        """Swap in a model that was fitted at `earlier`, and step through what has been taught since."""
        self._rebase("the refit", fitted, self.revision.numbers, len(earlier.numbers), refitted=True)

    def _keep(self, number: int, outcome: Step) -> None:
        old = self.revision
        change = f"demonstration {number} ({outcome.verdict.name})"
        model = self.store.add_model(outcome.model)
        self.store.commit(
            replace(old, change=change, model=model, numbers=(*old.numbers, number), last_number=number)
        )
        self.model = outcome.model

    def _rebase(
        self,
        change: str,
        base: Model,
        numbers: tuple[int, ...],
        covered: int = 0,
        refitted: bool = False,
        undoable: bool = True,
    ) -> None:
        model = base
        for demonstration in self.demonstrations(numbers[covered:]):
            model = step(model, demonstration, self._priors).model
        last_number = self.store.revision.last_number if self.store.revision else 0
        names = self.store.add_model(model), self.store.add_model(base)
        self.store.commit(
            Revision(change, *names, numbers, covered, refitted, last_number), undoable=undoable
        )
        self.model = model

    def _restore(self) -> None:
        """Take up the newest revision's model. If its file is damaged, learn it again."""
        old = self.revision
        if model := self.store.model(old.model):
            self.model = model
        elif base := self.store.model(old.base):
            self._rebase(old.change, base, old.numbers, old.covered, old.refitted, undoable=False)
        else:
            self._rebase(old.change, self._blank, old.numbers, undoable=False)


def _bounded(demonstrations: Iterator[Demonstration]) -> Iterator[Demonstration]:
    """Training holds them all at once, in the process of a node that must stay up."""
    size = 0
    for demonstration in demonstrations:
        size += sum(layer.nbytes for layer in demonstration.grid.layers.values())
        require_within("bytes of ground to refit on (forget some demonstrations)", size, MAX_REFIT_BYTES)
        yield demonstration
