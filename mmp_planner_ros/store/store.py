"""What the trainer node was taught, on disk: trips, their grids, models, and the revisions that list them.

A change writes its new files first and its revision last, so a power cut leaves the old state or the new.
"""

from __future__ import annotations

import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration
from ..errors import MmpError
from ..files.model_file import model_to_json
from ..grids import Grid
from ..limits import MAX_DEMONSTRATION_BYTES, MAX_KEPT, MAX_KEPT_BYTES, MAX_UNSAVED_BYTES, require_within
from . import formats
from .folder import Folder
from .formats import GRID, MODEL, PART, REVISION, TRIP, Revision
from .reader import GRIDS, Reader
from .trips import Trip

UNDO_DEPTH = 20  # revisions kept behind the newest


class Store(Reader):
    """The one writer of a store. Damaged files are set aside. `trips` has all that a revision lists."""

    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self.folder = Folder(self.path, formats.SECTIONS)
        self.trips: dict[int, Trip] = {}
        self._aside: Path | None = None
        self._checksums: WeakKeyDictionary[Grid, str] = WeakKeyDictionary()
        self._files_of: dict[str, set[str]] = {}  # for each model
        self._grid_of: dict[int, str] = {}  # for each trip
        self._users: Counter[str] = Counter()  # of each grid
        try:
            self._open()
        except MmpError:
            self.folder.close()
            raise

    @property
    def revision(self) -> Revision | None:
        return next(reversed(self._revisions.values()), None)

    @property
    def next_number(self) -> int:
        return self._last_number + 1

    @property
    def unsaved_trips(self) -> int:
        kept = self.revision.numbers if self.revision else ()
        return sum(self.folder.is_unsaved(TRIP.format(number)) for number in kept)

    def commit(self, revision: Revision, *, undoable: bool = True) -> None:
        self._serial += 1
        self._write_revision(self._serial, revision)
        self._drop([*self._revisions][: -1 - (UNDO_DEPTH if undoable else 0)])

    def amend(self, revision: Revision) -> None:
        """Replace the newest revision by one with the same trips, so that an undo takes back both."""
        self._write_revision(max(self._revisions), revision)
        self._drop([])

    def roll_back(self) -> bool:
        """Drop the newest revision, unless it is the only one."""
        if len(self._revisions) < 2:
            return False
        self._drop([max(self._revisions)])
        return True

    def add_model(self, model: Model) -> str:
        content, parts = formats.split_model(model_to_json(model).encode())
        checksum = formats.checksum_of(content)
        files = {PART.format(part): text for part, text in parts.items()} | {MODEL.format(checksum): content}
        for name in files:
            if name not in self.folder.sizes:
                self._write(name, files[name])
        self._files_of[checksum] = set(files)
        self._model_files.update(files)
        return checksum

    def add_demonstration(self, trip: Demonstration) -> int:
        """Keep it with all its terrain, and give it a number."""
        require_within("bytes of terrain around the trip", trip.grid.nbytes, MAX_DEMONSTRATION_BYTES)
        kept = len(self.revision.numbers) if self.revision else 0
        require_within("trips in the store", kept + 1, MAX_KEPT, "forget some, or reset")
        require_within("bytes in the store", self.folder.bytes, MAX_KEPT_BYTES, "forget some trips")
        require_within(f"bytes unsaved ({self.folder.fault})", self.folder.unsaved_bytes, MAX_UNSAVED_BYTES)
        checksum = self._checksums.get(trip.grid) or formats.checksum_of_grid(trip.grid)
        self._checksums[trip.grid], GRIDS[checksum] = checksum, trip.grid
        if GRID.format(checksum) not in self.folder.sizes:
            self._write(GRID.format(checksum), formats.encode_grid(trip.grid))
        number = self._last_number = self.next_number
        self._write(TRIP.format(number), formats.encode_trip(trip, checksum))
        self._index(number, checksum, Trip.of(number, trip.grid.frame, vars(trip)))
        return number

    def _open(self) -> None:
        serials = formats.numbers_in("revisions", self.folder.sizes)
        numbers = formats.numbers_in("demonstrations", self.folder.sizes)
        self._revisions = {serial: found for serial in serials if (found := self.read_revision(serial))}
        newest = self.revision or Revision("", "", "")
        self._serial = max(serials, default=0)
        self._last_number = max([*numbers, newest.last_number])
        # Trips that were written, but whose revision was not or is damaged.
        self.unlisted = [number for number in numbers if number > newest.last_number]
        for number in sorted({*numbers, *newest.numbers}):
            if file := self.trip_file(number):
                self._index(number, file.grid, Trip.of(number, file.frame, file.fields))
        for name in map(GRID.format, filter(None, self._users)):
            # Reading each whole would be slow, and a file that is cut short shows at its end.
            if not zipfile.is_zipfile(self.path / name):
                self._lose(name)
        # Tidying looks only at loose files: those that may have lost their last use. At first, all are.
        ours = [*filter(formats.OURS.fullmatch, self.folder.sizes)]
        self._model_files = {name for name in ours if name.startswith(("models", "parts"))}
        self._loose_grids = {Path(name).stem for name in ours if name.startswith("grids")}
        self._loose_trips = set(numbers)

    def _index(self, number: int, grid: str, trip: Trip) -> None:
        self.trips[number], self._grid_of[number] = trip, grid
        self._users[grid] += 1

    def _content(self, name: str) -> bytes:
        return self.folder.read(name)

    def _write(self, name: str, content: bytes) -> None:
        self.folder.write(name, content)
        self._lost.discard(name)

    def _write_revision(self, serial: int, revision: Revision) -> None:
        self._revisions[serial] = replace(revision, version=formats.VERSION)
        self._write(REVISION.format(serial), formats.encode_revision(revision))

    def _lose(self, name: str) -> None:
        self._lost.add(name)
        if name not in self.folder.sizes:
            self.damage.append(f"{self.path / name} is missing")
            return
        # All else goes with it, since what only the damaged file referred to would be tidied away.
        self._aside = self._aside or self.folder.set_aside("damaged")
        self.folder.remove(name)
        self.damage.append(f"{self.path / name} is damaged, and was set aside in {self._aside}")

    def _drop(self, serials: Iterable[int]) -> None:
        """Remove revisions, and only then what they alone needed, so that none ever lacks its files."""
        for serial in serials:
            numbers = self._revisions.pop(serial).numbers
            self.folder.remove(REVISION.format(serial))
            if all(other.numbers[: len(numbers)] != numbers for other in self._revisions.values()):
                self._loose_trips.update(numbers)
        self._tidy_models()
        if self._loose_trips or self._loose_grids:
            self._tidy_trips()
        self._aside = None
        self.folder.flush()

    def _tidy_models(self) -> None:
        models = {name for each in self._revisions.values() for name in (each.model, each.base)}
        self._files_of = {name: self._files_of.get(name) or self._read_files_of(name) for name in models}
        needed: set[str] = set().union(*self._files_of.values())
        for name in sorted(self._model_files - needed):
            self.folder.remove(name)
        self._model_files &= needed

    def _read_files_of(self, model: str) -> set[str]:
        return {MODEL.format(model), *map(PART.format, formats.parts_in(self._checked(MODEL, model) or b""))}

    def _tidy_trips(self) -> None:
        listed = (revision.numbers for revision in self._revisions.values())
        for number in sorted(self._loose_trips.difference(self.unlisted, *listed)):
            self.folder.remove(TRIP.format(number))
            if self.trips.pop(number, None):
                self._users[grid := self._grid_of.pop(number)] -= 1
                self._loose_grids.add(grid)
        for grid in self._loose_grids:
            if grid and not self._users[grid]:
                self.folder.remove(GRID.format(grid))
        self._loose_trips, self._loose_grids = set(), set()
