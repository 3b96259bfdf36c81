"""Scenes: a YAML file that names the terrain (an image, a map, layers) and the routes taken over it."""

from __future__ import annotations

import difflib
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..arrays import FloatArray
from ..demonstrations.cutting import LONGEST, LOOP, Cutter
from ..demonstrations.demonstration import Demonstration
from ..demonstrations.polyline import distances_along, length, resample
from ..errors import MmpError
from ..grids import COLOUR, Geometry, Grid
from ..grids.earth import epsg_of
from ..grids.grid import unknown_layers
from ..grids.pixels import encode_image
from ..limits import MAX_PATH_METRES
from .atomic import write_atomically
from .geotiff import Aerial, geotiffs
from .images import read_image
from .layers import read_layers, write_layers
from .maps import geometry_of, load_map, placement, write_settings
from .paths import read_timed_paths, write_paths
from .reading import Settings, quoted

_TERRAIN = ("overhead", "map", "layers", "elevation")
_KEYS = ("resolution", "origin", *_TERRAIN, "paths")

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Scene:
    """Terrain, and routes over it as (n, 2) points in metres by their ids. Some may have `stamps`."""

    grid: Grid
    paths: dict[str, FloatArray]
    stamps: dict[str, FloatArray] = field(default_factory=dict)

    def without(self, layers: Sequence[str]) -> Scene:
        for warning in unknown_layers(layers, self.grid.layers):
            _log.warning(warning)
        return replace(self, grid=self.grid.without(layers))

    def demonstrations(self) -> list[Demonstration]:
        return [
            Demonstration(points, self.grid, name, stamps=self.stamps.get(name))
            for name, points in self.paths.items()
        ]


def load_scene(path: str | Path, paths: str | Path | None = None, map: str | Path | None = None) -> Scene:
    """Read a scene, GeoTIFFs, or a map_server map. `paths` and `map` replace its own.

    Of a large GeoTIFF, only the part round the routes is read.
    """
    if aerial := aerial_of(path, map):
        routes, stamps = _routes(path, paths, aerial.frame)
        return Scene(aerial.around(_points(routes)), routes, stamps)
    return Scene(_terrain(Settings(path), map), *_routes(path, paths, "map"))


def load_parts(path: str | Path, paths: str | Path | None, map: str | Path | None) -> Iterator[Scene]:
    """The scene; or where its routes lie scattered over a large GeoTIFF, a scene round each.

    A large GeoTIFF with no routes gives its middle.
    """
    aerial = aerial_of(path, map)
    routes, stamps = _routes(path, paths, aerial.frame) if aerial and aerial.is_large else ({}, {})
    if aerial and aerial.are_scattered(_points(routes)):
        yield from (Scene(aerial.around(points), {name: points}, stamps) for name, points in routes.items())
    elif aerial and aerial.is_large and not routes:
        yield Scene(aerial.around(aerial.bounds.mean(axis=0, keepdims=True)), {})
    else:
        yield load_scene(path, paths, map)


def load_terrain(path: str | Path, near: FloatArray | None = None) -> Grid:
    """A scene's grid alone: its routes are not read. Of a large GeoTIFF, the part `near` some points."""
    aerial = aerial_of(path)
    return aerial.around(near) if aerial else _terrain(Settings(path), None)


def aerial_of(path: str | Path, map: str | Path | None = None) -> Aerial | None:
    """The GeoTIFFs of a file, a folder or a scene, if it is made of those. `map` may add more."""
    files = geotiffs(path)
    if not files and Path(path).is_file():
        settings = Settings(path)
        named = [settings.file(key) for key in ("overhead", "elevation") if key in settings]
        placed = "resolution" in settings or "map" in settings
        if "elevation" in settings or (named and not placed and geotiffs(named[0])):
            _check_keys(settings)
            for key in "resolution", "origin", "map", "layers":
                if key in settings:
                    raise settings.error(key, "does not go with a GeoTIFF, which has its own cells")
            files = [file for each in named for file in geotiffs(each) or [each]]
    if files and map is not None and not geotiffs(map):
        raise MmpError(f"{map} is not placed on the Earth, so it cannot be laid over {path}")
    return Aerial(files + (geotiffs(map) if map else [])) if files else None


def load_placed_map(path: str | Path) -> Grid | Aerial:
    """What `--map` names beside a bag."""
    return aerial_of(path) or load_map(path)


def save_scene(folder: str | Path, grid: Grid, paths: Mapping[str, FloatArray] | None = None) -> Path:
    """Write a scene that reads back with exactly these layers, and return the name of its YAML file."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    settings, layers = placement(grid.geometry), dict(grid.layers)
    if all(name in layers and np.isin(layers[name], np.arange(256)).all() for name in COLOUR):
        pixels = np.dstack([layers.pop(name) for name in COLOUR]).astype(np.uint8)
        write_atomically(folder / "overhead.png", encode_image(pixels))
        settings["overhead"] = "overhead.png"
    if layers:
        write_layers(folder / "layers.npz", layers)
        settings["layers"] = "layers.npz"
    if paths:
        write_paths(folder / "train.csv", paths)
        settings["paths"] = "train.csv"
    write_settings(folder / "scene.yaml", settings)
    return folder / "scene.yaml"


def _routes(
    scene: str | Path, paths: str | Path | None, frame: str
) -> tuple[dict[str, FloatArray], dict[str, FloatArray]]:
    if paths is None and not geotiffs(scene) and "paths" in (settings := Settings(scene)):
        paths = settings.file("paths")
    tracks, stamps = ({}, {}) if paths is None else read_timed_paths(paths, frame)
    routes: dict[str, FloatArray] = {}
    for track, points in tracks.items():
        legs = _legs(points) if epsg_of(frame) else []
        if not legs:
            routes[track] = points
        for number, (leg, along) in enumerate(legs, 1):
            routes[f"{track} {number}"] = leg
            if track in stamps:
                stamps[f"{track} {number}"] = np.interp(along, distances_along(points), stamps[track])
    return routes, stamps


def _legs(points: FloatArray) -> list[tuple[FloatArray, FloatArray]]:
    """A GPS logger records a whole outing, which may end where it began. That is cut as a drive is.

    Each leg has its points, and how far along the track they lie. There are none if it stays whole.
    """
    metres = length(points)
    if metres > MAX_PATH_METRES or metres <= min(LONGEST, LOOP * math.dist(points[0], points[-1])):
        return []
    cutter, steps = Cutter(), list(enumerate(resample(points, 0.5).tolist()))
    pieces = [piece for tick, (x, y) in steps for piece in cutter.add(tick / 2, x, y)] + cutter.close()
    legs = [(piece.points, 2 * piece.stamps * metres / steps[-1][0]) for piece in pieces if not piece.fault]
    return legs if len(legs) > 1 else []


def _points(routes: Mapping[str, FloatArray]) -> FloatArray | None:
    return np.concatenate(list(routes.values())) if routes else None


def _terrain(settings: Settings, map: str | Path | None) -> Grid:
    if "image" in settings and not any(key in settings for key in _TERRAIN):
        return load_map(map or settings.path)
    _check_keys(settings)
    if map is None and "map" in settings:
        map = settings.file("map")
    base = None if map is None else load_map(map)
    parts = {} if base is None else {"map": base.layers}
    if "overhead" in settings:
        parts["overhead"] = _read_overhead(settings.file("overhead"))
    if "layers" in settings:
        parts["layers"] = read_layers(settings.file("layers"))
    layers = _joined(settings, parts)
    if base is None:
        return Grid(geometry_of(settings, next(iter(layers.values())).shape), layers)
    _check_placement(settings, base.geometry)
    return Grid(base.geometry, layers)


def _check_keys(settings: Settings) -> None:
    unknown = [key for key in settings.nodes if key not in _KEYS]
    unused = [key for key in _KEYS if key not in settings]
    for key in unknown:
        if meant := difflib.get_close_matches(key, unused, 1, 0.7):
            raise settings.error(key, f'is not a setting of a scene; did you mean "{meant[0]}"?')
    if not any(key in settings for key in _TERRAIN):
        raise MmpError(
            f"{settings.path}: a scene needs at least one of {', '.join(_TERRAIN)}; a map needs image"
        )
    for key in unknown:
        _log.warning(settings.error(key, f"is ignored; a scene has {', '.join(_KEYS)}"))


def _read_overhead(path: Path) -> dict[str, FloatArray]:
    pixels, alpha = read_image(path, upright=True)
    planes = [pixels] * 3 if pixels.ndim == 2 else list(np.moveaxis(pixels, -1, 0))
    layers: dict[str, FloatArray] = {name: plane.astype(np.float32) for name, plane in zip(COLOUR, planes)}
    if alpha is not None:  # the transparent border of a stitched aerial photograph is not black terrain
        for layer in layers.values():
            layer[alpha == 0] = np.nan
    return layers


def _joined(settings: Settings, parts: Mapping[str, Mapping[str, FloatArray]]) -> dict[str, FloatArray]:
    layers: dict[str, FloatArray] = {}
    for key, part in parts.items():
        for name, layer in part.items():
            if name in layers:
                raise settings.error(key, f"has a layer {quoted(name)}, which the scene already has")
            first_name, first = next(iter(layers.items()), (name, layer))
            if layer.shape != first.shape:
                sizes = ["{1} × {0}".format(*array.shape) for array in (layer, first)]
                raise settings.error(
                    key, f"has {sizes[0]} cells in {quoted(name)}, but {quoted(first_name)} has {sizes[1]}"
                )
            layers[name] = layer
    return layers


def _check_placement(settings: Settings, geometry: Geometry) -> None:
    """A scene may repeat what its map says, but not contradict it."""
    if "resolution" in settings and not np.isclose(settings.number("resolution"), geometry.resolution):
        raise settings.error("resolution", f"differs from the map's {geometry.resolution}; leave it out")
    if "origin" in settings and math.dist(settings.pose("origin")[:2], geometry.origin[:2]) > 1e-3:
        raise settings.error("origin", f"differs from the map's {list(geometry.origin)}; leave it out")
