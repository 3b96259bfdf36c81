"""Training from a generated bag: odometry at 10 Hz and a rolling 200 × 200 × 8 GridMap at 2 Hz.

    python benchmarks/bags.py [MINUTES]

The drive takes 154 MB of temporary disk a minute. It is timed beside one a tenth as long.
"""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from timing import MMP, figure, fresh_seed, ms, run_measured

from mmp_planner_ros.codecs.grids import decode_grid
from mmp_planner_ros.demo.recording import rolling_drive, tour, write_bag
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.generated.world import World
from mmp_planner_ros.grids.fusion import MapFusion
from mmp_planner_ros.grids.transforms import Transforms

WINDOW = (200, 200)


def training(world: World, minutes: float, seed: int) -> str:
    """The whole command, start-up included, on a drive at 1 m/s."""
    with TemporaryDirectory(prefix="mmp-") as folder:
        bag = write_bag(
            Path(folder, "drive"), rolling_drive(world.grid, tour(world, 60 * minutes, seed), WINDOW)
        )
        seconds, peak = run_measured(
            [*MMP, "train", bag, "--method", "online", "-o", Path(folder, "model.json")]
        )
    return f"{figure(seconds)} s ({peak:.0f} MB) for {minutes:g} min"


def remembering(world: World, seed: int) -> float:
    """The seconds that the costmap node spends on each grid before it derives features."""
    fusion, times = MapFusion(Transforms()), []
    for _, topic, message in rolling_drive(world.grid, tour(world, 100, seed), WINDOW):
        if topic == "/grid_map":
            began = time.perf_counter()
            fusion.add(topic, *decode_grid(message))
            extent, changed = fusion.changes()
            fusion.read(extent.crop(changed) if changed else extent)
            times.append(time.perf_counter() - began)
    return median(times)


def main(minutes: float) -> None:
    seed = fresh_seed()
    world = planted_world(seed, (1500, 1500), resolution=0.1)
    short, long = (training(world, length, seed) for length in (minutes / 10, minutes))
    print("Online training on a bag with a rolling 200×200×8 GridMap at 2 Hz takes")
    print(f"{short} of driving, and {long}.")
    print(f"Decoding and remembering one grid takes {ms(remembering(world, seed))} ms.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "minutes", type=float, nargs="?", default=10.0, help="length of the drive (default: 10)"
    )
    main(parser.parse_args().minutes)
