"""What batch training gains from a second core: `python benchmarks/cores.py`, on a quiet machine."""

from __future__ import annotations

import statistics
from functools import partial

from timing import figure, fresh_seed, median_seconds

from mmp_planner_ros.generated.landscape import landscape
from mmp_planner_ros.learning.train import train

ROUTES = 32


def main() -> None:
    """All of `train`, features included. Both runs take the same steps and give the same model."""
    world = landscape(fresh_seed())
    run = partial(train, world.demonstrations(ROUTES), "batch")
    run()  # imports, and memory from the system
    # Taken in turns, so that a passing load slows both alike.
    times = [[median_seconds(partial(run, workers=count), 1) for count in (1, 2)] for _ in range(3)]
    one, two = map(statistics.median, zip(*times))
    print(f"Batch training on {ROUTES} routes takes {figure(one)} s on one core and {figure(two)} s on two.")


if __name__ == "__main__":
    main()
