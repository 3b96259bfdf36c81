"""A coarse, sparse picture of terrain that has no occupancy map. It can only confirm a pose."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ...arrays import FloatArray, IntArray
from ...limits import MAX_LAYERS
from ..geometry import Geometry, Pose, Window
from ..grid import ELEVATION, OCCUPANCY, Grid, holds_classes
from ..resample import block_round, placed, resample
from .match import CHANGED, ELSEWHERE, TOO_LITTLE, Match
from .packing import pack, unpack

MAX_VALUES = 600_000  # cells × layers; past it the cells double in size
MAX_VIEW = 1_000_000  # cells under one grid, known or not
ENOUGH = 100  # cells that both have seen
AGREEMENT = 0.5  # the least correlation
LAGS = (0, 3, 9)  # cells; see _detail


@dataclass(frozen=True, eq=False)
class Appearance:
    cell: float  # metres
    at: IntArray  # (row, col) of each known cell, counted from the frame's origin
    layers: dict[str, FloatArray]  # a value for each, or NaN
    noise: dict[str, float]  # standard deviation in one cell of the grid that brought the layer

    @classmethod
    def of(cls, grid: Grid) -> Appearance:
        resolution = grid.geometry.resolution
        area = math.prod(grid.geometry.shape) * resolution**2
        cell = min(max(0.5, 4 * resolution), max(resolution, math.sqrt(area) / 32))
        return cls(float(f"{cell:.3g}"), np.empty((0, 2), np.int64), {}, {}).including(grid, Pose())

    def match(self, grid: Grid, guesses: list[Pose]) -> Match:
        scores = []
        for guess in guesses:
            if (score := self._agreement(grid, guess)) is not None:
                if score > AGREEMENT:
                    return Match(guess)
                scores.append(score)
        if len(scores) < len(guesses):
            return TOO_LITTLE
        return CHANGED if max(scores) > 0.7 * AGREEMENT else ELSEWHERE

    def _agreement(self, grid: Grid, pose: Pose) -> float | None:
        """What half of the layers reach at the scale where they agree least. None if too little is shared."""
        site, block = self._under(grid, pose)
        pairs = {}
        for name in sorted(site.layers.keys() & grid.layers.keys()):
            old, new = site._dense(name, block), site._view(grid, name, pose, block)
            fewest = min(np.isfinite(site.layers[name]).sum(), np.isfinite(new).sum())
            if np.isfinite(old + new).sum() > min(ENOUGH, fewest / 2):
                pairs[name] = old, new, max(site.noise[name], _noise(grid.layers[name]))
        if not pairs:
            return None
        averaged = min(2 * grid.geometry.resolution / site.cell, 1)  # the share of the noise left in a cell
        weakest = 1.0  # featureless terrain agrees
        for lag in LAGS:
            votes = [
                _similarity(name, old, new, noise * averaged, lag)
                for name, (old, new, noise) in pairs.items()
            ]
            if cast := sorted(vote for vote in votes if vote is not None):
                weakest = min(weakest, cast[len(cast) // 2])
        return weakest

    def including(self, grid: Grid, pose: Pose) -> Appearance:
        site, block = self._under(grid, pose)
        names = sorted(site.layers.keys() | grid.layers.keys() - {OCCUPANCY})[:MAX_LAYERS]
        merged, changed = {}, 0
        for name in names:
            old = merged[name] = site._dense(name, block)
            if name in grid.layers:
                new, tolerance = site._view(grid, name, pose, block), 0.5
                if (both := np.isfinite(old + new)).any() and not holds_classes(name):
                    new = new + np.median((old - new)[both])  # another datum or exposure must leave no step
                    tolerance = max(float(old[both].std()), 3 * site.noise[name], 1e-3)
                changed = max(changed, int((np.isfinite(new) & ~(np.abs(new - old) <= tolerance)).sum()))
                merged[name] = np.where(np.isfinite(new), new, old)
        if changed <= min(ENOUGH, len(self.at)) / 4:
            return self
        known = np.any([np.isfinite(layer) for layer in merged.values()], axis=0)
        outside = ~site._inside(block)
        at = np.concatenate([site.at[outside], np.argwhere(known) + [span.start for span in block]])
        blank = np.full(len(site.at), np.nan, np.float32)
        layers = {
            name: np.append(site.layers.get(name, blank)[outside], merged[name][known]) for name in names
        }
        noise = {
            name: site.noise[name] if name in site.noise else _noise(grid.layers[name]) for name in names
        }
        site = Appearance(site.cell, at, layers, noise)
        while len(site.at) * len(names) > MAX_VALUES:
            site = site._coarser()
        return site

    def _under(self, grid: Grid, pose: Pose) -> tuple[Appearance, Window]:
        """This, coarse enough for the extent of `grid`, and the block of its cells under that."""
        block = block_round(Geometry((1, 1), self.cell), pose.inverse().apply(grid.geometry.corners))
        fits = math.prod(span.stop - span.start for span in block) <= MAX_VIEW
        return (self, block) if fits else self._coarser()._under(grid, pose)

    def _coarser(self) -> Appearance:
        at = self.at // 2
        _, first, group = np.unique(at[:, 0] * 2**32 + at[:, 1], return_index=True, return_inverse=True)
        layers = {}
        for name, values in self.layers.items():
            known = np.isfinite(values)
            sums, counts = (np.bincount(group, part) for part in (np.where(known, values, 0), known))
            means = (sums / np.where(counts, counts, np.nan)).astype(np.float32)
            layers[name] = values[first] if holds_classes(name) else means
        return Appearance(2 * self.cell, at[first], layers, self.noise)

    def _inside(self, block: Window) -> np.ndarray:
        (rows, cols), (row, col) = block, self.at.T
        return np.asarray((row >= rows.start) & (row < rows.stop) & (col >= cols.start) & (col < cols.stop))

    def _dense(self, name: str, block: Window) -> FloatArray:
        dense = np.full([span.stop - span.start for span in block], np.nan, np.float32)
        if name in self.layers:
            inside = self._inside(block)
            dense[tuple((self.at[inside] - [span.start for span in block]).T)] = self.layers[name][inside]
        return dense

    def _view(self, grid: Grid, name: str, pose: Pose, block: Window) -> FloatArray:
        """A layer of `grid` on a block of these cells: the mean of 16 samples in each, or one label."""
        coarse = placed(Geometry((1, 1), self.cell).crop(block), pose)
        (rows, cols), samples = coarse.shape, 1 if holds_classes(name) else 4
        fine = Geometry((rows * samples, cols * samples), max(self.cell / samples, 1e-3), coarse.origin)
        values = resample(Grid(grid.geometry, {name: grid.layers[name]}), fine).layers[name]
        known = np.abs(values) < 1e12
        means, share = (
            cv2.resize(part.astype(np.float32), (cols, rows), interpolation=cv2.INTER_AREA)
            for part in (np.where(known, values, 0), known)
        )
        return np.asarray(means / np.where(share > 0.2, share, np.nan), np.float32)

    def to_json(self) -> dict[str, Any]:
        steps = np.diff(self.at, axis=0, prepend=0)  # nearly all the same, so they compress well
        layers = {name: pack(values, "<f4") for name, values in self.layers.items()}
        return {"resolution": self.cell, "cells": pack(steps, "<i8"), "layers": layers, "noise": self.noise}

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> Appearance:
        cell = Geometry((1, 1), entry["resolution"]).resolution
        limit = MAX_VALUES // max(len(entry["layers"]), 1)
        at = unpack(entry["cells"], "<i8", 2 * limit).reshape(-1, 2).cumsum(axis=0)
        layers = {name: unpack(text, "<f4", limit).reshape(len(at)) for name, text in entry["layers"].items()}
        noise = {name: float(entry["noise"][name]) for name in layers}
        if len(layers) > MAX_LAYERS or not all(0 <= value < math.inf for value in noise.values()):
            raise ValueError("its layers are not those of a grid")
        return cls(cell, at, layers, noise)


def _detail(values: FloatArray, lag: int) -> FloatArray:
    """Second differences over `lag` cells, in which a slope or uneven light cancels. Lag 0 keeps all."""
    if not lag:
        return values.ravel()
    parts = [along[2 * lag :] - 2 * along[lag:-lag] + along[: -2 * lag] for along in (values, values.T)]
    return np.concatenate([part.ravel() for part in parts]) / math.sqrt(6)  # white noise keeps its size


def _noise(layer: FloatArray) -> float:
    """A robust standard deviation from cell to cell, taken on some of the rows."""
    rows = layer[:: max(layer.size // 100_000, 1)]
    steps = np.abs(np.diff(np.where(np.abs(rows) < 1e12, rows, np.nan), 2))
    steps = steps[np.isfinite(steps)]
    return 1.48 * float(np.median(steps)) / math.sqrt(6) if len(steps) else 0.0


def _similarity(name: str, old: FloatArray, new: FloatArray, noise: float, lag: int) -> float | None:
    """1 for the same pattern and about 0 for unrelated ones. None if neither shows more than noise."""
    both = np.isfinite(old + new)
    if holds_classes(name):
        old, new = old[both], new[both]
        labels, counts = np.unique(old, return_counts=True)
        chance = sum(count * np.mean(new == label) for label, count in zip(labels[:256], counts)) / len(old)
        # Cohen's kappa, but a few wrong labels on uniform terrain are no pattern.
        return (
            None
            if chance > 0.9 and np.mean(old == new) > 0.98
            else float(1 - np.mean(old != new) / max(1 - chance, 0.1))
        )
    floor = (
        noise
        + 1e-5 * float(np.abs(old[both]).max() + np.abs(new[both]).max())
        + (0.01 if name == ELEVATION else 0)
    )
    old, new = _detail(old, lag), _detail(new, lag)
    both = np.isfinite(old + new)
    if both.sum() < (ENOUGH if lag else 1):
        return None
    (first, shared), (_, second) = np.cov(old[both], new[both], bias=True)
    if max(first, second) <= floor**2:
        return None
    # Exposure scales a picture, and nothing scales heights.
    return float(
        shared / ((first + second) / 2 if name == ELEVATION else max(math.sqrt(first * second), 1e-30))
    )
