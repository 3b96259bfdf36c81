"""Named layers in a NumPy `.npz` archive."""

from __future__ import annotations

import io
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from ..arrays import FloatArray
from ..errors import MmpError
from ..grids import OCCUPANCY
from ..limits import MAX_CELLS, MAX_LAYERS, MAX_VALUES, SHRINK, require_within
from .atomic import write_atomically
from .reading import quoted, reading


def read_layers(path: Path) -> dict[str, FloatArray]:
    """Each array as float32 [y, x], NaN where there is no data. Sizes are checked before any is unpacked."""
    with reading(path, 8 * MAX_VALUES):
        try:
            with zipfile.ZipFile(path) as archive:
                members = {member.removesuffix(".npy"): member for member in archive.namelist()}
                if not members:
                    raise MmpError("the archive holds no layers")
                require_within("layers", len(members), MAX_LAYERS, "keep only those that are needed")
                require_within(
                    "values", sum(_cells(archive, member) for member in members.values()), MAX_VALUES, SHRINK
                )
                return {name: _layer(archive, member) for name, member in members.items()}
        except (MmpError, PermissionError, MemoryError):
            raise
        except Exception as error:  # zipfile, zlib and NumPy's header parser each fail in their own ways
            raise MmpError(f"this is not an intact archive from numpy.savez: {error}") from error


def write_layers(path: Path, layers: Mapping[str, FloatArray]) -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:  # numpy.savez cannot name an array "file"
        for name, layer in layers.items():
            with archive.open(f"{name}.npy", "w") as member:
                npy.write_array(member, layer)
    write_atomically(path, buffer.getvalue())


def _cells(archive: zipfile.ZipFile, member: str) -> int:
    with archive.open(member) as stream:
        start = io.BytesIO(stream.read(4096))  # a header states its own length, which may be a lie
    read_header = npy.read_array_header_1_0 if npy.read_magic(start) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(start)
    name = quoted(member.removesuffix(".npy"))
    if len(shape) != 2 or min(shape) < 1 or dtype.kind not in "biuf":
        raise MmpError(f"layer {name} must be numbers indexed [y, x], not {dtype.name} of shape {shape}")
    require_within(f"cells in layer {name}", math.prod(shape), MAX_CELLS, SHRINK)
    return math.prod(shape)


def _layer(archive: zipfile.ZipFile, member: str) -> FloatArray:
    with archive.open(member) as stream, np.errstate(over="ignore", invalid="ignore"):
        layer = npy.read_array(stream, allow_pickle=False).astype(np.float32, order="C", copy=False)
    layer[np.isinf(layer)] = np.nan
    if member.removesuffix(".npy") == OCCUPANCY:
        layer[layer < 0] = np.nan  # OccupancyGrid's unknown
    return layer
