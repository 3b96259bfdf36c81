"""Which files are a bag's, and whether they can be read here. This module alone needs no rosbags."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

from ..errors import MmpError
from ..files.geotiff import geotiffs

OLDEST_ROSBAGS = (0, 11, 9)
_BAG_FILE = re.compile(r"[^.].*\.((mcap|db3)(\.zstd)?|bag(\.active)?)", re.IGNORECASE)


def is_bag(source: str | Path) -> bool:
    """Whether `source` is meant as a bag: its file, its metadata.yaml, or any folder not of GeoTIFFs."""
    path = Path(source)
    if path.is_dir():
        return bool(bag_files(path)) or not geotiffs(path)
    return path.name == "metadata.yaml" or bool(_BAG_FILE.fullmatch(path.name))


@contextmanager
def needing_rosbags() -> Iterator[None]:
    """Put it round an import of the bag reader, which then fails with what to install."""
    wanted = f"rosbags>={'.'.join(map(str, OLDEST_ROSBAGS))}"
    advice = f'pip install "{wanted}" lz4 "backports.zstd; python_version<\'3.14\'"'
    with suppress(metadata.PackageNotFoundError):
        version = metadata.version("rosbags")
        if tuple(map(int, re.findall(r"\d+", version))) < OLDEST_ROSBAGS:
            raise MmpError(f"rosbags {version} is too old to read bags: {advice}")
    try:
        yield
    except ImportError as error:
        raise MmpError(f"reading bags needs {error.name or 'rosbags'}: {advice}") from error


def bag_files(source: str | Path) -> list[Path]:
    """The files that hold a bag's messages. Of a file and its compressed twin, the plain one."""
    path = Path(source)
    folder = path.parent if path.name == "metadata.yaml" else path
    if not folder.is_dir():
        return [path]
    files = {file for file in folder.iterdir() if _BAG_FILE.fullmatch(file.name) and file.is_file()}
    return sorted(file for file in files if not (file.suffix == ".zstd" and file.with_suffix("") in files))
