"""How often a site is found in a changed copy of its map, refused in another, and how long that takes.

python benchmarks/registration.py [ROUNDS]     MMP_SEED repeats a run
"""

from __future__ import annotations

import itertools
import math
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import data_folder, fresh_seed, ms, print_table

from mmp_planner_ros.files.maps import load_map
from mmp_planner_ros.files.scene import load_terrain
from mmp_planner_ros.grids import Grid, Pose
from mmp_planner_ros.grids.site import Site

sys.path.append(str(Path(__file__).resolve().parents[1] / "test" / "grids"))
from changed_maps import cluttered, cropped, error, moved, scanned

Case = tuple[str, str, Grid, Grid, Pose | None]  # kind, name, the site's grid, the present one, the true pose
REMAPPED = Pose(4.2, -2.7, math.radians(7))


def indoor(data: Path, rng: np.random.Generator) -> Iterator[Case]:
    maps = {path.parent.name: load_map(path) for path in sorted(data.glob("buildings/*/map.yaml"))}
    maps |= {name: load_map(data / "maps" / f"{name}.yaml") for name in ("depot", "warehouse")}
    for name, grid in maps.items():
        pose = Pose(*rng.uniform(-20, 20, 2), rng.uniform(-math.pi, math.pi))
        turned = moved(cluttered(grid, rng, 12), pose)
        yield "unmoved", name, grid, Grid(grid.geometry, grid.layers), Pose()
        yield "unmoved, pallets added", name, grid, cluttered(grid, rng, 12), Pose()
        yield "unmoved, pallets moved", name, cluttered(grid, rng, 12), cluttered(grid, rng, 12), Pose()
        yield "unmoved, 10 m crop", name, grid, cropped(grid, rng, 10), Pose()
        for nudge in (Pose(0.05), Pose(yaw=math.radians(0.5))):
            yield "5 cm or half a degree", name, grid, moved(grid, nudge), nudge
        yield "turned, pallets moved", name, cluttered(grid, rng, 12), turned, pose
        yield "turned, at 0.1 m", name, grid, moved(grid, pose, 0.1), pose
        yield "turned, 10 m crop", name, grid, cropped(turned, rng, 10), pose
        yield "turned, site from a 15 m crop", name, cropped(grid, rng, 15), turned, pose
        yield "turned, partly scanned", name, grid, scanned(turned, rng, 8), pose
        yield "turned, site partly scanned", name, scanned(grid, rng, 8), turned, pose
        for other in rng.choice([other for other in maps if other != name], 2, replace=False):
            names = f"{name}, {other}"
            yield "another building", names, grid, maps[other], None
            yield "another building, 10 m crop", names, grid, cropped(maps[other], rng, 10), None
            yield "another building, partly scanned", names, scanned(grid, rng, 3), maps[other], None
    for path in sorted(data.glob("sites/*/remapped/map.yaml")):
        name, again = path.parents[1].name, load_map(path)
        yield "mapped again", name, maps[name], again, REMAPPED
        for _ in range(3):
            yield "mapped again, 10 m crop", name, maps[name], cropped(again, rng, 10), REMAPPED


def outdoor(data: Path, rng: np.random.Generator) -> Iterator[Case]:
    scenes = {path.parent.name: load_terrain(path) for path in sorted(data.glob("campus/*/scene.yaml"))}
    for name, grid in scenes.items():
        gain = rng.uniform(0.6, 1.4)
        layers = {k: (gain * v + rng.normal(0, 10, v.shape)).clip(0, 255) for k, v in grid.layers.items()}
        yield "image, new exposure and noise", name, grid, Grid(grid.geometry, layers), Pose()
    for first, second in itertools.combinations(scenes, 2):
        yield "another image", f"{first}, {second}", scenes[first], scenes[second], None


def main(data: Path, rounds: int) -> None:
    seed = fresh_seed()
    print(f"Seed {seed}\n")
    rng = np.random.default_rng(seed)
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    errors, times = defaultdict(list), defaultdict(list)
    for kind, name, first, grid, truth in itertools.chain(
        *(indoor(data, rng) for _ in range(rounds)), outdoor(data, rng)
    ):
        site = Site.of(first)
        site.locate(first)  # a site builds its tables once
        began = time.process_time()
        match = site.locate(grid)
        times[kind].append(time.process_time() - began)
        if match.pose is None:
            outcome = "unsure" if match.plausible else "elsewhere"
        else:
            errors[kind].append(math.inf if truth is None else error(first, grid, match.pose, truth))
            outcome = "found" if errors[kind][-1] < 0.25 else "wrong"
        outcomes[kind][outcome] += 1
        if outcome == "wrong" or (truth is not None and outcome != "found"):
            print(f"{kind} ({name}): {match.reason or match.pose}", file=sys.stderr)
    rows = []
    for kind, counts in outcomes.items():
        cells = [str(counts[outcome]) for outcome in ("found", "wrong", "unsure", "elsewhere")]
        cells.append(f"{max(errors[kind]):.3f} m" if errors[kind] else "")
        rows.append([kind, *cells, ms(statistics.median(times[kind])), ms(max(times[kind]))])
    header = ["Case", "Found", "Wrong", "Unsure", "Another place", "Worst error", "Median CPU, ms", "Longest"]
    print_table(header, rows)


if __name__ == "__main__":
    if (folder := data_folder()) is None:
        sys.exit("the real data is absent: set MMP_DATA")
    main(folder, int(sys.argv[1]) if sys.argv[1:] else 1)
