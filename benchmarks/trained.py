"""The sites and buildings under MMP_DATA, each with the model that `mmp train` makes of its drive.

MMP_MODELS names a folder that keeps the models between runs.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import data_folder

from mmp_planner_ros import load_model, load_scene, read_demonstrations, save_model, train
from mmp_planner_ros.costs.costmap import Costmap
from mmp_planner_ros.files.paths import read_paths


def places(*kinds: str) -> list[Path]:
    """The folders of these kinds, or none without the real data."""
    data = data_folder()
    return (
        [scene.parent for kind in kinds for scene in sorted(data.glob(f"{kind}/*/scene.yaml"))]
        if data
        else []
    )


def trained_costmap(site: Path) -> Costmap:
    kept = os.environ.get("MMP_MODELS")
    file = Path(kept, f"{site.parent.name}-{site.name}.json") if kept else None
    if file and file.exists():
        model = load_model(file)
    else:
        model = train(read_demonstrations(site / "drive"))
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            save_model(model, file)
    return model.costmap(load_scene(site / "scene.yaml").grid)


def trips(site: Path, costmap: Costmap, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Pairs of points on the site's routes, in metres, at least 40% of their extent apart."""
    points = np.vstack([path for file in sorted(site.glob("*.csv")) for path in read_paths(file).values()])
    points = points[[costmap.nav2_cost[costmap.geometry.index(point)] < 200 for point in points]]
    while True:
        ends = rng.choice(points, 2)
        if math.dist(*ends) >= 0.4 * np.ptp(points, axis=0).max():
            yield ends
