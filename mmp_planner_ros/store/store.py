"""What the trainer node was taught, on disk: demonstrations, models, and the revisions that list them.

A change writes its new files first and its revision last, so a power cut leaves the old state or the new.
"""

from __future__ import annotations

import hashlib
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration
from ..errors import MmpError, concerning
from ..files.model_file import model_from_json, model_to_json
from ..grids import Geometry, Grid
from ..limits import MAX_DEMONSTRATION_BYTES, MAX_KEPT, MAX_KEPT_BYTES, MAX_UNSAVED_BYTES, require_within
from .folder import Folder

VERSION = 1
UNDO_DEPTH = 20  # revisions kept behind the newest

_REVISION = "revisions/{:08d}.json"
_DEMONSTRATION = "demonstrations/{:06d}.npz"
_MODEL = "models/{}.json"
_OURS = re.compile(r"revisions/\d{8,}\.json|demonstrations/\d{6,}\.npz|models/[0-9a-f]{16}\.json")
_DAMAGE = (FileNotFoundError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)

T = TypeVar("T")


@dataclass(frozen=True)
class Revision:
    """The state after one change: `model` is `base` plus an online step for each of `numbers[covered:]`."""

    change: str  # in words
    model: str  # models are named by their checksum
    base: str
    numbers: tuple[int, ...] = ()  # of the demonstrations kept, as they came
    covered: int = 0
    refitted: bool = False  # the base was trained on `numbers[:covered]`, and not loaded from a file
    last_number: int = 0  # the highest ever given


class Store:
    """Damaged files read as None. They are set aside, and `damage` says so."""

    def __init__(self, path: str | Path) -> None:
        self.folder = Folder(Path(path), ("demonstrations", "models", "revisions"))
        self.damage: list[str] = []
        self._aside: Path | None = None
        self._lost: set[str] = set()
        serials, numbers = self._numbered("revisions"), self._numbered("demonstrations")
        self._serial, self._last_number = max(serials, default=0), max(numbers, default=0)
        try:
            found = {serial: self._read(_REVISION.format(serial), _decode_revision) for serial in serials}
        except MmpError:
            self.folder.close()
            raise
        self._revisions = {serial: revision for serial, revision in found.items() if revision}
        newest = self.revision or Revision("", "", "")
        self._last_number = max(self._last_number, newest.last_number)
        # Written, but their revision was not, or is damaged.
        self.unlisted = [number for number in numbers if number > newest.last_number]
        for number in newest.numbers:  # reading them all would be slow, and a cut file shows at its end
            if not zipfile.is_zipfile(self.folder.path / _DEMONSTRATION.format(number)):
                self._lose(_DEMONSTRATION.format(number))

    @property
    def revision(self) -> Revision | None:
        return next(reversed(self._revisions.values()), None)

    def commit(self, revision: Revision, *, undoable: bool = True) -> None:
        self._serial += 1
        self._revisions[self._serial] = revision
        self.folder.write(_REVISION.format(self._serial), _encode_revision(revision))
        self._revisions = dict([*self._revisions.items()][-1 - (UNDO_DEPTH if undoable else 0) :])
        self._tidy()

    def roll_back(self) -> bool:
        """Drop the newest revision, unless it is the only one."""
        if len(self._revisions) < 2:
            return False
        self._revisions.popitem()
        self._tidy()
        return True

    def add_model(self, model: Model) -> str:
        content = model_to_json(model).encode()
        checksum = _checksum(content)
        if (name := _MODEL.format(checksum)) not in self.folder.sizes:
            self.folder.write(name, content)
            self._lost.discard(name)
        return checksum

    def model(self, checksum: str) -> Model | None:
        name = _MODEL.format(checksum)
        content = self._read(name, lambda content: _verified(content, checksum))
        with concerning(self.folder.path / name):
            return None if content is None else model_from_json(content)

    def add_demonstration(self, demonstration: Demonstration) -> int:
        """Keep it with all its ground, and give it a number."""
        size = sum(layer.nbytes for layer in demonstration.grid.layers.values())
        require_within("bytes of ground round the demonstration", size, MAX_DEMONSTRATION_BYTES)
        kept = len(self.revision.numbers) if self.revision else 0
        require_within("demonstrations in the store (forget some, or reset)", kept + 1, MAX_KEPT)
        require_within("bytes in the store (forget some)", sum(self.folder.sizes.values()), MAX_KEPT_BYTES)
        require_within(f"bytes unsaved ({self.folder.fault})", self.folder.unsaved_bytes, MAX_UNSAVED_BYTES)
        self._last_number += 1
        self.folder.write(_DEMONSTRATION.format(self._last_number), _encode_demonstration(demonstration))
        return self._last_number

    def demonstration(self, number: int) -> Demonstration | None:
        return self._read(_DEMONSTRATION.format(number), _decode_demonstration)

    def _numbered(self, section: str) -> list[int]:
        names = [name for name in self.folder.sizes if name.startswith(section) and _OURS.fullmatch(name)]
        return sorted(int(Path(name).stem) for name in names)

    def _read(self, name: str, decode: Callable[[bytes], T]) -> T | None:
        if name in self._lost:
            return None
        try:
            return decode(self.folder.read(name))
        except _OtherVersionError as error:
            raise MmpError(f"{self.folder.path / name}: {error}") from error
        except (*_DAMAGE, RuntimeError):  # zipfile raises that one for flags that it does not know
            self._lose(name)
            return None
        except OSError as error:
            raise MmpError(f"cannot read {self.folder.path / name}: {error.strerror}") from error

    def _lose(self, name: str) -> None:
        self._lost.add(name)
        if name not in self.folder.sizes:
            self.damage.append(f"{self.folder.path / name} is missing")
            return
        # All else goes with it, since what only the damaged file referred to would be tidied away.
        self._aside = self._aside or self.folder.set_aside("damaged")
        self.folder.remove(name)
        self.damage.append(f"{self.folder.path / name} is damaged, and was set aside in {self._aside}")

    def _tidy(self) -> None:
        """Remove what no revision needs: revisions first, so that none is left that lacks its files."""
        revisions = self._revisions.values()
        numbers = set(self.unlisted).union(*(revision.numbers for revision in revisions))
        needed = {*map(_REVISION.format, self._revisions), *map(_DEMONSTRATION.format, numbers)}
        needed |= {_MODEL.format(name) for revision in revisions for name in (revision.model, revision.base)}
        for name in sorted(filter(_OURS.fullmatch, self.folder.sizes.keys() - needed), reverse=True):
            self.folder.remove(name)
        self._aside = None
        self.folder.flush()


class _OtherVersionError(Exception):
    """Not damage: the file must stay where it is."""


def _require_version(document: dict[str, object]) -> None:
    if document["version"] != VERSION:
        raise _OtherVersionError(
            f"it has format version {document['version']}, and this release reads {VERSION}"
        )


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _verified(content: bytes, checksum: str) -> bytes:
    if _checksum(content) != checksum:
        raise ValueError("the checksum differs")
    return content


def _encode_revision(revision: Revision) -> bytes:
    """A line of JSON, and its checksum on another."""
    content = json.dumps({"version": VERSION, **asdict(revision)}).encode()
    return b"%b\n%b\n" % (content, _checksum(content).encode())


def _decode_revision(content: bytes) -> Revision:
    line, checksum = content.splitlines()
    fields = json.loads(_verified(line, checksum.decode()))
    _require_version(fields)
    del fields["version"]
    return Revision(**{**fields, "numbers": tuple(fields["numbers"])})


def _encode_demonstration(demonstration: Demonstration) -> bytes:
    """As `numpy.savez_compressed` would write it, but at the quickest level of compression."""
    grid, buffer = demonstration.grid, io.BytesIO()
    about = {
        "version": VERSION,
        "name": demonstration.name,
        "frame": grid.frame,
        "geometry": asdict(grid.geometry),
        "layers": [*grid.layers],
    }
    arrays = {"points": demonstration.points, "layers": np.array([*grid.layers.values()])}
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("about.json", json.dumps(about))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)
    return buffer.getvalue()


def _decode_demonstration(content: bytes) -> Demonstration:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        about = json.loads(archive.read("about.json"))
        _require_version(about)
        # Reading a member whole checks its CRC before NumPy trusts its header.
        points, layers = (np.load(io.BytesIO(archive.read(f"{name}.npy"))) for name in ("points", "layers"))
    grid = Grid(Geometry(**about["geometry"]), dict(zip(about["layers"], layers)), about["frame"])
    return Demonstration(points, grid, about["name"])
