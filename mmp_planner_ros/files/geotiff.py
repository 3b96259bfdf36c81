"""GeoTIFF orthophotos and elevation models, in any CRS, as grids in true metres."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ..arrays import FloatArray
from ..errors import MmpError
from ..grids import COLOUR, ELEVATION, Geometry, Grid, Pose
from ..grids.earth import WGS84, epsg_of, geo_library, to_degrees, true_frame
from ..limits import MAX_AERIAL_CELLS, MAX_AERIAL_FILES, require_within
from .reading import reading

SUFFIXES = (".tif", ".tiff", ".geotiff")
FINEST, COARSENED = 0.1, 0.25  # metres a cell: pixels finer than the first are averaged to the second
READ_WHOLE = 4_000_000  # cells; a larger image is read only round the routes,
LEAST_MARGIN, MOST_MARGIN = 60.0, 150.0  # with a quarter of their span to spare, within these metres
REACH = 200.0  # metres of a large image that are read round a robot
LOWEST, HIGHEST = -500.0, 9000.0  # metres; any other height is an undeclared mark for no data
_GEO_KEYS = 34735  # the TIFF tag
_FOOT = 0.3048


def geotiffs(source: str | Path) -> list[Path]:
    """The file, if it is named as a TIFF; or the TIFF files in a folder."""
    path = Path(source)
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() in SUFFIXES and not file.name.startswith(".")]


def is_placed(path: Path) -> bool:
    """Whether a TIFF has GeoTIFF's keys, or a world file beside it. This needs no GDAL."""
    if path.with_suffix(".tfw").exists():
        return True
    with suppress(Exception), warnings.catch_warnings():  # what Pillow cannot open, GDAL may
        warnings.simplefilter("ignore")
        with Image.open(path) as image:
            return _GEO_KEYS in getattr(image, "tag_v2", ())
    return True


class _File(NamedTuple):
    path: Path
    layers: tuple[str, ...]
    bounds: FloatArray  # the lower-left and the upper-right corner, in the common frame
    pixel: float  # metres


class Aerial:
    """GeoTIFFs of one place: an orthophoto and an elevation model, or tiles. Only their headers are read.

    The frame is the first file's CRS if that is in true metres, and its UTM zone if not.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        require_within("GeoTIFF files", len(paths), MAX_AERIAL_FILES, "join them with gdal_merge")
        self.name = " and ".join(map(str, paths)) if len(paths) < 3 else str(paths[0].parent)
        with _opened(paths[0]) as dataset:
            self.frame = _frame_of(dataset)
        self._files = [_header(path, self.frame) for path in paths]
        self.layers = list(dict.fromkeys(name for file in self._files for name in file.layers))
        finest = min(self._files, key=lambda file: (file.layers != COLOUR, round(file.pixel, 4)))
        self.resolution = round(finest.pixel, 4) if round(finest.pixel, 4) >= FINEST else COARSENED
        self._origin = finest.bounds[0]  # of the lattice, which is that of its pixels where they are kept
        corners = np.vstack([file.bounds for file in self._files])
        self.bounds = np.array([corners.min(axis=0), corners.max(axis=0)])

    @property
    def is_large(self) -> bool:
        return self.are_scattered(self.bounds)

    @property
    def place(self) -> str:
        """For a message."""
        (south, west), (north, east) = to_degrees(self.bounds, self.frame)
        return f"latitude {south:.5f} to {north:.5f} and longitude {west:.5f} to {east:.5f}"

    def reaches(self, points: FloatArray, margin: float = 0.0) -> bool:
        """Whether any of the points lies within `margin` metres of the image."""
        return bool((np.abs(points - np.clip(points, *self.bounds)).max(axis=-1) <= margin).any())

    def are_scattered(self, points: FloatArray | None) -> bool:
        """Whether the part of the image between them is too large to read as one."""
        if points is None:
            return False
        return bool(np.prod(np.ptp(self._box_round(points), axis=0) / self.resolution) > READ_WHOLE)

    def around(self, points: FloatArray | None) -> Grid:
        """All of a small image; of a large one, enough to plan between `points`."""
        return self.read(self.bounds if points is None or not self.is_large else self._box_round(points))

    def _box_round(self, points: FloatArray) -> FloatArray:
        points = np.clip(points, *self.bounds)
        margin = float(np.clip(np.ptp(points, axis=0).max() / 4, LEAST_MARGIN, MOST_MARGIN))
        return np.clip([points.min(axis=0) - margin, points.max(axis=0) + margin], *self.bounds)

    def read(self, box: FloatArray) -> Grid:
        """The cells between a lower-left and an upper-right corner, as far as the files go."""
        low, high = (np.clip(box, *self.bounds) - self._origin) / self.resolution
        first = np.floor(low + 0.01)
        cols, rows = np.maximum(np.ceil(high - 0.01) - first, 1).astype(int).tolist()
        advice = "crop it, or give routes nearer together"
        require_within(f"cells to read of {self.name}", rows * cols, MAX_AERIAL_CELLS, advice)
        geometry = Geometry((rows, cols), self.resolution, Pose(*(self._origin + first * self.resolution)))
        layers = {name: np.full((rows, cols), np.nan, np.float32) for name in self.layers}
        for file in sorted(self._files, key=lambda file: -file.pixel):  # so that the finest is on top
            if (file.bounds[0] < geometry.corners[2]).all() and (file.bounds[1] > geometry.corners[0]).all():
                window = geometry.window(file.bounds)
                with _opened(file.path) as dataset:
                    planes = _warped(dataset, geometry.crop(window), self.frame, file.pixel)
                for name, plane in zip(file.layers, np.broadcast_to(planes, (3, *planes.shape[1:]))):
                    np.copyto(layers[name][window], plane, where=~np.isnan(plane))
        return Grid(geometry, layers, self.frame)


class Windows:
    """The part of an image round a moving robot: all of a small one, or `reach` metres of a large one."""

    def __init__(self, aerial: Aerial, reach: float = REACH) -> None:
        self._aerial, self.reach = aerial, reach
        self._centre: FloatArray | None = None

    def moved_to(self, point: FloatArray) -> Grid | None:
        """A new grid, if the robot needs one."""
        aerial, centre = self._aerial, self._centre
        if centre is not None and (not aerial.is_large or math.dist(point, centre) < self.reach / 4):
            return None
        self._centre = point
        near = np.array([point - self.reach, point + self.reach])
        return aerial.read(near if aerial.is_large else aerial.bounds)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with reading(path, math.inf), warnings.catch_warnings():
        rasterio = geo_library("rasterio")
        warnings.simplefilter("ignore")  # rasterio's own, of what is refused below
        try:
            # The driver is named, since a virtual raster under this name could read any file or address.
            with rasterio.Env(GDAL_CACHEMAX=64), rasterio.open(path.absolute(), driver="GTiff") as dataset:
                if not dataset.crs or dataset.transform.is_identity:
                    raise MmpError(
                        "this TIFF does not say where it lies on the Earth; "
                        "name it under `overhead` in a scene, with a `resolution`"
                    )
                yield dataset
        except (MmpError, MemoryError):
            raise
        except Exception as error:  # GDAL's and PROJ's errors share no class
            raise MmpError(f"this is not an intact GeoTIFF: {error.__cause__ or error}") from error


def _frame_of(dataset: Any) -> str:
    x, y, _ = _matrix(dataset) @ (dataset.width / 2, dataset.height / 2, 1)
    (longitude,), (latitude,) = geo_library("rasterio.warp").transform(dataset.crs, f"EPSG:{WGS84}", [x], [y])
    crs = geo_library("pyproj").CRS(dataset.crs.to_wkt())
    return true_frame((crs.sub_crs_list or [crs])[0].to_epsg(), latitude, longitude)


def _header(path: Path, frame: str) -> _File:
    with _opened(path) as dataset:
        shares = np.array([(across, down, 1) for across in (0, 0.5, 1) for down in (0, 0.5, 1)])
        x, y, _ = _matrix(dataset) @ (shares * (dataset.width, dataset.height, 1)).T
        points = np.transpose(geo_library("rasterio.warp").transform(dataset.crs, _crs(frame), x, y))
        across, down = math.dist(points[1], points[7]), math.dist(points[3], points[5])
        pixel = math.sqrt(across / dataset.width * down / dataset.height)
        if not (np.abs(points).max() < 1e8 and pixel > 0):
            raise MmpError("its corners are not places on Earth, or are too far from the other files'")
        layers = (ELEVATION,) if _holds_heights(dataset) else COLOUR
        return _File(path, layers, np.array([points.min(axis=0), points.max(axis=0)]), pixel)


def _matrix(dataset: Any) -> FloatArray:
    """From (column, row, 1) to the file's own coordinates."""
    return np.reshape(tuple(dataset.transform), (3, 3))


def _crs(frame: str) -> str:
    return f"EPSG:{epsg_of(frame)}"


def _bands(dataset: Any) -> list[int]:
    """Red, green and blue; or the only band."""
    meanings = [meaning.name for meaning in dataset.colorinterp]
    if set(COLOUR) <= set(meanings):
        return [meanings.index(name) + 1 for name in COLOUR]
    return [1, 2, 3] if dataset.count >= 3 else [1]


def _holds_heights(dataset: Any) -> bool:
    is_picture = dataset.dtypes[0] == "uint8" or dataset.colorinterp[0].name == "palette"
    return len(_bands(dataset)) == 1 and not is_picture


def _warped(dataset: Any, onto: Geometry, frame: str, pixel: float) -> FloatArray:
    """[band, row, col]. Only the window under `onto` is read, and from an overview if there is one."""
    rasterio, warp = geo_library("rasterio"), geo_library("rasterio.warp")
    x, y = warp.transform(_crs(frame), dataset.crs, *onto.corners.T)
    spots = np.linalg.solve(_matrix(dataset), [x, y, np.ones(4)])[:2].T
    shrink = max(int(onto.resolution / pixel / 2), 1)
    size = dataset.width, dataset.height
    low = np.clip(np.floor(spots.min(axis=0)) - 2 * shrink, 0, size).astype(int)
    width, height = np.clip(np.ceil(spots.max(axis=0)) + 2 * shrink, 0, size).astype(int) - low
    bands = _bands(dataset)
    if min(width, height) < 1:
        return np.full((1, *onto.shape), np.nan, np.float32)
    window = rasterio.windows.Window(*low, width, height)
    shape = len(bands), math.ceil(height / shrink), math.ceil(width / shrink)
    has_palette = dataset.colorinterp[0].name == "palette"
    method = warp.Resampling.nearest if has_palette else warp.Resampling.average
    values = _values(
        dataset, dataset.read(bands, window=window, out_shape=shape, masked=True, resampling=method)
    )
    left, top = onto.corners[3]
    planes = np.full((len(values), *onto.shape), np.nan, np.float32)
    matrix = _matrix(dataset) @ [[width / shape[2], 0, low[0]], [0, height / shape[1], low[1]], [0, 0, 1]]
    warp.reproject(
        values,
        planes,
        src_transform=rasterio.Affine(*matrix.ravel()[:6]),
        src_crs=dataset.crs,
        src_nodata=math.nan,
        dst_transform=rasterio.Affine(onto.resolution, 0, left, 0, -onto.resolution, top),
        dst_crs=_crs(frame),
        dst_nodata=math.nan,
        resampling=warp.Resampling.bilinear,
    )
    return planes[:, ::-1]


def _values(dataset: Any, stored: Any) -> FloatArray:
    """Metres, or colours from 0 to 255, from masked bands."""
    # One channel of a colour may well equal the mark for no data.
    missing, raw = np.ma.getmaskarray(stored).all(axis=0), stored.data
    if dataset.colorinterp[0].name == "palette":
        palette = np.array([rgba for _, rgba in sorted(dataset.colormap(1).items())], np.float32)
        *channels, alpha = np.moveaxis(palette[raw[0]], -1, 0)
        values, missing = np.array(channels), missing | (alpha == 0)
    elif _holds_heights(dataset):
        values = (raw * dataset.scales[0] + dataset.offsets[0]) * _metres_a_unit(dataset)
        missing |= ~((values[0] > LOWEST) & (values[0] < HIGHEST))
    elif raw.dtype.kind == "f":  # reflectance, or the usual levels
        values = raw * (255 if np.nanmax(raw, initial=0, where=~missing) <= 2 else 1)
    else:
        values = raw / (257 if raw.dtype.itemsize > 1 and raw.max(initial=0, where=~missing) > 4095 else 1)
    return np.where(missing, np.nan, values).astype(np.float32)


def _metres_a_unit(dataset: Any) -> float:
    """Of height. Where the file names none, a survey in feet has its heights in feet too."""
    if unit := (dataset.units[0] or "").lower():
        return _FOOT if "f" in unit else 1.0
    return float(dataset.crs.linear_units_factor[1]) if dataset.crs.is_projected else 1.0
