"""Training from a generated bag: odometry at 10 Hz and a rolling 200 × 200 × 8 GridMap at 2 Hz.

    python benchmarks/bags.py [MINUTES]

The drive takes 154 MB of temporary disk a minute. It is timed beside one a tenth as long.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from timing import Row, fresh_seed, report, run_measured

from mmp_planner_ros.codecs.grids import decode_grid
from mmp_planner_ros.demo.recording import rolling_drive, tour, write_bag
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.generated.world import World
from mmp_planner_ros.grids.fusion import MapFusion
from mmp_planner_ros.grids.transforms import Transforms

WINDOW = (200, 200)
MMP = (sys.executable, "-m", "mmp_planner_ros")


def training(world: World, minutes: float, seed: int) -> Row:
    """The whole command, start-up included, on a drive at 1 m/s."""
    with TemporaryDirectory(prefix="mmp-") as folder:
        bag = write_bag(
            Path(folder, "drive"), rolling_drive(world.grid, tour(world, 60 * minutes, seed), WINDOW)
        )
        seconds, peak = run_measured(
            [*MMP, "train", bag, "--method", "online", "-o", Path(folder, "model.json")]
        )
    case = f"{minutes:g} min of a 200×200×8 GridMap at 2 Hz"
    return Row(
        "`mmp train --method online`",
        case,
        seconds,
        peak_mb=peak,
        note=f"{60 * minutes / seconds:.0f}× real time",
    )


def remembering(world: World, seed: int) -> Row:
    """What the costmap node does with each grid before it derives features."""
    ground, times = MapFusion(Transforms()), []
    for _, topic, message in rolling_drive(world.grid, tour(world, 100, seed), WINDOW):
        if topic == "/grid_map":
            began = time.perf_counter()
            ground.add(topic, *decode_grid(message))
            extent, changed = ground.changes()
            ground.read(extent.crop(changed) if changed else extent)
            times.append(time.perf_counter() - began)
    return Row("decode, remember, read what changed", "a rolling 200×200×8 GridMap", median(times))


def rows(minutes: float) -> Iterator[Row]:
    seed = fresh_seed()
    world = planted_world(seed, (1500, 1500), resolution=0.1)
    yield remembering(world, seed)
    yield training(world, minutes / 10, seed)
    yield training(world, minutes, seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "minutes", type=float, nargs="?", default=10.0, help="length of the drive (default: 10)"
    )
    report(rows(parser.parse_args().minutes))
