"""Route errors from real lidar bags, and from a campus scene given as a GeoTIFF. It needs the real data.

    python benchmarks/outdoor.py [lidar] [aerial] [--scene NAME]

The campus scene is put down at 48° north in Web Mercator, with its routes as GPX and as a bag of NavSatFix.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import data_folder, print_table

from mmp_planner_ros import evaluate, load_scene, read_demonstrations, train
from mmp_planner_ros.arrays import FloatArray
from mmp_planner_ros.costs.model import Model
from mmp_planner_ros.demo.recording import Event, write_bag
from mmp_planner_ros.demo.sensor_recording import SensorMessages
from mmp_planner_ros.demonstrations.polyline import length, points_at
from mmp_planner_ros.evaluation.evaluate import overall
from mmp_planner_ros.files.gpx import write_gpx
from mmp_planner_ros.files.paths import read_paths
from mmp_planner_ros.grids import COLOUR, Grid

LATITUDE, LONGITUDE = 48.0, 11.0


def row(taught: str, tested: str, model: Model, source: Path, paths: Path) -> list[str]:
    result = evaluate(model, read_demonstrations(source, paths=paths))
    errors = overall([result], held_out=True)[1]
    assert errors is not None
    return [taught, tested, f"{errors.learned:.2f}", f"{errors.shortest:.2f}"]


def lidar(folder: Path) -> Iterator[list[str]]:
    drives = {name: list(read_demonstrations(folder / f"kitti_{name}/drive")) for name in ("city", "ramp")}
    for taught, tested in (["city"], "ramp"), (["ramp"], "city"), (["city", "ramp"], "camera"):
        model, there = train(each for name in taught for each in drives[name]), folder / f"kitti_{tested}"
        yield row(" and ".join(taught), tested, model, there / "drive", there / "test.csv")


def degrees(points: FloatArray) -> FloatArray:
    import pyproj

    local = pyproj.Proj(proj="tmerc", lat_0=LATITUDE, lon_0=LONGITUDE, datum="WGS84")
    return np.column_stack(local(*points.T, inverse=True)[::-1])


def write_geotiff(path: Path, grid: Grid) -> None:
    import rasterio
    from rasterio.warp import transform_bounds

    (rows, cols), ((south, west), (north, east)) = grid.geometry.shape, degrees(grid.geometry.corners[[0, 2]])
    left, bottom, right, top = transform_bounds("EPSG:4326", "EPSG:3857", west, south, east, north)
    transform = rasterio.Affine((right - left) / cols, 0, left, 0, (bottom - top) / rows, top)
    with rasterio.open(path, "w", "GTiff", cols, rows, 3, "EPSG:3857", transform, "uint8") as dataset:
        dataset.write(np.array([grid.layers[name][::-1] for name in COLOUR], np.uint8))


def fixes(routes: list[FloatArray], noise: float) -> Iterator[Event]:
    """At 1 m/s and 5 Hz. The receiver is off between routes."""
    messages, stamp, random = SensorMessages(), 100.0, np.random.default_rng(0)
    for route in routes:
        points = points_at(route, np.linspace(0, 1, round(5 * length(route)) + 2))
        for each in degrees(points + random.normal(0, noise, points.shape)).tolist():
            stamp += 0.2
            yield Event(stamp, "/gps/fix", messages.fix(stamp, each))
        stamp += 30


def aerial(folder: Path) -> Iterator[list[str]]:
    scene, name = load_scene(folder / "scene.yaml"), folder.name
    yield row(
        "the plain scene", name, train(scene.demonstrations()), folder / "scene.yaml", folder / "test.csv"
    )
    with TemporaryDirectory(prefix="mmp-") as scratch:
        image, taught, test = (Path(scratch, each) for each in ("ortho.tif", "train.gpx", "test.gpx"))
        write_geotiff(image, scene.grid)
        for path, routes in (taught, scene.paths), (test, read_paths(folder / "test.csv")):
            write_gpx(path, {name: degrees(points) for name, points in routes.items()})
        yield row("a GeoTIFF and GPX", name, train(read_demonstrations(image, paths=taught)), image, test)
        for noise in 0.0, 0.5:
            bag = write_bag(Path(scratch, f"drive {noise}"), fixes(list(scene.paths.values()), noise))
            model = train(read_demonstrations(bag, map=image))
            yield row(f"a GeoTIFF and NavSatFix with {noise:g} m of noise", name, model, image, test)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["lidar", "aerial"])
    parser.add_argument("--scene", default="bookstore_0", help="of the campus")
    arguments, data = parser.parse_args(), data_folder()
    if data is None:
        raise SystemExit("the real data is absent: set MMP_DATA")
    parts = {"lidar": lidar(data / "outdoor"), "aerial": aerial(data / "campus" / arguments.scene)}
    header = ["Taught on", "Tested on", "Learned, m", "Straight line, m"]
    print_table(header, (line for part in arguments.parts for line in parts[part]))
