"""Reading what is intact of a damaged bag file, front to back, without its index and without altering it."""

from __future__ import annotations

import bz2
import sqlite3
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import IO, Any, NamedTuple

import lz4.frame

from ..errors import MmpError
from ..limits import MAX_MESSAGE_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CUT_SHORT = "is cut short"
CORRUPT = "has lost a corrupt stretch"
CUT_OR_CORRUPT = "is cut short or corrupt"
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "zstd": zstd.ZstdDecompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}

OnDamage = Callable[[str], None]


class Record(NamedTuple):
    """One message as stored. `time` is when it was recorded, in nanoseconds."""

    topic: str
    type: str
    time: int
    data: bytes


def decompressed(data: bytes, compression: str) -> bytes:
    """As much as can be had, even of data that is cut short."""
    if compression in ("", "none"):
        return data
    try:
        return bytes(_DECOMPRESSORS[compression]().decompress(data, MAX_MESSAGE_BYTES))
    except (KeyError, OSError, RuntimeError, zstd.ZstdError):
        return b""


def unzip(source: Path, target: Path, on_damage: OnDamage) -> None:
    """Undo rosbag2's compression of a whole file."""
    with zstd.open(source) as packed, target.open("wb") as plain:
        try:
            while block := packed.read1(1 << 20):
                plain.write(block)
        except (EOFError, zstd.ZstdError):
            on_damage(CUT_SHORT)


def salvage(path: Path, on_damage: OnDamage) -> Iterator[Record]:
    """The messages of an MCAP, sqlite3 or ROS 1 file."""
    with path.open("rb") as file:
        magic = file.read(13)
        if magic.startswith(b"\x89MCAP0\r\n"):
            file.seek(8)
            yield from _McapScan(on_damage).records(file, path.stat().st_size)
        elif magic == b"#ROSBAG V2.0\n":
            yield from _ros1_records(file, {}, path.stat().st_size, on_damage)
        elif magic == b"SQLite format":
            yield from _sqlite_records(path, on_damage)
        elif magic:
            raise MmpError("this is not an MCAP, sqlite3 or ROS 1 bag")
        else:
            on_damage("is empty")


class _McapScan:
    """A record is an opcode, a length and a body, and a chunk's body holds records."""

    FOOTER, SCHEMA, CHANNEL, MESSAGE, CHUNK = 2, 3, 4, 5, 6

    def __init__(self, on_damage: OnDamage) -> None:
        self._on_damage = on_damage
        self._types: dict[int, str] = {}
        self._channels: dict[int, tuple[str, str]] = {}

    def records(self, file: IO[bytes], size: int, in_chunk: bool = False) -> Iterator[Record]:
        while len(head := file.read(9)) == 9:
            opcode, length = struct.unpack("<BQ", head)
            if opcode == self.FOOTER:
                return
            body = file.read(min(length, size - file.tell(), MAX_MESSAGE_BYTES))
            try:
                if opcode == self.CHUNK and not in_chunk:
                    yield from self._chunk(body, whole=len(body) == length)
                elif not opcode or len(body) < length:  # a power cut can leave zeros
                    break
                else:
                    yield from self._record(opcode, body)
            except (struct.error, KeyError):
                self._on_damage(CORRUPT)
        if not in_chunk:
            self._on_damage(CUT_SHORT)

    def _record(self, opcode: int, body: bytes) -> Iterator[Record]:
        if opcode == self.SCHEMA:
            self._types[struct.unpack_from("<H", body)[0]] = _text_at(body, 2)
        elif opcode == self.CHANNEL:
            channel, schema = struct.unpack_from("<HH", body)
            self._channels[channel] = _text_at(body, 4), self._types.get(schema, "")
        elif opcode == self.MESSAGE:
            channel, _, time, _ = struct.unpack_from("<HIQQ", body)
            yield Record(*self._channels[channel], time, body[22:])

    def _chunk(self, body: bytes, whole: bool) -> Iterator[Record]:
        size, checksum, name_length = struct.unpack_from("<QII", body, 16)
        content = decompressed(body[40 + name_length :], _text_at(body, 28))
        if whole and (len(content) != size or checksum not in (0, zlib.crc32(content))):
            self._on_damage(CORRUPT)
        else:
            yield from self.records(BytesIO(content), len(content), in_chunk=True)


def _text_at(body: bytes, offset: int) -> str:
    (length,) = struct.unpack_from("<I", body, offset)
    return body[offset + 4 : offset + 4 + length].decode(errors="replace")


def _ros1_records(
    file: IO[bytes], connections: dict[bytes, tuple[str, str]], size: int, on_damage: OnDamage | None
) -> Iterator[Record]:
    """A record is sized fields and sized data, and a chunk's data holds records (and no `on_damage`)."""

    def sized() -> tuple[bytes, bool]:
        (length,) = struct.unpack("<I", file.read(4))
        content = file.read(min(length, size - file.tell(), MAX_MESSAGE_BYTES))
        return content, len(content) == length

    try:
        while file.tell() < size:
            fields = _ros1_fields(sized()[0])
            data, whole = sized()
            if fields[b"op"] == b"\x05" and on_damage:
                content = decompressed(data, fields[b"compression"].decode())
                yield from _ros1_records(BytesIO(content), connections, len(content), None)
            elif fields[b"op"] == b"\x07" and whole:
                type_name = _ros1_fields(data)[b"type"].decode().replace("/", "/msg/")
                connections[fields[b"conn"]] = fields[b"topic"].decode(), type_name
            elif fields[b"op"] == b"\x02" and whole:
                seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
                yield Record(*connections[fields[b"conn"]], seconds * 10**9 + nanoseconds, data)
    except (struct.error, KeyError, UnicodeDecodeError):
        pass
    if on_damage:  # only a file with no sound index comes here
        on_damage(CUT_OR_CORRUPT)


def _ros1_fields(header: bytes) -> dict[bytes, bytes]:
    fields, at = {}, 0
    while at < len(header):
        (length,) = struct.unpack_from("<I", header, at)
        name, _, value = header[at + 4 : at + 4 + length].partition(b"=")
        fields[name], at = value, at + 4 + length
    return fields


def _sqlite_records(path: Path, on_damage: OnDamage) -> Iterator[Record]:
    """Row by row. Past a bad page, ever longer leaps look for the next good one."""
    query = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        try:
            # This makes SQLite read on, though the file is shorter than it says.
            database.execute("PRAGMA writable_schema = ON")
            topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise MmpError(f"no topics can be read from this database: {error}") from error
        last, leap = 0, 0
        while leap < 2**32:
            try:
                for row, topic, time, data in database.execute(query, (last + leap,)):
                    if row > last and topic in topics and isinstance(time, int) and isinstance(data, bytes):
                        last, leap = row, 0
                        yield Record(str(topics[topic][0]), str(topics[topic][1]), time, data)
                return
            except sqlite3.Error:
                on_damage(CUT_OR_CORRUPT)
                leap = 2 * leap + 1
