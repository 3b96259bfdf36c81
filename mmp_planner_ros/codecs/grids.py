"""Grid messages → Grid."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..grids import COLOUR, OCCUPANCY, Geometry, Grid, Pose
from ..grids.grid import PACKED_COLOUR
from ..limits import MAX_LAYERS, require_within
from .common import decode_geometry, decode_header

_QUIET_NAN = 0x7FC00000

_Decoded = tuple[Geometry, dict[str, FloatArray]]


def decode_grid(message: Any) -> tuple[Grid, float]:
    """A FeatureGrid, a GridMap or an OccupancyGrid, and its stamp. A grid with no frame is in "map"."""
    if hasattr(message, "basic_layers"):
        geometry, layers = _grid_map(message)
    elif hasattr(message, "layers"):
        geometry, layers = _feature_grid(message)
    else:
        geometry, layers = _occupancy_grid(message)
    frame, stamp = decode_header(message.header if hasattr(message, "header") else message.info.header)
    return Grid(geometry, layers, frame or "map"), stamp


def _occupancy_grid(message: Any) -> _Decoded:
    """The origin's yaw is ignored, as Nav2's static layer and AMCL ignore it."""
    geometry = decode_geometry(message.info).upright()
    values = _shaped(np.asarray(message.data, dtype=np.int8), geometry.shape, "the OccupancyGrid")
    occupancy = np.minimum(values, 100, dtype=np.float32)
    occupancy[values < 0] = np.nan
    return geometry, {OCCUPANCY: occupancy}


def _feature_grid(message: Any) -> _Decoded:
    geometry, names = decode_geometry(message.info), _layer_names(message.layers)
    values = _shaped(
        np.asarray(message.data, dtype=np.float32), (len(names), *geometry.shape), "the FeatureGrid"
    )
    return geometry, {name: _without_infinities(layer) for name, layer in zip(names, values)}


def _grid_map(message: Any) -> _Decoded:
    geometry, names = _grid_map_geometry(message.info), _layer_names(message.layers)
    if len(message.data) != len(names):
        raise MmpError(f"the GridMap names {len(names)} layers and has data for {len(message.data)}")
    start = message.inner_start_index, message.outer_start_index
    if start[0] >= geometry.shape[0] or start[1] >= geometry.shape[1]:
        raise MmpError(
            f"the GridMap's start indices {start[::-1]} lie outside its {geometry.shape[::-1]} cells"
        )
    layers: dict[str, FloatArray] = {}
    for name, array in zip(names, message.data):
        layer = _unrolled(_ring_buffer(array, geometry.shape, name), start)
        layers |= _unpacked(layer) if name.lower() in PACKED_COLOUR else {name: _without_infinities(layer)}
    # In grid_map a cell is valid only if all its basic layers are; its other layers may hold stale values.
    if basic := [layers[name] for name in message.basic_layers if name in layers]:
        invalid = np.logical_or.reduce([np.isnan(layer) for layer in basic])
        for layer in layers.values() if invalid.any() else ():
            np.copyto(layer, np.float32(np.nan), where=invalid)
    return geometry, layers


def _grid_map_geometry(info: Any) -> Geometry:
    """The pose is the centre. Its orientation is ignored, as grid_map ignores it."""
    resolution, lengths = info.resolution, (info.length_y, info.length_x)
    if not (resolution > 0 and all(0 <= length / resolution < 1e9 for length in lengths)):
        raise MmpError(f"the GridMap measures {info.length_x} × {info.length_y} m at {resolution} m a cell")
    rows, cols = (round(length / resolution) for length in lengths)
    centre = info.pose.position
    return Geometry(
        (rows, cols), resolution, Pose(centre.x - cols * resolution / 2, centre.y - rows * resolution / 2)
    )


def _ring_buffer(array: Any, shape: tuple[int, int], name: str) -> FloatArray:
    """One layer as stored, indexed [j, i], where i runs toward −x and j toward −y."""
    values = np.asarray(array.data, dtype=np.float32)
    dimensions = array.layout.dim
    row_major = bool(dimensions) and dimensions[0].label == "row_index"
    stored = shape[::-1] if row_major else shape
    sizes = tuple(dimension.size for dimension in dimensions)
    if sizes and sizes != stored:
        raise MmpError(f'layer "{name}" is laid out as {sizes}, and the GridMap\'s lengths call for {stored}')
    layer = _shaped(values[array.layout.data_offset :], stored, f'layer "{name}"')
    return layer.T if row_major else layer


def _unrolled(ring: FloatArray, start: tuple[int, int]) -> FloatArray:
    """A copy in our order. Reversing the buffer puts cell (0, 0) at minus the start indices."""
    return np.roll(ring[::-1, ::-1], start, axis=(0, 1))


def _unpacked(packed: FloatArray) -> dict[str, FloatArray]:
    """The bits of each float are 0x00RRGGBB."""
    bits = packed.view(np.uint32)
    missing = bits & 0x7FFFFFFF == _QUIET_NAN  # under an alpha of 255, other NaNs are colours
    channels = ((bits >> shift & 255).astype(np.float32) for shift in (16, 8, 0))
    return {name: np.where(missing, np.float32(np.nan), channel) for name, channel in zip(COLOUR, channels)}


def _without_infinities(layer: FloatArray) -> FloatArray:
    infinite = np.isinf(layer)
    return np.where(infinite, np.float32(np.nan), layer) if infinite.any() else layer


def _layer_names(layers: Sequence[str]) -> list[str]:
    require_within("layers in the grid", len(layers), MAX_LAYERS, "publish only those that are needed")
    names = list(layers)
    if not names:
        raise MmpError("the grid has no layers")
    if "" in names or len(set(names)) < len(names):
        raise MmpError(f"each layer needs a name of its own, and the grid has {names}")
    return names


def _shaped(values: np.ndarray, shape: tuple[int, ...], what: str) -> np.ndarray:
    if values.size != np.prod(shape):
        raise MmpError(
            f"{what} has {values.size:,} values, and its size calls for {' × '.join(map(str, shape))}"
        )
    return values.reshape(shape)
