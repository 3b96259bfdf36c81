"""Reading a store's files. This takes no lock and changes nothing, so a trainer may be using the store."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration
from ..errors import MmpError, concerning
from ..files.model_file import model_from_json
from ..grids import Grid
from . import formats
from .formats import GRID, MODEL, PART, REVISION, TRIP, Revision, TripFile

T = TypeVar("T")

# The grids in memory by checksum, so that trips on one map share one Grid, whichever store they are from.
GRIDS: WeakValueDictionary[str, Grid] = WeakValueDictionary()


def is_store(path: str | Path) -> bool:
    return Path(path, "revisions").is_dir() and Path(path, "demonstrations").is_dir()


class Reader:
    """A damaged or missing file reads as None, and `damage` says so."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.damage: list[str] = []
        self._lost: set[str] = set()
        self._last_grid: Grid | None = None  # stays in memory, since the next trip is likely to share it

    def newest(self) -> Revision:
        """The newest revision that can be read, with the trips that were written after it."""
        names = [f"{file.parent.name}/{file.name}" for file in self.path.glob("[dr]*/*")]
        found = filter(None, map(self.read_revision, reversed(formats.numbers_in("revisions", names))))
        revision = next(found, Revision("", "", ""))
        later = [each for each in formats.numbers_in("demonstrations", names) if each > revision.last_number]
        return replace(revision, numbers=(*revision.numbers, *later))

    def read_revision(self, serial: int) -> Revision | None:
        return self._read(REVISION.format(serial), formats.decode_revision)

    def model(self, checksum: str) -> Model | None:
        if (content := self._checked(MODEL, checksum)) is None:
            return None
        parts = {part: self._checked(PART, part) or b"" for part in formats.parts_in(content)}
        with concerning(self.path / MODEL.format(checksum)):
            return model_from_json(formats.join_model(content, parts)) if all(parts.values()) else None

    def trip_file(self, number: int) -> TripFile | None:
        return self._read(TRIP.format(number), partial(formats.decode_trip, number=number))

    def demonstration(self, number: int) -> Demonstration | None:
        if (file := self.trip_file(number)) is None:
            return None
        if not file.grid:
            grid = self._read(TRIP.format(number), formats.decode_grid)
        elif grid := GRIDS.get(file.grid) or self._read(GRID.format(file.grid), formats.decode_grid):
            self._last_grid = GRIDS[file.grid] = grid
        return file.on(grid) if grid else None

    def demonstrations(self, numbers: Sequence[int]) -> Iterator[Demonstration]:
        return filter(None, map(self.demonstration, numbers))

    def _checked(self, pattern: str, checksum: str) -> bytes | None:
        return self._read(pattern.format(checksum), partial(formats.verified, checksum=checksum))

    def _read(self, name: str, decode: Callable[[bytes], T]) -> T | None:
        if name in self._lost:
            return None
        try:
            return decode(self._content(name))
        except formats.OtherVersionError as error:
            raise MmpError(f"{self.path / name}: {error}") from error
        except (FileNotFoundError, *formats.DAMAGE):
            self._lose(name)
            return None
        except OSError as error:
            raise MmpError(f"cannot read {self.path / name}: {error.strerror}") from error

    def _content(self, name: str) -> bytes:
        return (self.path / name).read_bytes()

    def _lose(self, name: str) -> None:
        self._lost.add(name)
        self.damage.append(f"{self.path / name} is {'damaged' if (self.path / name).exists() else 'missing'}")
