"""The store's files, to bytes and back. Format 1 is still read."""

from __future__ import annotations

import hashlib
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from ..demonstrations.demonstration import Demonstration
from ..grids import Geometry, Grid

VERSION = 2

SECTIONS = ("demonstrations", "grids", "models", "parts", "revisions")
REVISION = "revisions/{:08d}.json"
TRIP = "demonstrations/{:06d}.npz"
GRID = "grids/{}.npz"  # these three are named by their checksum
MODEL = "models/{}.json"
PART = "parts/{}.txt"
OURS = re.compile(
    r"revisions/\d{8,}\.json|demonstrations/\d{6,}\.npz|grids/[0-9a-f]{16}\.npz"
    r"|models/[0-9a-f]{16}\.json|parts/[0-9a-f]{16}\.txt"
)
# What decoding a damaged file raises. zipfile raises the last for flags that it does not know.
DAMAGE = (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError)

# The JSON values that a model's file leaves to parts: long packed arrays, and the routes that it remembers.
_SHARED = re.compile(rb'"[A-Za-z0-9+/=]{4000,}"|\{"name": "trip \d+", "corners": [^{}]*\}')
_PART = re.compile(rb'\{"part": "([0-9a-f]{16})"\}')


class OtherVersionError(Exception):
    """Not damage: the file must stay where it is."""


@dataclass(frozen=True)
class Revision:
    """The state after one change: `model` is `base` plus an online step for each of `numbers[covered:]`."""

    change: str  # in words
    model: str  # models are named by their checksum
    base: str
    numbers: tuple[int, ...] = ()  # of the trips kept, ascending
    covered: int = 0
    refitted: bool = False  # the base was trained on `numbers[:covered]`, and not loaded from a file
    last_number: int = 0  # the highest ever given
    version: int = VERSION


class TripFile(NamedTuple):
    """`grid` is the checksum of a grid's file. In format 1 it is empty: the trip's file has the grid."""

    fields: dict[str, Any]
    grid: str
    frame: str

    def on(self, grid: Grid) -> Demonstration:
        return Demonstration(grid=grid, **self.fields)


def name_of(number: int) -> str:
    return f"trip {number}"


def numbers_in(section: str, names: Iterable[str]) -> list[int]:
    """The numbers of a section's files, ascending."""
    ours = (name for name in names if name.startswith(section) and OURS.fullmatch(name))
    return sorted(int(name.partition("/")[2].partition(".")[0]) for name in ours)


def checksum_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def verified(content: bytes, checksum: str) -> bytes:
    if checksum_of(content) != checksum:
        raise ValueError("the checksum differs")
    return content


# Revisions


def encode_revision(revision: Revision) -> bytes:
    """A line of JSON, with the numbers as ranges, and its checksum on another."""
    numbers = np.array(revision.numbers, int)
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1)
    ranges = [run[[0, -1]].tolist() for run in runs if len(run)]
    content = json.dumps({**vars(revision), "version": VERSION, "numbers": ranges}).encode()
    return b"%b\n%b\n" % (content, checksum_of(content).encode())


def decode_revision(content: bytes) -> Revision:
    line, checksum = content.splitlines()
    entry = _versioned(verified(line, checksum.decode()))
    numbers = entry["numbers"]
    if entry["version"] > 1:
        numbers = [number for first, last in numbers for number in range(first, last + 1)]
    return Revision(**{**entry, "numbers": tuple(numbers)})


# Models


def split_model(text: bytes) -> tuple[bytes, dict[str, bytes]]:
    """A model file without its parts, and those by checksum. Successive models share most of them."""
    parts = {}

    def taken_out(match: re.Match[bytes]) -> bytes:
        parts[checksum := checksum_of(match[0])] = match[0]
        return b'{"part": "%b"}' % checksum.encode()

    return _SHARED.sub(taken_out, text), parts


def parts_in(content: bytes) -> list[str]:
    return [checksum.decode() for checksum in _PART.findall(content)]


def join_model(content: bytes, parts: Mapping[str, bytes]) -> bytes:
    return _PART.sub(lambda match: parts[match[1].decode()], content)


# Trips and their grids


def encode_trip(trip: Demonstration, grid: str) -> bytes:
    values = {field.name: getattr(trip, field.name) for field in fields(trip) if field.name != "grid"}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    plain = {name: value for name, value in values.items() if name not in arrays}
    return _archive({"grid": grid, "frame": trip.grid.frame, "fields": plain, "arrays": [*arrays]}, arrays)


def decode_trip(content: bytes, number: int) -> TripFile:
    about, array = _opened(content)
    if about["version"] == 1:  # which cut every drive into pieces
        intent = "stretch" if about["name"].startswith("drive") else "route"
        about |= {"grid": "", "fields": {"intent": intent}, "arrays": ["points"]}
    values = about["fields"] | {name: array(name) for name in about["arrays"]} | {"name": name_of(number)}
    return TripFile(values, about["grid"], about["frame"])


def checksum_of_grid(grid: Grid) -> str:
    digest = hashlib.sha256(json.dumps(_about(grid)).encode())
    for layer in grid.layers.values():
        digest.update(np.ascontiguousarray(layer).data)
    return digest.hexdigest()[:16]


def encode_grid(grid: Grid) -> bytes:
    return _archive(_about(grid), {str(at): layer for at, layer in enumerate(grid.layers.values())})


def decode_grid(content: bytes) -> Grid:
    about, array = _opened(content)
    layers = array("layers") if about["version"] == 1 else map(array, map(str, range(len(about["layers"]))))
    return Grid(Geometry(**about["geometry"]), dict(zip(about["layers"], layers)), about["frame"])


def _about(grid: Grid) -> dict[str, Any]:
    return {"frame": grid.frame, "geometry": asdict(grid.geometry), "layers": [*grid.layers]}


def _archive(about: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    """As `numpy.savez_compressed` would write it, but at the quickest level of compression."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("about.json", json.dumps({"version": VERSION, **about}))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)
    return buffer.getvalue()


def _opened(content: bytes) -> tuple[dict[str, Any], Callable[[str], Any]]:
    """An archive's JSON, and a reader of its arrays."""
    archive = zipfile.ZipFile(io.BytesIO(content))

    def array(name: str) -> Any:
        # Reading a member whole checks its CRC before NumPy trusts its header.
        return np.load(io.BytesIO(archive.read(f"{name}.npy")))

    return _versioned(archive.read("about.json")), array


def _versioned(text: bytes) -> dict[str, Any]:
    entry: dict[str, Any] = json.loads(text)
    if entry["version"] not in (1, VERSION):
        raise OtherVersionError(
            f"it has format version {entry['version']}, and this release reads up to {VERSION}"
        )
    return entry
