"""A recording on disk, as a stream of messages: MCAP, sqlite3 or ROS 1; one file or a folder of them."""

from __future__ import annotations

import shutil
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import yaml
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ..errors import MmpError
from ..limits import MAX_YAML_BYTES
from .names import bag_files
from .salvage import CORRUPT, Record, decompressed, salvage, unzip

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts so
_FEATURE_GRID = "std_msgs/Header header\nnav_msgs/MapMetaData info\nstring[] layers\nfloat32[] data"
_GRID_MAP_INFO = "float64 resolution\nfloat64 length_x\nfloat64 length_y\ngeometry_msgs/Pose pose"
_GRID_MAP = (
    "std_msgs/Header header\ngrid_map_msgs/GridMapInfo info\nstring[] layers\nstring[] basic_layers\n"
    "std_msgs/Float32MultiArray[] data\nuint16 outer_start_index\nuint16 inner_start_index"
)
# Bags of Humble and before hold no definitions, so we bring our own. ROS 1 keeps GridMap's header first
# within `info`, which is the same bytes.
_DEFINITIONS = {
    "grid_map_msgs/msg/GridMapInfo": _GRID_MAP_INFO,
    "grid_map_msgs/msg/GridMap": _GRID_MAP,
    "map_msgs/msg/OccupancyGridUpdate": (
        "std_msgs/Header header\nint32 x\nint32 y\nuint32 width\nuint32 height\nint8[] data"
    ),
    "mmp_planner_ros/msg/FeatureGrid": _FEATURE_GRID,
    "nav2_msgs/msg/CostmapMetaData": (
        "builtin_interfaces/Time map_load_time\nbuiltin_interfaces/Time update_time\nstring layer\n"
        "float32 resolution\nuint32 size_x\nuint32 size_y\ngeometry_msgs/Pose origin"
    ),
    "nav2_msgs/msg/Costmap": "std_msgs/Header header\nnav2_msgs/CostmapMetaData metadata\nuint8[] data",
    "nav2_msgs/msg/CostmapUpdate": (
        "std_msgs/Header header\nuint32 x\nuint32 y\nuint32 size_x\nuint32 size_y\nuint8[] data"
    ),
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "tf/msg/tfMessage": "geometry_msgs/TransformStamped[] transforms",
}


@cache
def typestore(ros1: bool = False) -> Typestore:
    """Every type that we read."""
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    for name, definition in _DEFINITIONS.items():
        if name not in store.types:
            store.register(get_types_from_msg(definition, name))
    return store


class Topic(NamedTuple):
    type: str
    messages: int


class _Part:
    """One file. It is read by its index in order of time, and front to back from wherever that fails."""

    def __init__(self, path: Path, on_damage: Callable[[str], None]) -> None:
        self._path, self._on_damage = path, on_damage
        with path.open("rb") as file:
            self.ros1 = file.read(7) == b"#ROSBAG"
        self.counts: Counter[tuple[str, str]] = Counter()
        self.start, self.end = 2**63, 0
        self._indexed = True
        try:
            with self._reader() as reader:
                for connection in reader.connections:
                    self.counts[connection.topic, connection.msgtype] += connection.msgcount
                self.start, self.end = reader.start_time, reader.end_time
        except Exception:  # rosbags lets through whatever a damaged file happens to provoke
            self._indexed = False
            for topic, type_name, time, _ in salvage(path, on_damage):
                self.counts[topic, type_name] += 1
                self.start, self.end = min(self.start, time), max(self.end, time)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        due = Counter({topic: count for (topic, _), count in self.counts.items() if topic in topics})
        given: Counter[str] = Counter()
        if self._indexed and due.total():
            with suppress(Exception), self._reader() as reader:  # as above
                wanted = [connection for connection in reader.connections if connection.topic in topics]
                for connection, time, data in reader.messages(wanted):
                    given[connection.topic] += 1
                    yield Record(connection.topic, connection.msgtype, time, data)
        if not due - given:
            return
        found: Counter[str] = Counter()
        for record in salvage(self._path, lambda _: None):
            found[record.topic] += 1
            if record.topic in topics and found[record.topic] > given[record.topic]:
                yield record
        if lost := (due - (found | given)).total():
            self._on_damage(f"{CORRUPT}, with {lost:,} of the messages needed")

    def _reader(self) -> Any:
        return rosbag1.Reader(self._path) if self.ros1 else rosbag2.Reader(self._path)


class Bag(ExitStack):
    """Use it in a `with` block. `warnings` says what is lost; the files are never written to.

    metadata.yaml is not needed, since a recorder that loses power does not write it.
    """

    def __init__(self, path: str | Path) -> None:
        super().__init__()
        self.path = Path(path)
        self._damage: dict[str, str] = {}  # by file name
        with ExitStack() as on_failure:
            on_failure.push(self)
            self._parts = self._open_parts()
            on_failure.pop_all()
        self.ros1 = self._parts[0].ros1
        self.start, self.end = self._parts[0].start, max(part.end for part in self._parts)  # nanoseconds
        counts = sum((part.counts for part in self._parts), Counter[tuple[str, str]]())
        self.topics = {topic: Topic(type_name, n) for (topic, type_name), n in sorted(counts.items())}

    @property
    def warnings(self) -> list[str]:
        return [f"{name} {damage}" for name, damage in self._damage.items()]

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for part in self._parts:
            yield from part.records(topics)

    def message(self, record: Record) -> Any:
        store, data = typestore(self.ros1), record.data
        try:
            if self.ros1:
                return store.deserialize_ros1(data, record.type)
            return store.deserialize_cdr(
                decompressed(data, "zstd") if data[:4] == _ZSTD_MAGIC else data, record.type
            )
        except Exception as error:  # as for a damaged file
            raise MmpError(f"the bytes are not a {record.type}") from error

    def serialised(self, record: Record) -> bytes:
        """A ROS 2 message as it goes on the wire, checked and uncompressed."""
        return bytes(typestore().serialize_cdr(self.message(record), record.type))

    def _open_parts(self) -> list[_Part]:
        if not self.path.exists():
            raise MmpError(f"{self.path}: no such file or folder")
        files = bag_files(self.path)
        if not files:
            inside = [entry for entry in sorted(self.path.iterdir()) if _looks_like_a_source(entry)]
            hint = f"; did you mean {inside[-1]}?" if inside else ""
            raise MmpError(f"{self.path}: the folder holds no .mcap, .db3 or .bag file{hint}")
        parts, faults = [], []
        for file in files:
            try:
                parts.append(self._open_part(file))
            except (MmpError, OSError, sqlite3.Error) as error:
                reason = getattr(error, "strerror", None) or error
                faults.append(f"{file}: {reason}")
                self._damage[file.name] = f"is left out: {reason}"
        if not parts:
            raise MmpError(faults[0])
        self._note_missing(files, sum(part.counts.total() for part in parts))
        if len({part.ros1 for part in parts if part.counts}) > 1:
            raise MmpError(f"{self.path}: the folder mixes ROS 1 and ROS 2 files; give each on its own")
        return sorted(parts, key=lambda part: part.start)

    def _open_part(self, file: Path) -> _Part:
        def on_damage(damage: str) -> None:
            self._damage.setdefault(file.name, f"{damage}; what is intact is read")

        readable, journal = file, Path(f"{file}-wal")
        if file.suffix == ".zstd":
            readable = self._scratch() / file.stem
            unzip(file, readable, on_damage)
        elif journal.is_file() and journal.stat().st_size:
            # An interrupted recording's last messages are in the journal. Merging it writes, so use a copy.
            readable = Path(shutil.copyfile(file, self._scratch() / file.name))
            shutil.copyfile(journal, f"{readable}-wal")
            with suppress(sqlite3.Error), closing(sqlite3.connect(readable)) as database:
                database.execute("PRAGMA journal_mode = DELETE")
        part = _Part(readable, on_damage)
        if file.name in self._damage and part.counts:
            kept = f"{part.counts.total():,} messages over {(part.end - part.start) / 1e9:.1f} s"
            self._damage[file.name] += f" ({kept}), and the rest is lost"
        return part

    def _scratch(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory(prefix="mmp-")))

    def _note_missing(self, files: list[Path], messages: int) -> None:
        """Name the files that metadata.yaml lists and the folder lacks, unless they were only renamed."""
        metadata = (self.path if self.path.is_dir() else self.path.parent) / "metadata.yaml"
        if self.path.is_dir() or self.path == metadata:
            have = {file.name.removesuffix(".zstd") for file in files}
            with suppress(OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
                if metadata.stat().st_size <= MAX_YAML_BYTES:
                    listed = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]
                    names = [Path(name).name for name in listed["relative_file_paths"]]
                    whole = len(files) >= len(names) or messages >= listed.get("message_count", 0) > 0
                    for name in names:
                        if not whole and name.removesuffix(".zstd") not in have:
                            self._damage[name] = "is missing, and its part of the recording with it"


def _looks_like_a_source(path: Path) -> bool:
    return path.name == "scene.yaml" or (path / "metadata.yaml").is_file()
