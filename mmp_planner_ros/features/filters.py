"""Image filters at metric scales that pass over missing data."""

import cv2
import numpy as np

from ..arrays import BoolArray, FloatArray


def blur(layer: FloatArray, cells: float) -> FloatArray:
    """A weighted mean with a standard deviation of `cells`, over known cells. NaN stays NaN."""
    missing = np.isnan(layer)
    if not missing.any():
        return _spread(layer, cells)
    share = _spread((~missing).astype(np.float32), cells)
    share[missing] = np.nan
    return _spread(np.where(missing, np.float32(0), layer), cells) / share


def _spread(layer: FloatArray, cells: float) -> FloatArray:
    layer = np.ascontiguousarray(layer, dtype=np.float32)
    if cells < 3:
        return np.asarray(cv2.GaussianBlur(layer, (0, 0), max(cells, 0.1), borderType=cv2.BORDER_REFLECT))
    # Two box filters make a tent, which takes the same time at any width.
    box = (2 * round((np.sqrt(6 * cells**2 + 1) - 1) / 2) + 1,) * 2
    return np.asarray(
        cv2.blur(cv2.blur(layer, box, borderType=cv2.BORDER_REFLECT), box, borderType=cv2.BORDER_REFLECT)
    )


def gradient(layer: FloatArray, resolution: float) -> FloatArray:
    """Change per metre as [(x, y), row, col]. One-sided beside missing data, and zero with no neighbour."""
    padded = np.pad(layer, 1, constant_values=np.nan)
    result = np.empty((2, *layer.shape), np.float32)
    neighbours = (padded[1:-1, :-2], padded[1:-1, 2:]), (padded[:-2, 1:-1], padded[2:, 1:-1])
    for out, (behind, ahead) in zip(result, neighbours):
        np.subtract(ahead, behind, out=out)
        edge = np.nonzero(np.isnan(out) & ~np.isnan(layer))
        out[edge] = 2 * np.nan_to_num(np.fmax(ahead[edge] - layer[edge], layer[edge] - behind[edge]))
    result *= np.float32(0.5 / resolution)
    np.copyto(result, layer, where=np.isnan(layer))
    return result


def distance_to(marked: BoolArray, resolution: float) -> FloatArray:
    """Metres from each cell's centre to the nearest marked one's; huge where none is marked."""
    cells = cv2.distanceTransform((~marked).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(cells * np.float32(resolution))


def enclosed(missing: BoolArray) -> BoolArray:
    """The missing cells that known ones cut off from the edge of the grid."""
    flooded = np.pad(missing.view(np.uint8), 1, constant_values=1)
    cv2.floodFill(flooded, np.zeros(np.add(flooded.shape, 2), np.uint8), (0, 0), (0,))
    return flooded[1:-1, 1:-1].astype(bool)
