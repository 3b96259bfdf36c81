"""Which layers measure the terrain.

Mappers also publish absolute heights, positions, times, ids and packed colours. These say where a cell is and
not what it is like, so a weight on one is wrong on the next hill or the next day. Each is recognised by its
name or by its values, since every mapper has its own names.
"""

from __future__ import annotations

import math
import re
from dataclasses import replace

import cv2
import numpy as np

from ..arrays import FloatArray
from ..grids import COLOUR, ELEVATION, OCCUPANCY, Grid
from ..grids.grid import holds_classes
from ..sensors.terrain import OBSTACLE_HEIGHT

SAMPLE_SIDE = 128  # a layer is judged on at most this many rows and columns
MIN_IDS = 20  # with fewer distinct values, ids cannot be told from grades


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TIME = _set("time times timestamp stamp age updated seen")
_ID = _set("id ids uid uuid index idx instance instances")
_COLOUR = _set("color colour colors colours rgb rgba bgr")
_POSITION = _set("x y position pos easting northing latitude longitude lat lon")
_HEIGHT = _set("elevation elev altitude z dem dtm dsm ceiling bound")
# Words that make a difference or a property out of a height, a position or a colour.
_RELATIVE = _set(
    "above below relative rel diff difference delta range span spread step gap clearance variance var std "
    "stddev sigma uncertainty error slope gradient grad normal normals vector vectors rough roughness "
    "curvature cost score confidence is valid"
)
# Words in other names for the ground's own height, the likeliest first.
_SURFACE = [ELEVATION, "dtm", "dem", "ground", "terrain", "dsm", "altitude", "elev", "height", "z"]
_PLAIN = _set("map m mean avg median smooth smoothed inpaint inpainted filtered fused raw min")


def with_elevation(grid: Grid) -> Grid:
    """The grid with a layer `elevation`, if the ground's height has another name, such as `z_mean`."""
    if ELEVATION in grid.layers:
        return grid
    names = [
        (_SURFACE.index(word), len(words), name)
        for name in grid.layers
        if (words := _words(name)) <= _PLAIN.union(_SURFACE) and words & (_HEIGHT | {"height"})
        for word in words.intersection(_SURFACE)
    ]
    return replace(grid, layers={**grid.layers, ELEVATION: grid.layers[min(names)[2]]}) if names else grid


def why_no_measurement(name: str, grid: Grid) -> str | None:
    """What a layer holds, such as "an absolute height", if it must not be a feature."""
    if name in (*COLOUR, ELEVATION, OCCUPANCY, OBSTACLE_HEIGHT):
        return None
    words, layer = _words(name), _sample(grid.layers[name])
    values = layer[np.isfinite(layer)]
    if holds_classes(name) and "instance" not in words and _whole(values):
        return None
    plain = not words & _RELATIVE
    if (plain and words & _TIME) or _are_times(values):
        return "a time"
    if (plain and words & _COLOUR and not _are_channel(values)) or _are_packed(values):
        return "a packed colour"
    if (plain and words & _ID) or _are_ids(layer):
        return "an id"
    if plain and words & _POSITION:
        return "a position"
    if plain and (words & _HEIGHT or ("height" in words and not _start_at_zero(values))):
        return "an absolute height"
    elevation = with_elevation(grid).layers.get(ELEVATION)
    if elevation is not None and _follows(layer, _sample(elevation), by_shape=plain):
        return "an absolute height"
    return None


def _words(name: str) -> set[str]:
    """Of snake_case and camelCase alike. "zmax" and "heightmap" are two words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return set(
        re.findall("[a-z]+", re.sub(r"(?<=z)(?=m(in|ax|ean))|(?<=min|max)(?=z\b)|(?=map\b)", " ", spaced))
    )


def _sample(layer: FloatArray) -> FloatArray:
    rows, cols = (math.ceil(size / SAMPLE_SIDE) for size in layer.shape)
    return layer[::rows, ::cols]


def _whole(values: FloatArray) -> bool:
    return bool((values == values.round()).all())


def _are_times(values: FloatArray) -> bool:
    """Whether they lie within a month, from 2001 to 2100, as seconds to nanoseconds since 1970."""
    stamps = values[values > 0].astype(float)
    if not stamps.size:
        return False
    early, late = np.percentile(stamps, [10, 90])
    return any(1e9 < early / unit < 4.1e9 and (late - early) / unit < 3e6 for unit in (1, 1e3, 1e6, 1e9))


def _are_channel(values: FloatArray) -> bool:
    """Whether they may be one channel of a colour, as in `color_r`."""
    return bool(values.size) and 1e-30 < values.max() <= 255


def _are_packed(values: FloatArray) -> bool:
    """Whether they are 0xRRGGBB: as a float's bits, under an alpha of 0 or 255, or as a whole number."""
    colours = values[values != 0]
    if len(np.unique(colours)) < 2:  # a single huge value is a mark for "no data"
        return False
    alpha = colours.view(np.uint32) >> 24
    if (alpha == 0).all() or (alpha == 255).all():
        return True
    return _whole(colours) and bool(np.median(colours) >= 2**16 and colours.max() < 2**24)


def _are_ids(layer: FloatArray) -> bool:
    """Whether whole numbers each name one patch, and are unrelated to their neighbours'."""
    known = np.isfinite(layer)
    if not _whole(layer[known]) or (count := len(np.unique(layer[known]))) < MIN_IDS:
        return False
    # Cells lie at even indices, with a link between them where they are equal.
    linked = np.zeros(np.multiply(layer.shape, 2) - 1, np.uint8)
    linked[::2, ::2] = known
    linked[1::2, ::2] = layer[1:] == layer[:-1]
    linked[::2, 1::2] = layer[:, 1:] == layer[:, :-1]
    patches = cv2.connectedComponents(linked, connectivity=4)[0] - 1
    ranks = np.where(known, np.searchsorted(np.unique(layer[known]), layer), np.nan)
    jumps = np.abs(np.concatenate([np.diff(ranks, axis=axis).ravel() for axis in (0, 1)]))
    jumps = jumps[jumps > 0]
    return bool(patches <= 1.2 * count and 4 * count <= known.sum() and jumps.size and jumps.mean() > 2)


def _start_at_zero(values: FloatArray) -> bool:
    """Whether they may be heights above the ground: much of it is bare, and nothing is far below it."""
    if not values.size:
        return True
    lowest, low, high = np.percentile(values, [1, 10, 99])
    return bool(max(abs(lowest), abs(low)) <= 0.1 * max(high, 0) + 0.01)


def _follows(layer: FloatArray, elevation: FloatArray, by_shape: bool) -> bool:
    """Whether a layer shares the elevation's distant datum, or rises and falls with it."""
    both = np.isfinite(layer) & np.isfinite(elevation)
    if not both.any():
        return False
    ground = elevation[both].astype(float)
    above = layer[both].astype(float) - elevation[both]
    datum = abs(np.median(ground))
    if datum > 2 and np.percentile(np.abs(above), 75) < min(0.1 * datum, 3):
        return True
    return by_shape and _spread(above) < 0.5 * _spread(ground)


def _spread(values: FloatArray) -> float:
    low, high = np.percentile(values, [15, 85])
    return float(high - low)
