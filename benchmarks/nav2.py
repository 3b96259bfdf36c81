"""MmpPlanner with trained models beside Nav2's planners, in one real planner_server: median `planning_time`.

Needs a sourced Nav2, this package built with its plugins, and the real data (see trained.py).

After a trip's first plan the robot moves a metre and three people enter the map. After another metre those
leave and three others enter. Each time, all planners plan from there: for one MmpPlanner that is a replan,
and for a second it is a first plan.
"""

from __future__ import annotations

import math
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
from timing import fresh_seed, ms, print_table, with_speedup
from trained import places, trained_costmap, trips

from mmp_planner_ros import load_scene
from mmp_planner_ros.costs.costmap import Costmap
from mmp_planner_ros.planning.navigate import nav2_factor
from mmp_planner_ros.planning.search import trace

sys.path.append(str(Path(__file__).resolve().parents[1] / "test" / "nav2"))
try:
    from stack import MMP, Plan, Stack, learned_costmap, occupancy_grid
except (ImportError, LookupError) as error:
    sys.exit(f"needs a sourced Nav2, and this package built on it: {error}")

NAVFN = {"plugin": "nav2_navfn_planner::NavfnPlanner"}
PEERS = {
    "NavFnAStar": {**NAVFN, "use_astar": True},
    "NavFn": NAVFN,
    # Its limits are lifted, so that it finishes the long routes.
    "Smac2D": {"plugin": "nav2_smac_planner::SmacPlanner2D", "max_iterations": -1, "max_planning_time": 30.0},
    "ThetaStar": {"plugin": "nav2_theta_star_planner::ThetaStarPlanner"},
}
PLANNERS = {"Replan": MMP, "First": {**MMP}, **PEERS}
TITLES = {"NavFn": "NavFn", "NavFnAStar": "NavFn A*", "Smac2D": "Smac 2D", "ThetaStar": "Theta*"}
TRIPS = 11
PEOPLE = 3


class Step(NamedTuple):
    plans: dict[str, Plan]
    excess: float  # of the replan's cost over the first plan's, as a share


def with_people(occupancy: np.ndarray, costmap: Costmap, rng: np.random.Generator) -> np.ndarray:
    """Squares of 0.3 m, anywhere on open ground."""
    crowded, half = occupancy.copy(), round(0.15 / costmap.geometry.resolution)
    for row, col in rng.choice(np.argwhere(costmap.nav2_cost == 0), PEOPLE):
        crowded[max(row - half, 0) : row + half, max(col - half, 0) : col + half] = 100
    return crowded


def route_cost(plan: Plan, costmap: Costmap, nav2_cost: np.ndarray) -> float:
    pieces = trace(costmap.geometry.to_cells(plan.points), nav2_cost.shape)
    cost = costmap.cost.ravel()[pieces.cells] * nav2_factor(np.minimum(nav2_cost.ravel()[pieces.cells], 252))
    return float(cost @ pieces.efforts(costmap.drift))


def answers_from(
    stack: Stack, start: np.ndarray, goal: np.ndarray, rng: np.random.Generator
) -> dict[str, Plan]:
    """In a new order each time, since a planner leaves the caches warm for the next."""
    return {name: stack.plan(start, goal, name) for name in map(str, rng.permutation(list(PLANNERS)))}


def drive(stack: Stack, site: Path, costmap: Costmap, rng: np.random.Generator) -> Iterator[list[Step]]:
    """For each trip that nobody blocks, its two steps."""
    occupancy = load_scene(site / "scene.yaml").grid.layers["occupancy"]
    placement = costmap.geometry.resolution, costmap.geometry.origin
    drift = () if costmap.drift is None else costmap.drift
    stack.give_learned(learned_costmap(costmap.cost, *placement, drift=drift, neutral=costmap.neutral))
    for start, goal in trips(site, costmap, rng):
        stack.give_map(occupancy_grid(occupancy, *placement))
        last, steps = stack.plan(start, goal, "Replan"), []
        while len(steps) < 2 and not last.error:
            stack.plan(start, start, "First")  # so that it forgets the goal
            moved = last.points[round(1 / costmap.geometry.resolution)] + rng.normal(0, 0.02, 2)
            nav2_cost = stack.give_map(occupancy_grid(with_people(occupancy, costmap, rng), *placement))
            plans = answers_from(stack, moved, goal, rng)
            if not (last := plans["Replan"]).error:
                again, fresh = (route_cost(plans[name], costmap, nav2_cost) for name in ("Replan", "First"))
                steps.append(Step(plans, again / fresh - 1))
        if len(steps) == 2:
            yield steps


class Result(NamedTuple):
    """Median seconds of ours and of the fastest peer."""

    ours: float
    theirs: float
    peer: str


def result(ours: str, steps: Sequence[Step]) -> Result:
    solved = {name: [s.plans[name].seconds for s in steps if not s.plans[name].error] for name in PLANNERS}
    medians = {name: statistics.median(times) for name, times in solved.items() if times}
    fastest = min(PEERS, key=lambda name: medians.get(name, math.inf))
    return Result(medians[ours], medians[fastest], TITLES[fastest])


def geometric_mean(results: Sequence[Result]) -> Result:
    ours, theirs, _ = zip(*results)
    return Result(statistics.geometric_mean(ours), statistics.geometric_mean(theirs), "")


def row(name: str, results: Sequence[Result]) -> list[str]:
    return [name, ms(results[0].theirs), *(with_speedup(each.ours, each.theirs) for each in results)]


def compare(stack: Stack, sites: list[Path]) -> None:
    rng = np.random.default_rng(fresh_seed())
    stack.fix("map", "base_link")
    stack.latch("map", occupancy_grid(np.zeros((10, 10)), 0.05))
    stack.start_planner(PLANNERS, publish_frequency=0.0)
    results, excess = {}, 0.0
    for site in sites:
        entered, swapped = zip(*islice(drive(stack, site, trained_costmap(site), rng), TRIPS))
        results[f"{site.parent.name}/{site.name}"] = [
            result("First", entered + swapped),
            result("Replan", entered),
            result("Replan", swapped),
        ]
        excess = max(excess, *(step.excess for step in entered + swapped))
    peers = sorted({each.peer for found in results.values() for each in found})
    results["**geometric mean**"] = [geometric_mean(column) for column in zip(*results.values())]
    header = ["Map", "Peer", "First plan", "Replan, people enter", "Replan, people come and go"]
    print_table(header, starmap(row, results.items()))
    print(f"\nThe fastest peer was always {' or '.join(peers)}.")
    print(f"A replan's route cost at most {excess:.1%} more than a first plan's.")


if __name__ == "__main__":
    if not (real := places("sites", "buildings")):
        sys.exit("needs the sites and buildings under MMP_DATA")
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as running:
        compare(running, real)
