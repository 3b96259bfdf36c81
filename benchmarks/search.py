"""`plan()` beside the fastest of pyastar2d and dijkstra3d, on generated costs that are new at every run.

The ends are random and at least half the map's side apart. No planner keeps anything between searches.
The peers solve an easier problem: a diagonal move costs what a straight one does, and they do not smooth.
With the real data (see trained.py), it also times what directional cost adds on the sites.
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from timing import fresh_seed, print_table, run_measured, span, with_speedup
from trained import places, trained_costmap, trips

from mmp_planner_ros import plan
from mmp_planner_ros.planning.navigate import nav2_factor

try:
    from dijkstra3d import dijkstra
    from pyastar2d import astar_path
except ImportError:
    sys.exit("needs its peers: pip install pyastar2d dijkstra3d")

PEERS = (
    partial(astar_path, allow_diagonal=True),
    partial(dijkstra, connectivity=8),
    partial(dijkstra, connectivity=8, bidirectional=True),
)
NOISE_SHARE = {"smooth": 0.0, "50% noise": 0.5, "white noise": 1.0}
QUERIES = {300: 31, 1100: 21, 4000: 3}  # by the map's side
COST_RATIO = {300: 40, 1100: 40, 4000: 10}


def generated_cost(side: int, terrain: str, ratio: float, rng: np.random.Generator) -> np.ndarray:
    """Costs from 1 to `ratio`: hills about 50 cells across, mixed with noise from cell to cell."""
    hills = cv2.resize(rng.standard_normal((side // 50,) * 2), (side, side), interpolation=cv2.INTER_CUBIC)
    share = NOISE_SHARE[terrain]
    level = (1 - share) * (hills - hills.min()) / np.ptp(hills) + share * rng.random(hills.shape)
    return (1 + (ratio - 1) * level).astype(np.float32)


def far_ends(side: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    while True:
        ends = rng.integers(side, size=(2, 2))
        if np.hypot(*(ends[1] - ends[0])) >= side / 2:
            return [(row, col) for row, col in ends.tolist()]


def cpu_seconds(work: Callable[[], object]) -> float:
    """Every planner here runs on the calling thread alone."""
    began = time.thread_time()
    work()
    return time.thread_time() - began


def peak_mb_of_one_plan(cost: np.ndarray) -> float:
    """Of a whole process that loads the costs and plans from corner to corner."""
    script = (
        "import sys, numpy, mmp_planner_ros as mmp; cost = numpy.load(sys.argv[1]);"
        "mmp.plan(cost, (0, 0), (len(cost) - 1,) * 2)"
    )
    with tempfile.TemporaryDirectory() as folder:
        np.save(file := Path(folder) / "cost.npy", cost)
        return run_measured([sys.executable, "-c", script, file])[1]


def compare(cost: np.ndarray, rng: np.random.Generator) -> tuple[str, list[float]]:
    """The time beside the fastest peer's, and each route's cost as a share of the 8-neighbour optimum."""
    queries = [far_ends(len(cost), rng) for _ in range(QUERIES[len(cost)])]
    # The planners take turns at each query, so that a change in the machine's load reaches all alike.
    times = [[cpu_seconds(partial(each, cost, *ends)) for each in (plan, *PEERS)] for ends in queries]
    ours, *theirs = np.median(times, axis=0).tolist()
    shares = [plan(cost, *ends).cost / plan(cost, *ends, any_angle=False).cost for ends in queries]
    return with_speedup(ours, min(theirs)), shares


def on_generated_costs(rng: np.random.Generator) -> None:
    rows, shares = [], []
    for side, ratio in COST_RATIO.items():
        costs = [generated_cost(side, terrain, ratio, rng) for terrain in NOISE_SHARE]
        times, found = zip(*(compare(cost, rng) for cost in costs))
        shares += [share for each in found for share in each]
        rows.append([f"{side}², 1–{ratio}", *times, span([peak_mb_of_one_plan(cost) for cost in costs])])
    print_table(["Cells, costs", *map(str.capitalize, NOISE_SHARE), "MB"], rows)
    print(f"\nRoutes cost {np.median(shares):.3f} of the 8-neighbour optimum, at worst {max(shares):.3f}.")


def with_directional_cost(site: Path, rng: np.random.Generator) -> tuple[float, float, float]:
    """How many times as long `plan()` and `Navigator.route()` take with it, and a navigator's ms to make."""
    costmap = trained_costmap(site)
    cost = costmap.cost * nav2_factor(costmap.nav2_cost)
    directed, plain = costmap.navigator(), replace(costmap, drift=None).navigator()
    times = []
    for ends in islice(trips(site, costmap, rng), 21):
        cells = costmap.geometry.to_cells(ends)
        works = [partial(plan, cost, *cells, drift=drift) for drift in (costmap.drift, None)]
        works += [partial(directed.route, *ends), partial(plain.route, *ends), costmap.navigator]
        # In a new order each time, since each leaves the caches warm for the next.
        spent = {i: cpu_seconds(works[i]) for i in rng.permutation(len(works))}
        times.append([spent[i] for i in range(len(works))])
    planned, planned_plain, routed, routed_plain, made = np.median(times, axis=0).tolist()
    return planned / planned_plain, routed / routed_plain, 1e3 * made


def main() -> None:
    rng = np.random.default_rng(fresh_seed())
    on_generated_costs(rng)
    if sites := places("sites"):
        planned, routed, made = map(span, zip(*(with_directional_cost(site, rng) for site in sites)))
        print(f"On the sites, directional cost makes `plan()` take {planned} times as long.")
        print(f"A `Navigator` reads the map once, in {made} ms, and then takes {routed} times as long.")


if __name__ == "__main__":
    main()
