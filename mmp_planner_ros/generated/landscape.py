"""A generated park, seen from above: roads, lawn, trees and ponds, with two teachers of different tastes."""

from __future__ import annotations

from typing import Literal, NamedTuple

import cv2
import numpy as np

from ..arrays import BoolArray, FloatArray
from ..features.filters import distance_to
from ..grids import COLOUR, Geometry, Grid
from .world import World, smooth_noise

RESOLUTION = 0.25
ROAD_HALF_WIDTH = 1.4  # metres
ROAD_SPACING = 36.0  # metres
LAWN, ROAD, TREES, WATER = range(4)
# What a metre of each costs, in that order, to each teacher.
TASTES = {"road": (5.0, 1.0, 8.0, 40.0), "trees": (4.0, 8.0, 1.0, 40.0)}


class _Layout(NamedTuple):
    to_road: FloatArray  # metres from the nearest road's centre line
    to_water: FloatArray  # metres from the nearest shore, negative in the water
    crowns: FloatArray  # the canopy's height in metres, 0 in the open
    tint: FloatArray  # 0..1, the same over each tree


def landscape(
    seed: int, shape: tuple[int, int] = (280, 400), teacher: Literal["road", "trees"] = "road"
) -> World:
    """An overhead colour image at 0.25 m. One teacher keeps to the roads, and the other under the trees.

    The image depends on the seed alone, so both teachers can be shown the same ground.
    """
    random = np.random.default_rng(seed)
    to_road = _roads(random, shape)
    to_water = _ponds(random, to_road)
    layout = _Layout(to_road, to_water, *_trees(random, to_road, to_water))
    ground = np.select(
        [layout.crowns > 0, to_road < ROAD_HALF_WIDTH, to_water < 0], [TREES, ROAD, WATER], LAWN
    )
    taste = np.array(TASTES[teacher], np.float32)[ground]
    cost = cv2.GaussianBlur(taste, (0, 0), 1.5)  # so that the teacher keeps a little way in from edges
    image = _paint(random, layout)
    grid = Grid(Geometry(shape, RESOLUTION), {name: image[..., i].copy() for i, name in enumerate(COLOUR)})
    return World(grid, cost, stops=cost < 1.1 * cost.min())


def _field(random: np.random.Generator, shape: tuple[int, ...], metres: float) -> FloatArray:
    return smooth_noise(random, (shape[0], shape[1]), metres / RESOLUTION)


def _distance_to(mask: BoolArray) -> FloatArray:
    return np.minimum(distance_to(mask, RESOLUTION), 1e3)


def _roads(random: np.random.Generator, shape: tuple[int, int]) -> FloatArray:
    """Winding roads in both directions, so that they cross and form one network."""
    canvas = np.zeros(shape, np.uint8)
    for axis in (0, 1):
        along = np.arange(-4.0, shape[1 - axis] + 4, 2)
        count = max(round(shape[axis] * RESOLUTION / ROAD_SPACING), 1)
        gap = shape[axis] / count
        for lane in range(count):
            across = np.full_like(along, (lane + random.uniform(0.35, 0.65)) * gap)
            for sway, metres in ((0.22, 110.0), (0.1, 45.0)):
                turn = 2 * np.pi * RESOLUTION / (metres * random.uniform(0.8, 1.25))
                across += sway * gap * np.sin(along * turn + random.uniform(0, 2 * np.pi))
            line = np.column_stack((across, along) if axis else (along, across))
            cv2.polylines(canvas, [np.rint(line * 16).astype(np.int32)], False, (1,), shift=4)
    return np.asarray(cv2.GaussianBlur(_distance_to(canvas > 0), (0, 0), 1.5))


def _ponds(random: np.random.Generator, to_road: FloatArray) -> FloatArray:
    depth = 0.8 * _field(random, to_road.shape, 22) + 0.12 * _field(random, to_road.shape, 5)
    water = depth + np.minimum(to_road, 11) / 3.5 > 3.3
    water &= to_road > ROAD_HALF_WIDTH + 1.5
    return np.asarray(cv2.GaussianBlur(_distance_to(water) - _distance_to(~water), (0, 0), 2.0))


def _trees(
    random: np.random.Generator, to_road: FloatArray, to_water: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Belts of round crowns along the zero lines of a smooth field, and a few lone trees."""
    shape = to_road.shape
    belts = np.abs(_field(random, shape, 24)) < 0.3
    crowns, tint = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for row, col in random.integers(shape, size=(to_road.size // 70, 2)):
        radius = random.uniform(1.2, 2.3)
        room = min(to_road[row, col] - ROAD_HALF_WIDTH - 0.2, to_water[row, col])
        if room < radius or crowns[row, col] > 0.9 or not (belts[row, col] or random.random() < 0.02):
            continue
        reach = int(radius / RESOLUTION) + 1
        near = np.s_[
            max(row - reach, 0) : min(row + reach + 1, shape[0]),
            max(col - reach, 0) : min(col + reach + 1, shape[1]),
        ]
        rows, cols = np.ogrid[near]
        dome = np.sqrt(np.maximum(radius**2 - ((rows - row) ** 2 + (cols - col) ** 2) * RESOLUTION**2, 0))
        tint[near][dome > crowns[near]] = random.random()
        crowns[near] = np.maximum(crowns[near], dome)
    return crowns, tint


def _paint(random: np.random.Generator, layout: _Layout) -> FloatArray:
    """(rows, cols, 3) whole numbers from 0 to 255, lit from the north-west."""
    shape = layout.crowns.shape

    def grain(metres: float, amount: float) -> FloatArray:
        return 1 + amount * _field(random, shape, metres)[..., None]

    def inside(distance: FloatArray, softness: float = 0.3) -> FloatArray:
        return np.clip(0.5 - distance / softness, 0, 1)

    dry = 0.45 + 0.2 * _field(random, shape, 14) + 0.08 * _field(random, shape, 3)
    image: FloatArray = _mix((108, 148, 76), (158, 174, 98), dry) * grain(0.5, 0.022)
    image = _mix(image, (196, 186, 144), 0.8 * inside(layout.to_water - 0.7, 1.2))
    water = _mix((104, 158, 164), (42, 92, 128), -layout.to_water / 3.5) * grain(1.0, 0.012)
    image = _mix(image, water, inside(layout.to_water))
    image = _mix(image, (140, 134, 96), 0.6 * inside(layout.to_road - ROAD_HALF_WIDTH - 0.3, 0.6))
    road = np.array((204, 196, 180)) * grain(4.0, 0.018) * grain(0.25, 0.012)
    image = _mix(image, road, inside(layout.to_road - ROAD_HALF_WIDTH))

    canopy = (layout.crowns > 0).astype(np.float32)
    shadow = cv2.warpAffine(canopy, np.array([[1.0, 0, 3], [0, 1, -3]]), shape[::-1])
    image = _mix(image, image * (0.55, 0.6, 0.68), cv2.GaussianBlur(shadow, (0, 0), 1.2))
    northward, eastward = np.gradient(cv2.GaussianBlur(layout.crowns, (0, 0), 0.8), RESOLUTION)
    light = 0.72 + 0.16 * layout.crowns + 0.2 * np.tanh(0.8 * (eastward - northward))
    leaves = _mix((40, 96, 58), (84, 124, 52), layout.tint) * light[..., None] * grain(0.5, 0.07)
    image = _mix(image, leaves, cv2.GaussianBlur(canopy, (0, 0), 0.5))
    return np.rint(image.clip(0, 255))


def _mix(
    under: FloatArray | tuple[int, ...], over: FloatArray | tuple[int, ...], share: np.ndarray
) -> FloatArray:
    weight = np.clip(share, 0, 1)[..., None]
    return np.asarray(np.multiply(under, 1 - weight) + np.multiply(over, weight), np.float32)
