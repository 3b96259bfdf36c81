"""The trainer's model, and every way to change it. Each change is stored, and can be undone."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration, Verdict
from ..errors import MmpError
from ..features.inflation import Inflation
from ..features.spec import FeatureSpec
from ..files.model_file import is_model, load_model, save_model
from ..grids import Grid
from ..learning.location.sites import review
from ..learning.online import Step, step
from ..learning.priors.priors import Priors
from ..learning.train import train
from ..limits import MAX_REFIT_BYTES, require_within
from .formats import VERSION, Revision, name_of
from .store import Store
from .trips import UNCHECKED, Finding, Snapshot, state_of

START, REFIT = "the start", "the refit"
WHOLE_MAP_BYTES = 128_000_000  # up to this a trip keeps its whole grid, by which its site is recognised


@dataclass(frozen=True, eq=False)
class Review:
    """A model, and what it does with each trip, by the trip's name."""

    model: Model
    findings: dict[str, Finding]

    @classmethod
    def of(cls, model: Model, trips: Sequence[Demonstration], verdicts: Iterable[Verdict]) -> Review:
        named = {trip.name: trip for trip in trips}
        return cls(model, {each.name: Finding.of(model, named[each.name], each) for each in verdicts})


class History:
    """One thread at a time may use it. Methods that answer a service return a line for the operator.

    `first` is the model that an empty store starts from; `method` is the one that a refit uses.
    With no `inflation`, that of the stored model stands.
    """

    def __init__(
        self,
        store: Store,
        priors: Priors | None = None,
        inflation: Inflation | None = None,
        first: Model | None = None,
        method: str | None = None,
    ) -> None:
        self.store, self._priors, self._method = store, priors, method
        self._inflation = inflation or Inflation()
        self._is_blank = lru_cache(maxsize=1)(self._holds_nothing)
        self.reviewed: Model | None = None  # the last model under which all trips were judged
        self.resumed = bool(store.revision and store.revision.change != START)
        if self.resumed:
            self._restore()
        else:
            self._rebase(START, first or self._blank, (), undoable=False)
        if inflation is None and self.has_other_inflation:
            self._inflation = self.model.recipe.inflation
        for number in [*store.unlisted]:
            if trip := store.demonstration(number):
                self._keep(number, trip, step(self.model, trip, priors))
            store.unlisted.remove(number)
        store.folder.flush()

    @property
    def revision(self) -> Revision:
        assert self.store.revision
        return self.store.revision

    @property
    def is_loaded(self) -> bool:
        """Whether the model rests on a file's, and so may know what no kept trip shows."""
        return not (self.revision.refitted or self._is_blank(self.revision.base))

    @property
    def has_other_inflation(self) -> bool:
        return not _alike(self.model.recipe.inflation, self._blank.recipe.inflation)

    @property
    def wants_refit(self) -> bool:
        """Whether a refit has something to add and nothing to drop. A format 1 store waits for a change."""
        now = self.revision
        is_behind = now.covered < len(now.numbers) or self.has_other_inflation
        return bool(now.numbers) and is_behind and now.version == VERSION and not self.is_loaded

    def snapshot(self) -> Snapshot:
        store = self.store
        disk = store.folder.fault, tuple(store.damage)
        return Snapshot(self.revision, self.model, dict(store.trips), *disk, self.has_other_inflation)

    def learn(self, given: Demonstration) -> tuple[int, Step]:
        """Take one step. The number is 0 for a rejected demonstration, which is not kept."""
        latest = next(reversed(self.store.trips.values()), None)
        date = max(time.time(), latest.date + 1e-3 if latest else 0)  # a robot's clock may be set back
        try:
            trip = replace(given, name=name_of(self.store.next_number), date=date)
            trip = trip if trip.grid.nbytes <= WHOLE_MAP_BYTES else trip.cropped()
            outcome = step(self.model, trip, self._priors)
            if outcome.verdict.outcome == "rejected":
                return 0, replace(outcome, verdict=replace(outcome.verdict, name=given.name))
            number = self.store.add_demonstration(trip)
        except MmpError as error:
            return 0, Step(self.model, Verdict(given.name, "rejected", str(error)))
        self._keep(number, trip, outcome)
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
        """Go on as if one trip, by default the latest, had never been seen."""
        old = self.revision
        if not old.numbers:
            raise MmpError("no trip is kept")
        number = number or old.numbers[-1]
        if number not in old.numbers:
            raise MmpError(f"no trip has the number {number}; the list service gives those kept")
        numbers = tuple(other for other in old.numbers if other != number)
        in_base = number in old.numbers[: old.covered]
        covered, base = old.covered - in_base, self.store.model(old.base)
        if base is None or (in_base and old.refitted and not covered):
            base, covered = self._blank, 0
        elif in_base and old.refitted:
            base = self.fit(self.store.demonstrations(numbers[:covered])).model
        self._rebase(f"forgetting {name_of(number)}", base, numbers, covered, old.refitted, undoable)
        if in_base and not old.refitted:
            return f"forgot {name_of(number)}; the loaded model keeps what it knew of it until a refit"
        return f"forgot {name_of(number)}"

    def reset(self) -> str:
        copy = self.store.folder.set_aside("reset")
        self._rebase("the reset", self._blank, ())
        return f"started afresh; undo brings everything back, and a copy stays in {copy}"

    def load(self, path: str) -> str:
        numbers = self.revision.numbers
        self._rebase(f"loading {path}", load_model(path), numbers, len(numbers))
        return f"loaded {path}"

    def save(self, path: str) -> str:
        """Anyone on the ROS network may ask for this, so it replaces no file but a model."""
        if Path(path).exists() and not is_model(path):
            raise MmpError(f"{path} exists and is not a model, so it is not replaced; choose another name")
        save_model(self.model, path)
        return f"saved {path}"

    def use_inflation(self, found: Inflation) -> str:
        """For the next refit; and at once, if nothing has been learned."""
        self._inflation = found
        if self.has_other_inflation and not self.revision.numbers and not self.is_loaded:
            self._rebase(None, self._blank, ())
        return f"Nav2's global costmap has {described(found)}"

    # These two change nothing here, so any thread may call them.

    def fit(self, trips: Iterable[Demonstration], progress: Callable[[float], None] | None = None) -> Review:
        """Train from nothing, as `mmp train` does."""
        held, verdicts = [*_bounded(trips)], list[Verdict]()
        model = train(
            held,
            self._method,
            priors=self._priors,
            inflation=self._inflation,
            on_verdict=verdicts.append,
            progress=progress,
        )
        if self._method == "online":  # its verdicts are from before the later steps
            return self.review(model, held)
        return Review.of(model, held, verdicts)

    def review(
        self, model: Model, trips: Iterable[Demonstration], check: Callable[[], object] = lambda: None
    ) -> Review:
        held = [*_bounded(trips)]
        return Review.of(model, held, review(model, held, self._priors, check) if held else ())

    def extends(self, earlier: Revision) -> bool:
        """Whether all that has happened since `earlier` is more teaching."""
        now = self.revision
        return now.base == earlier.base and now.numbers[: len(earlier.numbers)] == earlier.numbers

    def adopt(self, fitted: Model, earlier: Revision, *, asked: bool = True) -> None:
        """Swap in a model that was fitted at `earlier`, and step through what has been taught since.

        A refit that nobody `asked` for joins the last change, so that an undo takes back both.
        """
        self._rebase(REFIT if asked else None, fitted, self.revision.numbers, len(earlier.numbers), True)

    def note(self, found: Review) -> list[int]:
        """Take up a review's verdicts. Returns the trips whose state is no longer what was told."""
        trips, revised, self.reviewed = self.store.trips, [], found.model
        for number in self.revision.numbers:
            if number in trips and (finding := found.findings.get(name_of(number))):
                if trips[number].state not in (UNCHECKED, state_of(finding.verdict)):
                    revised.append(number)
                trips[number] = finding.added_to(trips[number])
        return revised

    @property
    def _blank(self) -> Model:
        start = self._priors.start if self._priors else None
        return start or Model.untrained(FeatureSpec(inflation=self._inflation))

    def _holds_nothing(self, checksum: str) -> bool:
        model, blank = self.store.model(checksum) or self._blank, self._blank
        return model.steps == blank.steps and np.array_equal(model.weights, blank.weights)

    def _keep(self, number: int, trip: Demonstration, outcome: Step) -> None:
        old, trips = self.revision, self.store.trips
        model, numbers = self.store.add_model(outcome.model), (*old.numbers, number)
        self.store.commit(replace(old, change=trip.name, model=model, numbers=numbers, last_number=number))
        self.model = outcome.model
        trips[number] = Finding.of(self.model, trip, outcome.verdict).added_to(trips[number])

    def _rebase(
        self,
        change: str | None,
        base: Model,
        numbers: tuple[int, ...],
        covered: int = 0,
        refitted: bool = False,
        undoable: bool = True,
    ) -> None:
        """With no `change`, the result joins the last one."""
        model = base
        for trip in self.store.demonstrations(numbers[covered:]):
            model = step(model, trip, self._priors).model
        old = self.store.revision or Revision(START, "", "")
        names = self.store.add_model(model), self.store.add_model(base)
        revision = Revision(change or old.change, *names, numbers, covered, refitted, old.last_number)
        if change:
            self.store.commit(revision, undoable=undoable)
        else:
            self.store.amend(revision)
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


def described(inflation: Inflation) -> str:
    return (
        f"an inscribed radius of {inflation.inscribed_radius:.3f} m, an inflation radius of "
        f"{inflation.inflation_radius:g} m and a scaling of {inflation.cost_scaling_factor:g}"
    )


def _alike(first: Inflation, second: Inflation) -> bool:
    """Whether they differ by no more than a footprint's padding."""
    values = [(e.inscribed_radius, e.inflation_radius, e.cost_scaling_factor) for e in (first, second)]
    return bool(np.allclose(values[0], values[1], atol=0.01))


def _bounded(trips: Iterable[Demonstration]) -> Iterator[Demonstration]:
    """Training holds all their grids at once, beside its features, in a node that must stay up."""
    size, grids = 0, set[Grid]()
    for trip in trips:
        size += trip.points.nbytes + (0 if trip.grid in grids else trip.grid.nbytes)
        grids.add(trip.grid)
        require_within("bytes of terrain to refit on", size, MAX_REFIT_BYTES, "forget some trips")
        yield trip
