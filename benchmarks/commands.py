"""Every `mmp` command as a whole process, start-up included, on a small and a large generated landscape."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Row, data_folder, fresh_seed, report, run_measured

from mmp_planner_ros.files.paths import write_paths
from mmp_planner_ros.files.scene import save_scene
from mmp_planner_ros.generated.landscape import landscape

MMP = (sys.executable, "-m", "mmp_planner_ros")


def timed(job: str, case: str, arguments: list[str | Path], repeats: int = 1) -> Row:
    runs = [run_measured([*MMP, *arguments]) for _ in range(repeats)]
    seconds, peak = map(statistics.median, zip(*runs))
    return Row(f"`mmp {job}`", case, seconds, peak_mb=peak)


def on_a_landscape(folder: Path, side: int, count: int, repeats: int) -> Iterator[Row]:
    """All but the first command use the default method's model."""
    world = landscape(fresh_seed(), (side, side))
    routes = [
        {str(n): route for n, route in enumerate(world.routes(count, seed, distance=40))} for seed in (0, 1)
    ]
    scene, model, unseen = (
        save_scene(folder, world.grid, routes[0]),
        folder / "model.json",
        folder / "test.csv",
    )
    write_paths(unseen, routes[1])
    start, goal = (list(map(str, point)) for point in world.pairs(1)[0])
    ground = f"{side}² image"
    both = f"{ground}, {count} routes"
    yield timed("train --method online", both, ["train", scene, "-o", model, "--method", "online"], repeats)
    yield timed("train", both, ["train", scene, "-o", model])
    for job, case, arguments in (
        ("plan", ground, [model, scene, "--start", *start, "--goal", *goal, "-o", folder / "route.csv"]),
        ("costmap", ground, [model, scene, "-o", folder / "costmap.yaml"]),
        ("explain", ground, [model, scene, "--at", *start]),
        ("eval", both, [model, scene, "--paths", unseen]),
        ("eval --report", both, [model, scene, "--paths", unseen, "--report", folder / "report.html"]),
        ("extract", both, [scene, "-o", folder / "found.csv"]),
        ("inspect", both, [scene]),
    ):
        yield timed(job, case, [job.split()[0], *arguments], repeats)


def on_real_data(folder: Path, data: Path) -> Iterator[Row]:
    bag, model = data / "buildings" / "intel" / "drive", folder / "model.json"
    yield timed("train", "a building's bag", ["train", bag, "-o", model])
    yield timed("inspect", "a building's bag", ["inspect", bag])
    ends = ["--start", "-12", "-22", "--goal", "12", "20", "-o", folder / "route.csv"]
    yield timed(
        "plan", "Nav2's warehouse, 1006×1674", ["plan", model, data / "maps" / "warehouse.yaml", *ends], 3
    )


def rows(folder: Path) -> Iterator[Row]:
    yield timed("--help", "", ["--help"], 9)
    yield from on_a_landscape(folder, 200, 12, repeats=3)
    yield from on_a_landscape(folder, 1000, 32, repeats=1)
    if data := data_folder():
        yield from on_real_data(folder, data)
    else:
        print("The building and the warehouse are left out: MMP_DATA has no real data.", file=sys.stderr)


if __name__ == "__main__":
    with TemporaryDirectory(prefix="mmp-") as scratch:
        report(rows(Path(scratch)))
