"""The report's rasters, as RGBA pixels with row 0 at the bottom."""

from __future__ import annotations

import cv2
import numpy as np

from ...arrays import FloatArray
from ...costs.costmap import Costmap
from ...costs.grades import CHEAPEST, COSTLIEST, grades
from ...features.inflation import INSCRIBED, LETHAL, UNKNOWN
from ...grids import COLOUR, ELEVATION, OCCUPANCY, Grid
from ...grids.pixels import Pixels
from .breakdown import Breakdown, summed

COST_COLOURS = ("#fdf6d3", "#fbcf7f", "#f28f5c", "#cf4f68", "#822f78", "#2f1b52")
SHARE_COLOURS = ("#1d6fa8", "#86bcd9", "#f6f4f0", "#f0a37f", "#b8322e")
UNFAMILIAR = "#d6249f"
_GREYS = ("#8b939c", "#fafaf8")
_FROM_NORTH_WEST = np.array([[0, 1, 0], [-1, 0, 1], [0, -1, 0]], np.float32)  # slopes that face the light
_WALL, _INSCRIBED = "#20262e", "#aeb4bc"


def ground(grid: Grid, costmap: Costmap) -> Pixels:
    """The overhead image; failing that, relief, the map, or the first layer in grey."""
    layers = grid.layers
    if plain := plain_layer(grid):
        pixels = _painted(1 - _stretched(layers[plain]), _GREYS)
    elif all(name in layers for name in COLOUR):
        colour = np.dstack([layers[name] for name in COLOUR])
        known = np.isfinite(colour).all(axis=2, keepdims=True)
        pixels = np.dstack([np.nan_to_num(colour).clip(0, 255), 255 * known]).astype(np.uint8)
    elif ELEVATION in layers:
        rises = cv2.filter2D(layers[ELEVATION], -1, _FROM_NORTH_WEST, borderType=cv2.BORDER_REPLICATE)
        pixels = _painted(0.65 + 0.35 * np.tanh(rises / grid.geometry.resolution), _GREYS)
    else:
        pixels = _painted(1 - layers[OCCUPANCY] / 100, _GREYS)
    if costmap.nav2_cost is not None:
        pixels[costmap.nav2_cost == LETHAL] = _rgba(_WALL)
    return pixels


def plain_layer(grid: Grid) -> str | None:
    """The layer to draw as it is, where none has a meaning that suggests a picture."""
    known = set(COLOUR) <= set(grid.layers) or ELEVATION in grid.layers or OCCUPANCY in grid.layers
    return None if known else next(iter(grid.layers))


def cost(costmap: Costmap) -> Pixels:
    levels = (grades(costmap) - np.float32(CHEAPEST)) / (COSTLIEST - CHEAPEST)
    pixels = _painted(levels, COST_COLOURS)
    if (nav2_cost := costmap.nav2_cost) is not None:
        pixels[nav2_cost == INSCRIBED] = _rgba(_INSCRIBED)
        pixels[nav2_cost == LETHAL] = _rgba(_WALL)
        pixels[nav2_cost == UNKNOWN] = 0
    return pixels


def speed(breakdown: Breakdown, top: float) -> Pixels:
    """From 0 to `top`, in the colours of cost: slow is dark."""
    assert breakdown.speed is not None
    return _painted(np.where(breakdown.open, 1 - breakdown.speed / top, np.nan), COST_COLOURS)


def unfamiliar(breakdown: Breakdown) -> Pixels:
    """An overlay for the ground."""
    return breakdown.unfamiliar[..., None] * _rgba(UNFAMILIAR)


def share(breakdown: Breakdown, terms: list[str], limit: float) -> Pixels:
    """These terms' share of log cost, from -`limit` to `limit`."""
    levels = 0.5 + summed(breakdown, terms) / (2 * limit)
    return _painted(np.where(breakdown.sampled_open, levels, np.nan), SHARE_COLOURS)


def _stretched(layer: FloatArray) -> FloatArray:
    known = layer[np.isfinite(layer)]
    low, high = np.quantile(known, [0.02, 0.98]) if known.size else (0.0, 1.0)
    return (layer - low) / (high - low or 1.0)


def _painted(levels: FloatArray, colours: tuple[str, ...]) -> Pixels:
    """Levels from 0 to 1 along a ramp of colours, and NaN clear."""
    stops = np.array([_rgba(colour) for colour in colours])
    ramp = [np.interp(np.linspace(0, len(stops) - 1, 64), range(len(stops)), channel) for channel in stops.T]
    table = np.vstack([np.column_stack(ramp).round(), np.zeros(4)]).astype(np.uint8)
    return table[np.nan_to_num(np.clip(levels, 0, 1) * 63 + 0.5, nan=64).astype(np.uint8)]


def _rgba(colour: str) -> Pixels:
    return np.frombuffer(bytes.fromhex(f"{colour[1:]}ff"), np.uint8)
