"""What the speed benchmarks share: one kind of row, the clocks, and the table."""

from __future__ import annotations

import json
import os
import resource
import secrets
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

ROWS_FILE = "MMP_BENCHMARK_ROWS"  # set by speed.py, to collect the rows of the benchmarks that it runs
HEADER = """\
| Job | Case | Time | Peer | Peer's time | Speed-up | Peak memory | Note |
|---|---|--:|---|--:|--:|--:|---|"""


@dataclass(frozen=True)
class Row:
    """One median time, beside a peer's from the same run where there is one."""

    job: str
    case: str
    seconds: float | None
    peer: str = ""
    peer_seconds: float | None = None
    peak_mb: float | None = None
    note: str = ""

    def __str__(self) -> str:
        gain = f"{self.peer_seconds / self.seconds:.3g}×" if self.peer_seconds and self.seconds else ""
        peak = f"{self.peak_mb:.0f} MB" if self.peak_mb else ""
        cells = (
            self.job,
            self.case,
            duration(self.seconds),
            self.peer,
            duration(self.peer_seconds),
            gain,
            peak,
        )
        return f"| {' | '.join([*cells, self.note])} |"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median wall time of `work`."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def peak_mb() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def run_measured(command: Sequence[str | Path]) -> tuple[float, float]:
    """The wall seconds and the peak MB of a command, which must succeed."""
    # A child's peak starts from its parent's size, so a small process in between starts it and measures.
    measure = (
        "import resource, subprocess, sys, time; began = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    done = subprocess.run([sys.executable, "-S", "-c", measure, *command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak


def data_folder() -> Path | None:
    """The real data, where it is present."""
    folder = Path(os.environ.get("MMP_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
    return folder if folder.is_dir() else None


def fresh_seed() -> int:
    """A new seed for every run, so that nothing is tuned to one input. MMP_SEED repeats a run."""
    return int(os.environ.setdefault("MMP_SEED", str(secrets.randbelow(1_000_000))))


def report(rows: Iterable[Row]) -> None:
    """Print the table as its rows arrive, or hand them to speed.py."""
    collected = os.environ.get(ROWS_FILE)
    if not collected:
        print(HEADER)
    for row in rows:
        print(row, flush=True)
        if collected:
            with Path(collected).open("a") as file:
                print(json.dumps(asdict(row)), file=file)
