"""A folder that one process owns, and whose changes reach the disk in order, however late."""

from __future__ import annotations

import fcntl
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..errors import MmpError
from ..files.atomic import sync_folder, write_atomically


class Folder:
    """Changes are queued, and read back as if made. `flush` makes them, up to the first that fails.

    So the disk always holds a state that the owner once had, and a full disk loses nothing while it runs.
    Files are named "section/name".
    """

    def __init__(self, path: Path, sections: Sequence[str]) -> None:
        self.path, self._sections = path, sections
        self.fault: str | None = None  # why changes are waiting
        self.sizes: dict[str, int] = {}  # of every file, in bytes
        self.bytes = 0  # their sum
        self._unsaved: dict[str, bytes] = {}
        self._changes: deque[Callable[[], object]] = deque([self._prepare])
        self._lock: int | None = None
        with suppress(OSError):  # the first flush reports it
            path.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            self._claim()
        elif path.exists():
            raise MmpError(f"{path} is a file, and the store must be a folder")

    def close(self) -> None:
        self.flush()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    @property
    def unsaved_bytes(self) -> int:
        return sum(map(len, self._unsaved.values()))

    def is_unsaved(self, name: str) -> bool:
        return name in self._unsaved

    def read(self, name: str) -> bytes:
        return self._unsaved.get(name) or (self.path / name).read_bytes()

    def write(self, name: str, content: bytes) -> None:
        self.bytes += len(content) - self.sizes.get(name, 0)
        self.sizes[name], self._unsaved[name] = len(content), content
        self._changes.append(partial(self._write, name, content))

    def remove(self, name: str) -> None:
        self.bytes -= self.sizes.pop(name, 0)
        self._changes.append(partial(self._remove, name))

    def set_aside(self, why: str) -> Path:
        """Keep every file as it is now, in a sub-folder that is never touched again."""
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        when = time.strftime("%Y%m%d-%H%M%S", time.localtime(seconds))
        copy = self.path / "set-aside" / f"{when}.{nanoseconds // 1000:06d}-{why}"
        self._changes.append(partial(self._copy, [*self.sizes], copy))
        return copy

    def flush(self) -> bool:
        """Whether everything is now on disk."""
        try:
            while self._changes:
                self._changes[0]()
                self._changes.popleft()
        except MmpError as error:
            self.fault = str(error)
        except OSError as error:
            self.fault = f"cannot write {self.path}: {error.strerror or error}"
        else:
            self.fault = None
        return self.fault is None

    def _claim(self) -> None:
        """The lock is on the folder itself, so it works on a read-only disk, and ends with the process."""
        try:
            self._lock = os.open(self.path, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            files = [file for section in self._sections for file in self.path.glob(f"{section}/[!.]*")]
            self.sizes |= {f"{file.parent.name}/{file.name}": file.lstat().st_size for file in files}
            self.bytes = sum(self.sizes.values())
        except OSError as error:
            if self._lock is not None:
                os.close(self._lock)
            busy = isinstance(error, BlockingIOError)
            cause = "another trainer is using this store" if busy else error.strerror
            raise MmpError(f"{self.path}: {cause}") from error

    def _prepare(self) -> None:
        if self._lock is None:
            # If it exists by now it is someone else's, such as a disk that was mounted late.
            self.path.mkdir(parents=True)
            self._claim()
        for section in self._sections:
            (self.path / section).mkdir(exist_ok=True)
            for interrupted in self.path.glob(f"{section}/.*.tmp"):
                interrupted.unlink()
        sync_folder(self.path)
        sync_folder(self.path.parent)

    def _write(self, name: str, content: bytes) -> None:
        write_atomically(self.path / name, content)
        if self._unsaved.get(name) is content:
            del self._unsaved[name]

    def _remove(self, name: str) -> None:
        file = self.path / name
        file.unlink(missing_ok=True)
        sync_folder(file.parent)

    def _copy(self, names: list[str], copy: Path) -> None:
        """Links take no room, and are safe because files are replaced and never rewritten."""
        for section in self._sections:
            (copy / section).mkdir(parents=True, exist_ok=True)
        for name in names:
            try:
                os.link(self.path / name, copy / name)
            except (FileExistsError, FileNotFoundError):
                pass
            except OSError:  # FAT has no links
                write_atomically(copy / name, (self.path / name).read_bytes())
        for folder in (*(copy / section for section in self._sections), copy, copy.parent, self.path):
            sync_folder(folder)
