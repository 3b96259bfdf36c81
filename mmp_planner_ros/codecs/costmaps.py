"""Nav2's costmap messages → their lethal cells."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import BoolArray
from ..demonstrations.obstacles import LethalCells, LethalPatch
from ..errors import MmpError
from ..features.inflation import LETHAL
from ..grids import Geometry
from .common import decode_geometry, decode_header, decode_rigid

LETHAL_OCCUPANCY = 100  # 99 is inscribed, and the rest is graded cost


def decode_costmap(message: Any) -> LethalCells | LethalPatch:
    """From an OccupancyGrid or a Costmap, or from the update message of either."""
    frame, stamp = decode_header(message.header)
    if hasattr(message, "info"):
        geometry, lethal = decode_geometry(message.info), LETHAL_OCCUPANCY
    elif hasattr(message, "metadata"):
        about, lethal = message.metadata, LETHAL
        origin = decode_rigid(about.origin.position, about.origin.orientation).flattened()
        geometry = Geometry((about.size_y, about.size_x), about.resolution, origin)
    elif hasattr(message, "width"):
        patch = _cells_of(LETHAL_OCCUPANCY, message, (message.height, message.width))
        return LethalPatch(message.y, message.x, stamp, patch)
    else:
        patch = _cells_of(LETHAL, message, (message.size_y, message.size_x))
        return LethalPatch(message.y, message.x, stamp, patch)
    cells = np.flatnonzero(_cells_of(lethal, message, geometry.shape)).astype(np.int32)
    return LethalCells(geometry, frame or "map", stamp, cells)


def _cells_of(value: int, message: Any, shape: tuple[int, int]) -> BoolArray:
    data = np.asarray(message.data)
    if data.size != shape[0] * shape[1]:
        raise MmpError(
            f"the costmap has {data.size:,} values, and its size calls for {shape[0]} × {shape[1]}"
        )
    return np.asarray(data.reshape(shape) == value)
