"""What the benchmarks share: clocks, memory gauges, the data's folder and Markdown tables."""

from __future__ import annotations

import os
import secrets
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

MMP = (sys.executable, "-m", "mmp_planner_ros")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, each row as it arrives."""
    print("| " + " | ".join(header) + " |\n|---" + "|--:" * (len(header) - 1) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def figure(value: float) -> str:
    """To two significant digits, or else to a whole number."""
    return f"{value:#.2g}".rstrip(".") if value < 10 else f"{value:,.0f}"


def ms(seconds: float) -> str:
    return figure(1e3 * seconds)


def with_speedup(seconds: float, peer_seconds: float) -> str:
    return f"{ms(seconds)} ({figure(peer_seconds / seconds)}×)"


def span(values: Sequence[float]) -> str:
    low, high = figure(min(values)), figure(max(values))
    return low if low == high else f"{low}–{high}"


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median wall time of `work`."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def process_mb(pid: int, gauge: str = "VmHWM") -> float:
    """One of the kernel's gauges of a process's memory; by default, the most that it has held."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{gauge}:")[1].split()[0]) / 1024


def process_cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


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
