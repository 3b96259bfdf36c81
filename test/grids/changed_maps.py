"""The ways in which a site's map changes, for the tests and the benchmark of registration."""

import math

import cv2
import numpy as np

from mmp_planner_ros.grids import OCCUPANCY, Geometry, Grid, Pose
from mmp_planner_ros.grids.resample import block_round, placed, resample


def moved(grid, pose, resolution=None):
    """The grid drawn again on upright cells, with its old frame at `pose`."""
    there = Grid(placed(grid.geometry, pose), grid.layers)
    origin = Pose(*there.geometry.corners.min(axis=0))
    lattice = Geometry((1, 1), resolution or grid.geometry.resolution, origin)
    return resample(there, lattice.crop(block_round(lattice, there.geometry.corners)))


def free_cells(grid, rng, count):
    """(row, col) of cells that are 0.4 m clear of anything."""
    side = 2 * round(0.4 / grid.geometry.resolution) + 1
    clear = cv2.erode((grid.layers[OCCUPANCY] == 0).astype(np.uint8), np.ones((side, side)))
    return np.column_stack(np.unravel_index(rng.choice(np.flatnonzero(clear), count), clear.shape))


def cluttered(grid, rng, pallets):
    occupancy = grid.layers[OCCUPANCY].copy()
    size = np.array([1.2, 0.8]) / grid.geometry.resolution
    for row, col in free_cells(grid, rng, pallets).tolist():
        corners = cv2.boxPoints(((col, row), tuple(size), rng.uniform(0, 180)))
        cv2.fillConvexPoly(occupancy, corners.round().astype(np.int32), 100)
    return Grid(grid.geometry, {OCCUPANCY: occupancy})


def cropped(grid, rng, metres):
    return grid.crop(grid.geometry.window(grid.geometry.to_metres(free_cells(grid, rng, 1)), metres / 2))


def scanned(grid, rng, scans):
    """What a laser of 10 m range with 2 cm of noise maps from a few places near one another."""
    occupancy, cell = grid.layers[OCCUPANCY], grid.geometry.resolution
    places = free_cells(grid, rng, 10 * scans)
    places = places[np.argsort(np.hypot(*(places - places[0]).T))[:scans]]
    angles = np.linspace(0, math.tau, 1440)
    directions, ranges = np.array([np.sin(angles), np.cos(angles)]), np.arange(0, 10 / cell, 0.7)
    last = np.subtract(occupancy.shape, 1)[:, None]
    seen, ends = np.full(occupancy.shape, np.nan, np.float32), []
    for place in places:
        rays = (
            (place[:, None, None] + directions[..., None] * ranges)
            .round()
            .astype(int)
            .clip(0, last[..., None])
        )
        values = occupancy[tuple(rays)]
        clear = np.logical_and.accumulate(values < 65, axis=1)
        seen[tuple(rays[:, clear])] = 0
        stop = clear.argmin(axis=1)
        hit = values[np.arange(len(angles)), stop] >= 65
        reach = ranges[stop] + rng.normal(0, 0.02 / cell, len(angles))
        ends.append((place[:, None] + directions * reach).round().astype(int).clip(0, last)[:, hit])
    seen[tuple(np.hstack(ends))] = 100
    return Grid(grid.geometry, {OCCUPANCY: seen})


def error(first, second, found, truth):
    """The most metres by which `found` misplaces known ground, in whichever grid shows less."""
    known = [
        np.argwhere(np.isfinite(next(iter(grid.layers.values()))[::4, ::4])) * 4 for grid in (first, second)
    ]
    points = min(
        first.geometry.to_metres(known[0]),
        truth.inverse().apply(second.geometry.to_metres(known[1])),
        key=lambda at: at.var(axis=0).sum(),
    )
    return float(np.hypot(*(found.apply(points) - truth.apply(points)).T).max())
