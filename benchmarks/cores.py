"""What batch training gains from a second core: `python benchmarks/cores.py`, on a quiet machine."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from functools import partial

from timing import Row, fresh_seed, median_seconds, peak_mb, report

from mmp_planner_ros.generated.landscape import landscape
from mmp_planner_ros.learning.train import train

ROUTES = 32


def rows() -> Iterator[Row]:
    """All of `train`, features included. Both runs take the same steps and give the same model."""
    world = landscape(fresh_seed())
    run = partial(train, world.demonstrations(ROUTES), "batch")
    run()  # imports, and memory from the system
    # Taken in turns, so that a passing load slows both alike.
    times = [[median_seconds(partial(run, workers=count), 1) for count in (1, 2)] for _ in range(3)]
    one, two = map(statistics.median, zip(*times))
    case = "{} routes on {} × {} imagery, 2 threads".format(ROUTES, *world.grid.geometry.shape)
    yield Row("train --method batch", case, two, "1 thread", one, peak_mb())


if __name__ == "__main__":
    report(rows())
