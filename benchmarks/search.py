"""`plan()` beside the fastest of pyastar2d and dijkstra3d, on generated costs that are new at every run.

The ends are random and at least half the map's side apart. No planner keeps anything between searches.
The peers solve an easier problem: a diagonal move costs what a straight one does, and they do not smooth.
With the real data (see trained.py), it also times what direction adds on the sites.
"""

from __future__ import annotations

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from timing import Row, duration, fresh_seed, report, run_measured
from trained import places, trained_costmap, trips

from mmp_planner_ros import plan
from mmp_planner_ros.planning.navigate import nav2_factor

try:
    from dijkstra3d import dijkstra
    from pyastar2d import astar_path
except ImportError:
    sys.exit("needs its peers: pip install pyastar2d dijkstra3d")

Planner = Callable[[np.ndarray, tuple[int, int], tuple[int, int]], object]
PEERS: dict[str, Planner] = {
    "pyastar2d": partial(astar_path, allow_diagonal=True),
    "dijkstra3d": partial(dijkstra, connectivity=8),
    "dijkstra3d, two-ended": partial(dijkstra, connectivity=8, bidirectional=True),
}
NOISE_SHARE = {"smooth": 0.0, "50% noise": 0.5, "white noise": 1.0}
QUERIES = {300: 31, 1100: 21, 4000: 3}  # by the map's side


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


def compare(side: int, terrain: str, ratio: int, rng: np.random.Generator) -> Row:
    cost = generated_cost(side, terrain, ratio, rng)
    queries = [far_ends(side, rng) for _ in range(QUERIES[side])]
    exact = partial(plan, any_angle=False)

    # The planners take turns at each query, so that a change in the machine's load reaches all alike.
    planners = [plan, *PEERS.values()]
    times = [[cpu_seconds(partial(planner, cost, *ends)) for planner in planners] for ends in queries]
    ours, *theirs = np.median(times, axis=0).tolist()
    peers = dict(zip(PEERS, theirs))
    fastest = min(peers, key=peers.__getitem__)
    shares = [plan(cost, *ends).cost / exact(cost, *ends).cost for ends in queries]
    note = f"cost {statistics.median(shares):.3f} of the 8-neighbour optimum, at worst {max(shares):.3f}"
    case = f"{side}², {terrain}, {ratio}:1"
    return Row("`plan()`", case, ours, fastest, peers[fastest], peak_mb_of_one_plan(cost), note)


def with_direction(site: Path, rng: np.random.Generator) -> Iterator[Row]:
    """`plan()` reads the whole grid each time, and a `Navigator` only when it is made."""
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
    case = f"{site.name}, {cost.shape[1]}×{cost.shape[0]}, with direction"
    yield Row("`plan()`", case, planned, note=f"{planned / planned_plain:.2f}× as long as without")
    note = f"{routed / routed_plain:.2f}× as long as without; the navigator takes {duration(made)} to make"
    yield Row("`Navigator.route()`", case, routed, note=note)


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(fresh_seed())
    for side in (300, 1100):
        for terrain in NOISE_SHARE:
            yield compare(side, terrain, 40, rng)
    for terrain in ("smooth", "white noise"):
        yield compare(4000, terrain, 10, rng)
    for site in places("sites"):
        yield from with_direction(site, rng)


if __name__ == "__main__":
    report(rows())
