"""Generated GeoTIFFs of one field: green, with a grey path that bends round a point east of its middle."""

import numpy as np
import pytest

from mmp_planner_ros.demo.recording import Event, write_bag
from mmp_planner_ros.demo.sensor_recording import SensorMessages
from mmp_planner_ros.files.gpx import write_gpx
from mmp_planner_ros.grids.earth import to_degrees

rasterio = pytest.importorskip("rasterio")
pyproj = pytest.importorskip("pyproj")

FRAME = "epsg_32633"  # at 60° north, where a metre of Web Mercator is half a metre
CORNER = np.array([380_000.0, 6_650_000.0])
SIZE = np.array([60.0, 40.0])


def path_y(x):
    return 10 + 18 * np.sin(np.pi * np.clip((x - 5) / 50, 0, 1))


def route(first=5.0, last=55.0, points=101):
    """Along the path, in metres from the corner."""
    x = np.linspace(first, last, points)
    return np.column_stack([x, path_y(x)])


def degrees(points):
    return to_degrees(CORNER + points, FRAME)


def colours(x, y):
    on_path = np.abs(y - path_y(x)) < 1.5
    return np.array([np.where(on_path, 150, level) for level in (40, 130, 30)], np.uint8)


def heights(x, y):
    return (100 + 0.1 * x + 0.05 * y).astype(np.float32)[None]


def write(path, paint=colours, crs="EPSG:32633", metres=0.25, turn=0.0, box=((0, 0), SIZE), **profile):
    """Each pixel is painted by where it lies in the field, whatever the CRS."""
    to_crs = pyproj.Transformer.from_crs(32633, crs, always_xy=True)
    low, high = CORNER + box[0], CORNER + box[1]
    x, y = np.array(to_crs.transform([low[0], high[0], low[0], high[0]], [low[1], low[1], high[1], high[1]]))
    cols, rows = np.round((high - low) / metres).astype(int)
    transform = rasterio.Affine(np.ptp(x) / cols, 0, x.min(), 0, -np.ptp(y) / rows, y.max())
    matrix = np.reshape([*transform], (3, 3)) @ np.reshape(
        [*rasterio.Affine.rotation(turn, (cols / 2, rows / 2))], (3, 3)
    )
    transform = rasterio.Affine(*matrix.ravel()[:6])
    centres = np.tensordot(matrix[:2], [*np.mgrid[:rows, :cols][::-1] + 0.5, np.ones((rows, cols))], 1)
    bands = paint(*(np.array(to_crs.transform(*centres, direction="INVERSE")) - CORNER[:, None, None]))
    profile |= {"width": cols, "height": rows, "count": len(bands), "dtype": bands.dtype, "crs": crs}
    with rasterio.open(path, "w", driver="GTiff", transform=transform, **profile) as dataset:
        dataset.write(bands)
    return path


def write_example(folder):
    """ortho.tif, with the path as walks.gpx and as the bag gps_drive."""
    write(folder / "ortho.tif", crs="EPSG:3857")
    write_gpx(folder / "walks.gpx", {"out": degrees(route()), "back": degrees(route(55, 5))})
    messages, fixes = SensorMessages(), enumerate(degrees(route()).tolist(), 100)
    write_bag(folder / "gps_drive", (Event(time, "/fix", messages.fix(time, each)) for time, each in fixes))


def write_huge(path):
    """10 km square at 25 cm, empty but for the field and a copy of it 4 km east."""
    transform = rasterio.Affine(0.25, 0, CORNER[0] - 2000, 0, -0.25, CORNER[1] + 2000)
    y, x = np.mgrid[40:0:-0.25, 0:60:0.25]
    profile = {
        "width": 40_000,
        "height": 40_000,
        "count": 3,
        "dtype": "uint8",
        "crs": "EPSG:32633",
        "nodata": 0,
    }
    with rasterio.open(
        path, "w", driver="GTiff", transform=transform, tiled=True, sparse_ok=True, **profile
    ) as dataset:
        for col in 8000, 24_000:
            dataset.write(colours(x + 0.125, y - 0.125), window=((7840, 8000), (col, col + 240)))
    return path
