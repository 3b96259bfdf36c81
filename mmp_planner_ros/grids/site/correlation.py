"""Rough poses of one map in another, by correlating their walls at every shift."""

from __future__ import annotations

import math
from collections.abc import Iterable

import cv2
import numpy as np

from ...arrays import FloatArray
from ..geometry import Geometry, Pose
from .walls import UNKNOWN, Image, Walls

FINEST = 0.15  # metres a cell
PEAK_RADIUS = 3  # cells round a peak in which no other is sought


class Correlator:
    """Turns the smaller of two maps about its centre, and slides it over the larger by Fourier transform."""

    def __init__(self, site: Walls, seen: Walls, work: float, turns: int | None = None) -> None:
        """`work` is the cells to transform in all: over so many `turns`, or else over every heading."""
        self._swapped = _radius(seen) < _radius(site)
        small, large = (seen, site) if self._swapped else (site, seen)
        radius = _radius(small)
        area = math.prod(side * large.geometry.resolution + 2 * radius for side in large.cells.shape)
        # The work is turns × area / cell², and every heading makes 4 × radius / cell turns.
        cell = math.sqrt(area * turns / work) if turns else (area * 4 * radius / work) ** (1 / 3)
        self.cell = max(cell, FINEST, site.geometry.resolution, seen.geometry.resolution)
        # From one heading to the next, the outermost wall moves by a cell and a half.
        self.headings = np.linspace(-math.pi, math.pi, 4 * math.ceil(radius / self.cell), endpoint=False)

        self._source, self._picture = _picture(small, self.cell)
        self._target, picture = _picture(large, self.cell)
        self._centre = _centre(small)
        self._side = 2 * math.ceil(radius / self.cell) + 3
        self._shape = [cv2.getOptimalDFTSize(side + self._side) for side in picture.shape]
        self._spectrum = self._transformed(picture, self._side)

    def _transformed(self, picture: Image, offset: int = 0) -> Image:
        padded = np.zeros(self._shape, np.float32)
        padded[offset : offset + picture.shape[0], offset : offset + picture.shape[1]] = picture
        return cv2.dft(padded)

    def peaks(self, yaws: Iterable[float], each: int) -> list[Pose]:
        """Poses of the site in the other map, best first: `each` at every one of `yaws`."""
        found = sorted((peak for yaw in yaws for peak in self._peaks_at(yaw, each)), reverse=True)
        return [pose for _, pose in found]

    def _peaks_at(self, yaw: float, count: int) -> Iterable[tuple[float, Pose]]:
        turn = self._target.origin.yaw - (-yaw if self._swapped else yaw)
        half = self._side * self._source.resolution / 2
        corner = Pose(self._centre[0], self._centre[1], turn).compose(Pose(-half, -half))
        patch = Geometry((self._side, self._side), self.cell, corner)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        turned = cv2.warpAffine(self._picture, self._source.cells_from(patch), patch.shape, flags=flags)
        product = cv2.mulSpectrums(self._spectrum, self._transformed(turned), 0, conjB=True)
        scores = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT)
        for _ in range(count):
            row, col = divmod(int(scores.argmax()), scores.shape[1])
            shift = Pose((col - self._side) * self.cell, (row - self._side) * self.cell)
            pose = self._target.origin.compose(shift).compose(corner.inverse())
            yield float(scores[row, col]), pose.inverse() if self._swapped else pose
            rows, cols = (slice(max(at - PEAK_RADIUS, 0), at + PEAK_RADIUS + 1) for at in (row, col))
            scores[rows, cols] = -np.inf


def _centre(walls: Walls) -> FloatArray:
    return np.asarray(walls.faces.points.min(axis=0) + walls.faces.points.max(axis=0)) / 2


def _radius(walls: Walls) -> float:
    return float(np.hypot(*(walls.faces.points - _centre(walls)).T).max()) + 1.0


def _picture(walls: Walls, cell: float) -> tuple[Geometry, Image]:
    """Positive on walls, negative beside them and zero where unknown, so that chance overlaps cancel."""
    rows, cols = (math.ceil(side * walls.geometry.resolution / cell) + 4 for side in walls.cells.shape)
    geometry = Geometry((rows, cols), cell, walls.geometry.origin.compose(Pose(-2 * cell, -2 * cell)))
    lengths = np.zeros((rows, cols), np.float32)
    np.add.at(lengths, geometry.index(walls.faces.points), walls.faces.lengths * walls.faces.weights)
    known = ((walls.drawn_on(geometry, Pose()) != UNKNOWN) | (lengths > 0)).astype(np.float32)
    density = cv2.GaussianBlur(np.sqrt(lengths), (0, 0), 0.7) * known
    around = cv2.GaussianBlur(density, (0, 0), 3) / np.maximum(cv2.GaussianBlur(known, (0, 0), 3), 1e-3)
    return geometry, (density - around) * known
