"""Which files are a bag's."""

import re
from pathlib import Path

_BAG_FILE = re.compile(r"[^.].*\.((mcap|db3)(\.zstd)?|bag(\.active)?)", re.IGNORECASE)


def is_bag(source: str | Path) -> bool:
    """Whether `source` is meant as a bag: a folder, a bag's file, or its metadata.yaml."""
    path = Path(source)
    return path.is_dir() or path.name == "metadata.yaml" or bool(_BAG_FILE.fullmatch(path.name))


def bag_files(source: str | Path) -> list[Path]:
    """The files that hold a bag's messages. Of a file and its compressed twin, the plain one."""
    path = Path(source)
    folder = path.parent if path.name == "metadata.yaml" else path
    if not folder.is_dir():
        return [path]
    files = {file for file in folder.iterdir() if _BAG_FILE.fullmatch(file.name) and file.is_file()}
    return sorted(file for file in files if not (file.suffix == ".zstd" and file.with_suffix("") in files))
