"""Every `mmp` command as a whole process, start-up included, on a small and a large generated landscape."""

from __future__ import annotations

import compileall
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import MMP, data_folder, figure, fresh_seed, print_table, run_measured

import mmp_planner_ros
from mmp_planner_ros.files.paths import write_paths
from mmp_planner_ros.files.scene import save_scene
from mmp_planner_ros.generated.landscape import landscape


def timed(*arguments: str | Path) -> str:
    """The median seconds and peak MB of three runs."""
    seconds, peak = map(statistics.median, zip(*(run_measured([*MMP, *arguments]) for _ in range(3))))
    return f"{figure(seconds)} ({peak:.0f})"


def on_a_landscape(folder: Path, side: int, count: int) -> dict[str, str]:
    """All but the first command use the default method's model."""
    world = landscape(fresh_seed(), (side, side))
    taught, unseen = (
        {str(n): route for n, route in enumerate(world.routes(count, seed, distance=40))} for seed in (0, 1)
    )
    scene, model, test = save_scene(folder, world.grid, taught), folder / "model.json", folder / "test.csv"
    write_paths(test, unseen)
    start, goal = (list(map(str, point)) for point in world.pairs(1)[0])
    return {
        "train --method online": timed("train", scene, "-o", model, "--method", "online"),
        "train": timed("train", scene, "-o", model),
        "plan": timed("plan", model, scene, "--start", *start, "--goal", *goal, "-o", folder / "route.csv"),
        "costmap": timed("costmap", model, scene, "-o", folder / "costmap.yaml"),
        "explain": timed("explain", model, scene, "--at", *start),
        "eval": timed("eval", model, scene, "--paths", test),
        "eval --report": timed("eval", model, scene, "--paths", test, "--report", folder / "report.html"),
        "extract": timed("extract", scene, "-o", folder / "found.csv"),
        "inspect": timed("inspect", scene),
    }


def on_real_data(folder: Path, data: Path) -> None:
    bag, model = data / "buildings" / "intel" / "drive", folder / "model.json"
    trained, inspected = timed("train", bag, "-o", model), timed("inspect", bag)
    ends = ["--start", "-12", "-22", "--goal", "12", "20", "-o", folder / "route.csv"]
    planned = timed("plan", model, data / "maps" / "warehouse.yaml", *ends)
    print(f"On a building's bag, `train` takes {trained} and `inspect` {inspected}.")
    print(f"On Nav2's warehouse, `plan` takes {planned}.")


def main(folder: Path) -> None:
    compileall.compile_dir(Path(mmp_planner_ros.__file__).parent, quiet=1)  # as installing it does
    small, large = on_a_landscape(folder, 200, 12), on_a_landscape(folder, 1000, 32)
    header = ["`mmp`", "200², 12 routes", "1000², 32 routes"]
    print_table(header, ([f"`{command}`", small[command], large[command]] for command in small))
    print(f"\n`--help` takes {timed('--help')}.")
    if data := data_folder():
        on_real_data(folder, data)
    else:
        print("The building and the warehouse are left out: MMP_DATA has no real data.", file=sys.stderr)


if __name__ == "__main__":
    with TemporaryDirectory(prefix="mmp-") as scratch:
        main(Path(scratch))
