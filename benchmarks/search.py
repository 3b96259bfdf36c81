"""`plan()` beside the fastest of pyastar2d and dijkstra3d, on generated costs that are new at every run.

The ends are random and at least half the map's side apart. No planner keeps anything between searches.
The peers solve an easier problem: they price a diagonal move like a straight one, and do not smooth.
"""

from __future__ import annotations

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from timing import Row, fresh_seed, report, run_measured

from mmp_planner_ros import plan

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
NOISE_SHARE = {"smooth": 0.0, "smooth with 30% noise": 0.3, "white noise": 1.0}
QUERIES = {300: 31, 1000: 15, 4000: 3}  # by the map's side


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
    planners = [plan, exact, *PEERS.values()]
    times = [[cpu_seconds(partial(planner, cost, *ends)) for planner in planners] for ends in queries]
    ours, ours_exact, *theirs = np.median(times, axis=0).tolist()
    peers = dict(zip(PEERS, theirs))
    fastest = min(peers, key=peers.__getitem__)
    shares = [plan(cost, *ends).cost / exact(cost, *ends).cost for ends in queries]
    note = (
        f"cost {statistics.median(shares):.3f} of the 8-neighbour optimum, at worst {max(shares):.3f}; "
        f"exact mode is {peers['pyastar2d'] / ours_exact:.3g}× pyastar2d"
    )
    case = f"{side}², {terrain}, {ratio}:1"
    return Row("`plan()`", case, ours, fastest, peers[fastest], peak_mb_of_one_plan(cost), note)


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(fresh_seed())
    for side in (300, 1000):
        for terrain in NOISE_SHARE:
            for ratio in (4, 40):
                yield compare(side, terrain, ratio, rng)
    for terrain in ("smooth", "white noise"):
        yield compare(4000, terrain, 10, rng)


if __name__ == "__main__":
    report(rows())
