"""Whatever is taught, training gives a usable model or one of our errors."""

import numpy as np
import pytest

from mmp_planner_ros import Demonstration, Geometry, Grid, MmpError, train
from mmp_planner_ros.files.model_file import model_from_json, model_to_json
from mmp_planner_ros.generated.world import smooth_noise
from mmp_planner_ros.grids import Pose

LAYERS = [
    ["occupancy"],
    ["mud"],
    ["red", "green", "blue"],
    ["elevation", "occupancy"],
    ["labels"],
    ["elevation"],
]


def odd_grid(random):
    shape, layers = tuple(random.integers(6, 70, 2)), {}
    for name in LAYERS[random.integers(len(LAYERS))]:
        noise = smooth_noise(random, shape, random.uniform(1, 8)) * (random.random() > 0.15)
        values = {"occupancy": 100.0 * (noise > 1.3), "labels": np.round(noise)}.get(name, 100 + 30 * noise)
        layers[name] = np.where(
            smooth_noise(random, shape, 6) > random.choice([9, 9, 1, -0.5]), np.nan, values
        )
    origin = Pose(*random.choice([0, 4e5]) + random.uniform(-9, 9, 2), random.choice([0, 2.0]))
    return Grid(Geometry(shape, random.choice([0.02, 0.1, 0.3, 2.0]), origin), layers)


def odd_trip(random, grid):
    cells = random.uniform(-0.05, 1.05, (random.integers(1, 7), 2)) * grid.geometry.shape
    points = grid.geometry.to_metres(np.repeat(cells, random.integers(1, 3), axis=0))
    stamps = np.cumsum(random.uniform(0, 9, len(points))) if random.random() < 0.5 else None
    return Demonstration(points, grid, intent=random.choice(["trip", "route", "stretch"]), stamps=stamps)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["auto", "online"])
@pytest.mark.parametrize("seed", [*range(16), 31, 40])
def test_odd_grids_and_routes(seed, method):
    random, verdicts = np.random.default_rng(seed), []
    grid = odd_grid(random)
    trips = [odd_trip(random, grid) for _ in range(random.integers(1, 10))]
    try:
        model = train(trips, method, on_verdict=verdicts.append)
    except MmpError as error:
        assert str(error).startswith("no demonstration is usable")
        return
    costmap = model_from_json(model_to_json(model)).costmap(grid)
    assert len(verdicts) == len(trips) and np.isfinite(costmap.cost).all() and costmap.cost.min() > 0
    assert all(each.followed or each.reason for each in verdicts)
    costmap.navigator()  # which refuses a directional cost that is too strong
