"""Time every feature through every interface, and print the tables of docs/speed.md.

    python benchmarks/speed.py [--write] [PART...]

Run it on a quiet machine. Each part is a script beside this one, and runs in a process of its own.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from timing import HEADER, ROWS_FILE, Row, fresh_seed

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "speed.md"
PARTS = {
    "search": "The search",
    "nav2": "In Nav2's planner server",
    "learning": "Learning and costmaps",
    "cores": "The second core",
    "topics": "Through topics",
    "bags": "Bags",
    "commands": "Commands",
}


def machine() -> str:
    processor = re.search(r"^(?:model name|Model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"Measured on {cores} cores of {processor[1] if processor else platform.machine()} "
        f"with {memory:.0f} GB, Python {platform.python_version()} and NumPy {np.__version__}, "
        f"with `MMP_SEED={fresh_seed()}`."
    )


def measure(part: str) -> tuple[list[Row], str]:
    """A part's rows and, if it stopped short, its last words."""
    with NamedTemporaryFile("r") as collected:
        done = subprocess.run(
            [sys.executable, HERE / f"{part}.py"],
            env={**os.environ, ROWS_FILE: collected.name},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        rows = [Row(**json.loads(line)) for line in collected]
    sys.stderr.write(done.stderr)
    last_words = (done.stderr.strip().splitlines() or [f"status {done.returncode}"])[-1]
    return rows, last_words if done.returncode else ""


def table(rows: list[Row]) -> Iterator[str]:
    """In Markdown, without the columns that no row fills."""
    lines = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in (*HEADER.splitlines(), *map(str, rows))
    ]
    for cells in zip(*(column for column in zip(*lines) if any(column[2:]))):
        yield f"| {' | '.join(cells)} |"


def section(rows: list[Row], failure: str) -> str:
    paragraphs = ["\n".join(table(rows))] if rows else []
    if lost := [row for row in rows if row.peer_seconds and row.seconds and row.peer_seconds < row.seconds]:
        paragraphs.append(
            "The peer is faster at: " + "; ".join(f"{row.job} ({row.case})" for row in lost) + "."
        )
    if failure:
        paragraphs.append(f"{'Not finished' if rows else 'Not run'}: {failure}")
    return "\n\n".join(paragraphs)


def write(name: str, text: str) -> None:
    """Put `text` between the page's two marks of that name."""
    before, _, after = PAGE.read_text(encoding="utf-8").split(mark := f"<!-- {name} -->")
    PAGE.write_text(f"{before}{mark}\n\n{text}\n\n{mark}{after}", encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--write", action="store_true", help="put the parts that finish into docs/speed.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    print(machine(), flush=True)
    failures = 0
    for part in arguments.parts or PARTS:
        began = time.monotonic()
        rows, failure = measure(part)
        failures += bool(failure)
        print(f"\n## {PARTS[part]}\n\n{section(rows, failure)}", flush=True)
        print(f"({part} took {time.monotonic() - began:.0f} s)", file=sys.stderr)
        if arguments.write and not failure:
            write(part, section(rows, failure))
            write("machine", machine())
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
