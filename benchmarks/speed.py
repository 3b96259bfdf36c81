"""Time every feature through every interface, and print the tables of docs/speed.md.

    python benchmarks/speed.py [--write] [PART...]

Run it on a quiet machine. Each part is a script beside this one that prints its share of the page.
"""

from __future__ import annotations

import argparse
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from timing import fresh_seed

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "speed.md"
PARTS = {
    "search": ["search.py"],
    "nav2": ["nav2.py"],
    "learning": ["learning.py"],
    "topics": ["topics.py"],
    "growth": ["live.py", "growth"],
    "clouds": ["clouds.py"],
    "commands": ["commands.py"],
    "bags": ["bags.py"],
    "cores": ["cores.py"],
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
        script, *rest = PARTS[part]
        done = subprocess.run([sys.executable, HERE / script, *rest], stdout=subprocess.PIPE, text=True)
        print(f"\n## {part}\n\n{done.stdout.strip()}", flush=True)
        print(f"({part} took {time.monotonic() - began:.0f} s)", file=sys.stderr)
        if done.returncode:
            print(f"{part} did not finish", file=sys.stderr)
            failures += 1
        elif arguments.write:
            write(part, done.stdout.strip())
            write("machine", machine())
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
