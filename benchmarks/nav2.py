"""MmpPlanner beside Nav2's planners, in one real planner_server: the median `planning_time` of long routes.

Needs a sourced Nav2 and this package built with its plugins. All planners see the same Nav2 costmap.
MmpPlanner also merges a learned costmap of the same size at every plan; it is uniform, so that the costs
stay NavFn's. No planner keeps anything of one search for the next.
"""

from __future__ import annotations

import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from timing import Row, data_folder, duration, fresh_seed, report

from mmp_planner_ros.files.maps import load_map
from mmp_planner_ros.planning.navigate import nav2_factor
from mmp_planner_ros.planning.search import trace

sys.path.append(str(Path(__file__).resolve().parents[1] / "test" / "nav2"))
try:
    from stack import MMP, Plan, Stack, learned_costmap, occupancy_grid
except (ImportError, LookupError) as error:
    sys.exit(f"needs a sourced Nav2, and this package built on it: {error}")

NAVFN = {"plugin": "nav2_navfn_planner::NavfnPlanner"}
PLANNERS = {
    "Mmp": MMP,
    "NavFn": NAVFN,
    "NavFnAStar": {**NAVFN, "use_astar": True},
    # Its limits are lifted, so that it finishes the long routes.
    "Smac2D": {"plugin": "nav2_smac_planner::SmacPlanner2D", "max_iterations": -1, "max_planning_time": 30.0},
    "ThetaStar": {"plugin": "nav2_theta_star_planner::ThetaStarPlanner"},
}
TITLES = {"NavFn": "NavFn", "NavFnAStar": "NavFn A*", "Smac2D": "Smac 2D", "ThetaStar": "Theta*"}
RESOLUTION = 0.05


def graded_field(side: int, rng: np.random.Generator, *, obstacles: bool = False) -> np.ndarray:
    """Occupancy that varies smoothly over 0..98, or with its top tenth made obstacles."""
    field = cv2.resize(rng.standard_normal((side // 50,) * 2), (side, side), interpolation=cv2.INTER_CUBIC)
    graded = np.rint(np.interp(field, np.quantile(field[::7, ::7], [0.01, 0.99]), [0, 98]))
    return np.where(obstacles & (field > np.quantile(field[::7, ::7], 0.9)), 100, graded)


def long_queries(costs: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Pairs of (x, y) cells on connected free ground, at least half the map's longer side apart."""
    labels, _ = ndimage.label(costs < 253)
    inner = (labels == np.bincount(labels[labels > 0]).argmax())[3:-3, 3:-3]  # NavFn walls off the border
    free = np.flatnonzero(inner)
    while count:
        ends = np.column_stack(np.unravel_index(rng.choice(free, 2), inner.shape)[::-1]) + 3
        if np.hypot(*(ends[1] - ends[0])) >= max(costs.shape) / 2:
            count -= 1
            yield ends


def route_cost(plan: Plan, factor: np.ndarray, resolution: float, shift: float = 0.0) -> float:
    cells = plan.points[:, ::-1] / resolution - 0.5
    cells[1:-1] += shift
    crossed = trace(cells, factor.shape)
    return float(factor.ravel()[crossed.cells] @ crossed.lengths)


def compare(
    stack: Stack, case: str, occupancy: np.ndarray, resolution: float, peers: list[str], count: int
) -> Row:
    costs = stack.give_map(occupancy_grid(occupancy, resolution))
    stack.give_learned(learned_costmap(np.ones(costs.shape, np.float32), resolution))
    plans: dict[str, list[Plan]] = {name: [] for name in ["Mmp", *peers]}
    for ends in long_queries(costs, count, np.random.default_rng(fresh_seed())):
        for name, answers in plans.items():
            answers.append(stack.plan(*(ends + 0.5) * resolution, planner=name))

    solved = {name: [plan.seconds for plan in answers if not plan.error] for name, answers in plans.items()}
    medians = {name: statistics.median(times) for name, times in solved.items() if times}
    fastest = min((name for name in peers if name in medians), key=medians.__getitem__)
    notes = [f"solved {len(solved['Mmp'])} of {count}"]
    notes += [f"{TITLES[name]} solved {len(solved[name])}" for name in peers if len(solved[name]) < count]
    notes += [f"{TITLES[name]} {duration(medians.get(name))}" for name in peers if name != fastest]

    # NavFn's routes may graze blocked cells, which are priced as the dearest free ones. It also reports
    # cells by their corners, so it gets the cheaper of its route as given and moved to their centres.
    factor = nav2_factor(np.minimum(costs, 252))
    ratios = [
        route_cost(ours, factor, resolution) / min(route_cost(its, factor, resolution, s) for s in (0, 0.5))
        for ours, its in zip(plans["Mmp"], plans["NavFn"])
        if not (ours.error or its.error)
    ]
    if ratios:
        notes.append(f"route cost {statistics.median(ratios):.3f} of NavFn's, at worst {max(ratios):.3f}")
    return Row(
        "ComputePathToPose", case, medians["Mmp"], TITLES[fastest], medians[fastest], note="; ".join(notes)
    )


def rows(stack: Stack) -> Iterator[Row]:
    rng = np.random.default_rng(fresh_seed())
    stack.fix("map", "base_link")
    stack.latch("map", occupancy_grid(np.zeros((10, 10)), RESOLUTION))
    stack.start_planner(PLANNERS, trinary_costmap=False, publish_frequency=0.0)
    yield compare(stack, "1000² graded field", graded_field(1000, rng), RESOLUTION, list(TITLES), 15)
    if data := data_folder():
        warehouse = load_map(data / "maps" / "warehouse.yaml")
        occupancy, resolution = warehouse.layers["occupancy"], warehouse.geometry.resolution
        yield compare(stack, "Nav2's warehouse, 1006×1674", occupancy, resolution, list(TITLES), 15)
    else:
        print("The warehouse is left out: MMP_DATA has no real data.", file=sys.stderr)
    large = graded_field(4000, rng, obstacles=True)
    yield compare(stack, "4000² graded field with obstacles", large, RESOLUTION, ["NavFn", "NavFnAStar"], 5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as running:
        report(rows(running))
