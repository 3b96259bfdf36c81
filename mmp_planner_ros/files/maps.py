"""Maps in map_server's form: a YAML file beside an image. The cells are those that Nav2 Jazzy gives."""

from __future__ import annotations

import logging
from pathlib import Path

import numpy as np
import yaml

from ..arrays import FloatArray
from ..errors import MmpError, concerning
from ..grids import OCCUPANCY, Geometry, Grid, Pose
from ..grids.pixels import Pixels, encode_image
from ..grids.resample import block_round, resample
from .atomic import write_atomically
from .images import read_image
from .reading import Settings

UNKNOWN_GREY = 205  # what map_saver paints unknown cells
_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")

_log = logging.getLogger(__name__)


def load_map(path: str | Path) -> Grid:
    """A grid with one layer, `occupancy`: 0..100, NaN where unknown."""
    settings = Settings(path)
    mode = settings.choice("mode", ("trinary", "scale", "raw")) if "mode" in settings else "trinary"
    image = settings.file("image")
    table = _raw_table() if mode == "raw" else _threshold_table(settings, graded=mode == "scale")
    pixels, alpha = read_image(image)
    grey = _luma(pixels)
    occupancy = table[grey]
    if alpha is not None and mode != "raw":
        occupancy[alpha < 255] = np.nan
    if table[UNKNOWN_GREY] == 0 and (count := np.count_nonzero((grey == UNKNOWN_GREY) & (occupancy == 0))):
        _log.warning(
            f"{path}: {count:,} cells of grey 205, the usual shade for unknown, are free under free_thresh "
            f"{settings.text('free_thresh')}, as in map_server; 0.196 would keep them unknown"
        )
    geometry = geometry_of(settings, grey.shape)
    if geometry.origin.yaw:
        _log.warning(f"{path}: the origin's yaw is ignored, as Nav2's static layer and AMCL ignore it")
    return Grid(geometry.upright(), {OCCUPANCY: occupancy})


def save_map(path: str | Path, geometry: Geometry, occupancy: np.ndarray) -> None:
    """Write cells of 0..100 (NaN or negative: unknown) in `raw` mode, the one that keeps every grade."""
    image = map_image(path)
    if geometry.origin.yaw:  # Nav2 would ignore it
        turned, lattice = Grid(geometry, {OCCUPANCY: occupancy}), geometry.upright()
        geometry = lattice.crop(block_round(lattice, geometry.corners))
        occupancy = resample(turned, geometry).layers[OCCUPANCY]
    pixels = np.where(occupancy >= 0, np.rint(occupancy), np.float32(255)).astype(np.uint8)
    write_atomically(image, encode_image(pixels, "PPM"))
    unused = {"negate": 0, "occupied_thresh": 1.0, "free_thresh": 0.0}  # map_server requires them
    write_settings(path, {"image": image.name, "mode": "raw", **placement(geometry), **unused})


def map_image(path: str | Path) -> Path:
    """Where `save_map` puts the image of the map at `path`."""
    if Path(path).suffix.lower() not in (".yaml", ".yml"):
        raise MmpError(f"{path}: a map's name must end in .yaml; its image is written beside it")
    return Path(path).with_suffix(".pgm")


def geometry_of(settings: Settings, shape: tuple[int, ...]) -> Geometry:
    """The geometry that a file's `resolution` and `origin` give to cells of this shape."""
    resolution = settings.number("resolution")
    origin = Pose(*settings.pose("origin"))
    with concerning(settings.path):
        return Geometry((shape[0], shape[1]), resolution, origin)


def placement(geometry: Geometry) -> dict[str, object]:
    """The settings that `geometry_of` reads."""
    return {"resolution": geometry.resolution, "origin": list(geometry.origin)}


def write_settings(path: str | Path, settings: dict[str, object]) -> None:
    flow = None if any(isinstance(value, list) for value in settings.values()) else False
    write_atomically(
        path, yaml.safe_dump(settings, sort_keys=False, default_flow_style=flow, allow_unicode=True)
    )


def _raw_table() -> FloatArray:
    grey = np.arange(256, dtype=np.float32)
    return np.where(grey <= 100, grey, np.float32(np.nan))


def _threshold_table(settings: Settings, graded: bool) -> FloatArray:
    """The occupancy of each grey level. It is worked out in float32, since that decides map_server's ties."""
    free, occupied = (_share(settings, key) for key in ("free_thresh", "occupied_thresh"))
    level = np.arange(256, dtype=np.float32) / np.float32(255)
    if settings.choice("negate", _NO + _YES) in _NO:
        level = 1 - level
    table = np.full(256, np.nan, np.float32)
    if graded and occupied > free:
        span = np.float32(max(occupied - free, 1e-9))
        table[:] = np.floor((level - np.float32(free)) / span * np.float32(100) + np.float32(0.5))
    table[level >= np.float32(occupied)] = 100
    table[level <= np.float32(free)] = 0
    return table


def _share(settings: Settings, key: str) -> float:
    value = settings.number(key)
    if not 0 <= value <= 1:  # map_server takes 65 for 0.65 without a word, and every wall is gone
        raise settings.error(key, f"must be from 0 to 1, not {value:g}")
    return value


def _luma(pixels: Pixels) -> Pixels:
    """Grey from colour as GraphicsMagick makes it for map_server: Rec. 601 weights at 16 bits, cut to 8."""
    if pixels.ndim == 2:
        return pixels
    grey = np.empty(pixels.shape[:2], np.uint8)
    weights = 257 * np.array([299, 587, 114], np.uint32)
    for row, colours in zip(grey, pixels):  # a large map's products would take gigabytes at once
        row[:] = (colours @ weights + 500) // 1000 // 257
    return grey
