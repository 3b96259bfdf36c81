"""Learned speed on each site of the real data, against the rule by which its generated operator drove."""

from pathlib import Path

import numpy as np
import yaml
from timing import data_folder, print_table

from mmp_planner_ros import read_demonstrations, train
from mmp_planner_ros.demonstrations.polyline import resample
from mmp_planner_ros.features.filters import distance_to
from mmp_planner_ros.files.paths import read_paths
from mmp_planner_ros.grids.grid import OCCUPIED


def measure(site: Path, method: str) -> list[str]:
    trips = list(read_demonstrations(site / "drive"))
    grid, slow = trips[-1].grid, yaml.safe_load((site / "rules.yaml").read_text())["slow"]
    speeds = train(trips, method).speeds(grid)
    assert speeds is not None
    clearance = distance_to(grid.layers["occupancy"] >= OCCUPIED, grid.geometry.resolution)
    taught = [route for name, route in read_paths(site / "train.csv").items() if int(name) % 2 == 0]
    errors, fastest = [], 0.0
    for routes in taught, read_paths(site / "changed.csv").values():
        points = np.vstack([resample(route, 0.1) for route in routes])
        cells, in_zone = grid.geometry.index(points), np.hypot(*(points - slow["at"]).T) < slow["radius"]
        rule = np.where(in_zone, slow["speed"], np.minimum(0.4 + 0.6 * clearance[cells], 1.2))
        errors.append(f"{np.abs(speeds[cells] - rule).mean():.3f}")
        fastest = speeds[cells][in_zone].max(initial=fastest)
    return [site.name, method, *errors, f"{fastest:.2f}"]


if __name__ == "__main__":
    if (data := data_folder()) is None:
        raise SystemExit("the real data is absent: set MMP_DATA")
    sites = sorted(rules.parent for rules in data.glob("sites/*/rules.yaml"))
    header = ["Site", "Method", "Taught trips", "Changed trips", "Fastest in the slow zone"]
    print_table(header, (measure(site, method) for site in sites for method in ("online", "auto")))
