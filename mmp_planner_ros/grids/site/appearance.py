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
from ..grid import OCCUPANCY, Grid, holds_classes
from ..json_fields import pack, unpack
from ..resample import block_round, placed, resample
from .match import CHANGED, ELSEWHERE, TOO_LITTLE, Match
from .similarity import ENOUGH, noise_of, similarity

MAX_VALUES = 600_000  # cells × layers; past it the cells double in size
MAX_VIEW = 1_000_000  # cells under one grid, known or not
AGREEMENT = 0.5  # the least correlation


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
        """What half of the layers reach, or 1 on featureless terrain. None if too little is shared."""
        site, block = self._under(grid, pose)
        averaged = min(
            2 * grid.geometry.resolution / site.cell, 1
        )  # bounds the share of noise left in a cell
        votes = []
        for name in sorted(site.layers.keys() & grid.layers.keys()):
            old, new = site._dense(name, block), site._view(grid, name, pose, block)
            fewest = min(np.isfinite(site.layers[name]).sum(), np.isfinite(new).sum())
            if np.isfinite(old + new).sum() > min(ENOUGH, fewest / 2):
                noise = averaged * max(site.noise[name], noise_of(grid.layers[name]))
                votes.append(similarity(name, old, new, noise))
        cast = sorted(vote for vote in votes if vote is not None)
        return cast[len(cast) // 2] if cast else 1.0 if votes else None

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
            name: site.noise[name] if name in site.noise else noise_of(grid.layers[name]) for name in names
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
