"""Writing a file so that a crash or a power cut leaves the old one or the new one, never a part."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..errors import MmpError


def write_atomically(path: str | Path, data: bytes | str) -> None:
    """Replace the file at `path`; text is UTF-8. Any failure, a full disk included, is an MmpError."""
    content = data.encode(errors="replace") if isinstance(data, str) else data
    with _explained(path):
        if _is_stream(Path(path)):
            with Path(path).open("ab") as stream:
                stream.write(content)
            return
        target = Path(os.path.realpath(path))  # a link keeps pointing at its file
        with _scratch_beside(target) as file:
            file.write(content)
            file.flush()
            if target.exists():
                os.fchmod(file.fileno(), target.stat().st_mode & 0o777)
            os.fsync(file.fileno())
            Path(file.name).replace(target)
        sync_folder(target.parent)


def require_writable(path: str | Path) -> None:
    """Fail now, and not after long work, if `write_atomically` would. Nothing is changed."""
    with _explained(path):
        if Path(path).is_dir():
            raise MmpError(f"cannot write {path}: it is a folder")
        if not _is_stream(Path(path)):
            with _scratch_beside(Path(os.path.realpath(path))):
                pass


def sync_folder(folder: Path) -> None:
    """Make the renames and removals in `folder` survive a power cut."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def _is_stream(path: Path) -> bool:
    """Whether this is the like of /dev/stdout, which must be written to and never replaced."""
    names_a_descriptor = str(path).startswith(("/dev/std", "/dev/fd/"))  # which may lead to a plain file
    return names_a_descriptor or path.is_char_device() or path.is_fifo()


@contextmanager
def _scratch_beside(target: Path) -> Iterator[BinaryIO]:
    scratch = target.with_name(f".{secrets.token_hex(6)}.tmp")
    with scratch.open("xb") as file:
        try:
            yield file
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise MmpError(f"cannot write {path}: there is no folder {Path(path).parent}") from error
    except OSError as error:
        raise MmpError(f"cannot write {path}: {error.strerror or error}") from error
