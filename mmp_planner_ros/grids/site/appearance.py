"""A coarse, sparse picture of terrain that has no occupancy map. It can only confirm a pose."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ...arrays import BoolArray, FloatArray, IntArray
from ...limits import MAX_LAYERS
from ..geometry import Geometry, Pose, Window
from ..grid import OCCUPANCY, Grid, holds_classes
from ..json_fields import pack, unpack
from ..resample import block_round, overlap, placed, resample
from .match import CHANGED, ELSEWHERE, TOO_LITTLE, Match
from .similarity import AGREEMENT, ENOUGH, LARGEST, noise_of, similarity

KEPT_VALUES = 600_000  # cells × layers; past it the cells double in size
VIEW_CELLS = 1_000_000  # under one grid, known or not; past it the cells double in size
SAMPLES = 4  # of a grid, along each side of a cell
LEAST_KNOWN = 0.2  # the share of its samples that a cell needs to have a value
MARGIN = 20  # cells of a grid round the site that are read, to tell a small grid from a small overlap
DECISIVE_LEAD = 3  # once so many more layers agree than disagree, the rest are not compared
QUICK_NOISE_CELLS = 10_000  # that a grid's noise is estimated on, where the site's own is known as well
IN_PART = 0.7 * AGREEMENT  # a similarity above this suggests that the site has changed


@dataclass(frozen=True, eq=False)
class Appearance:
    cell: float  # metres
    at: IntArray  # (row, col) of each known cell, counted from the frame's origin
    layers: dict[str, FloatArray]  # a value for each, or NaN
    noise: dict[str, float]  # standard deviation in one cell of the grid that brought the layer

    @classmethod
    def of(cls, grid: Grid) -> Appearance:
        """Cells are 4 of the grid's across and at least 0.5 m, unless that leaves fewer than 32 × 32."""
        resolution = grid.geometry.resolution
        area = math.prod(grid.geometry.shape) * resolution**2
        cell = min(max(0.5, SAMPLES * resolution), max(resolution, math.sqrt(area) / 32))
        return cls(float(f"{cell:.3g}"), np.empty((0, 2), np.int64), {}, {}).including(grid, Pose())

    def match(self, grid: Grid, guesses: list[Pose]) -> Match:
        scores = []
        for guess in guesses:
            if (score := _agreement(self, grid, guess)) is not None:
                if score > AGREEMENT:
                    return Match(guess)
                scores.append(score)
        if len(scores) < len(guesses):
            return TOO_LITTLE
        return CHANGED if max(scores) > IN_PART else ELSEWHERE

    def including(self, grid: Grid, pose: Pose) -> Appearance:
        site, block = self.under(grid, pose)
        names = sorted(site.layers.keys() | grid.layers.keys() - {OCCUPANCY})[:MAX_LAYERS]
        merged, changed = {}, 0
        for name in names:
            old = merged[name] = site.dense(name, block)
            if name in grid.layers:
                new, tolerance = site.sampled(grid, name, pose, block), 0.5  # labels are whole numbers
                if (both := np.isfinite(old + new)).any() and not holds_classes(name):
                    new = new + np.median((old - new)[both])  # another datum or exposure must leave no step
                    tolerance = max(float(old[both].std()), 3 * site.noise[name], 1e-3)
                changed = max(changed, int((np.isfinite(new) & ~(np.abs(new - old) <= tolerance)).sum()))
                merged[name] = np.where(np.isfinite(new), new, old)
        if changed <= min(ENOUGH, len(self.at)) / 4:
            return self
        known = np.any([np.isfinite(layer) for layer in merged.values()], axis=0)
        outside = ~_inside(site.at, block)
        at = np.concatenate([site.at[outside], np.argwhere(known) + [span.start for span in block]])
        blank = np.full(len(site.at), np.nan, np.float32)
        layers = {
            name: np.append(site.layers.get(name, blank)[outside], merged[name][known]) for name in names
        }
        noise = {
            name: site.noise[name] if name in site.noise else noise_of(grid.layers[name]) for name in names
        }
        site = Appearance(site.cell, at, layers, noise)
        while len(site.at) * len(names) > KEPT_VALUES:
            site = site.coarser()
        return site

    def under(self, grid: Grid, pose: Pose) -> tuple[Appearance, Window]:
        """This, coarse enough for the extent of `grid`, and the block of its cells under that."""
        block = block_round(Geometry((1, 1), self.cell), pose.inverse().apply(grid.geometry.corners))
        fits = math.prod(span.stop - span.start for span in block) <= VIEW_CELLS
        return (self, block) if fits else self.coarser().under(grid, pose)

    def coarser(self) -> Appearance:
        """With cells of twice the size."""
        at = self.at // 2
        _, first, group = np.unique(at[:, 0] * 2**32 + at[:, 1], return_index=True, return_inverse=True)
        layers = {}
        for name, values in self.layers.items():
            known = np.isfinite(values)
            sums, counts = (np.bincount(group, part) for part in (np.where(known, values, 0), known))
            means = (sums / np.where(counts, counts, np.nan)).astype(np.float32)
            layers[name] = values[first] if holds_classes(name) else means
        return Appearance(2 * self.cell, at[first], layers, self.noise)

    def dense(self, name: str, block: Window) -> FloatArray:
        """One of these layers on a block of cells, NaN where it is unknown."""
        dense = np.full([span.stop - span.start for span in block], np.nan, np.float32)
        if name in self.layers:
            inside = _inside(self.at, block)
            rows, cols = (at[inside] - span.start for at, span in zip(self.at.T, block))
            dense[rows, cols] = self.layers[name][inside]
        return dense

    def sampled(self, grid: Grid, name: str, pose: Pose, block: Window) -> FloatArray:
        """A layer of `grid` on a block of these cells: the mean of the samples in each, or one label."""
        coarse = placed(Geometry((1, 1), self.cell).crop(block), pose)
        rows, cols = coarse.shape
        samples = 1 if holds_classes(name) else SAMPLES
        fine = Geometry((rows * samples, cols * samples), max(self.cell / samples, 1e-3), coarse.origin)
        values = resample(Grid(grid.geometry, {name: grid.layers[name]}), fine).layers[name]

        def means(part: np.ndarray) -> FloatArray:
            shrunk = cv2.resize(np.asarray(part, np.float32), (cols, rows), interpolation=cv2.INTER_AREA)
            return np.asarray(shrunk, np.float32)

        if values.min() > -LARGEST and values.max() < LARGEST:
            return means(values)
        known = np.abs(values) < LARGEST
        share = means(known)
        return means(np.where(known, values, 0)) / np.where(share > LEAST_KNOWN, share, np.float32(np.nan))

    def to_json(self) -> dict[str, Any]:
        steps = np.diff(self.at, axis=0, prepend=0)  # nearly all the same, so they compress well
        layers = {name: pack(values, "<f4") for name, values in self.layers.items()}
        return {"resolution": self.cell, "cells": pack(steps, "<i8"), "layers": layers, "noise": self.noise}

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> Appearance:
        cell = Geometry((1, 1), entry["resolution"]).resolution
        limit = KEPT_VALUES // max(len(entry["layers"]), 1)
        at = unpack(entry["cells"], "<i8", 2 * limit).reshape(-1, 2).cumsum(axis=0)
        layers = {name: unpack(text, "<f4", limit).reshape(len(at)) for name, text in entry["layers"].items()}
        noise = {name: float(entry["noise"][name]) for name in layers}
        if len(layers) > MAX_LAYERS or not all(0 <= value < math.inf for value in noise.values()):
            raise ValueError("its layers are not those of a grid")
        return cls(cell, at, layers, noise)


def _agreement(site: Appearance, grid: Grid, pose: Pose) -> float | None:
    """The layers' median similarity, or 1 on featureless terrain. None if too little is shared."""
    names = sorted(site.layers.keys() & grid.layers.keys())
    scores: list[float] = []
    is_shared = False
    for score in _similarities(site, grid, pose, names):
        is_shared = True
        if score is not None:
            scores.append(score)
        agreeing = sum(each > AGREEMENT for each in scores)
        disagreeing = len(scores) - agreeing
        if agreeing - disagreeing >= DECISIVE_LEAD or disagreeing > len(names) / 2:
            break
    if not is_shared:
        return None
    return statistics.median_high(scores) if scores else 1.0


def _similarities(site: Appearance, grid: Grid, pose: Pose, names: list[str]) -> Iterator[float | None]:
    """The `similarity` of each named layer of which both have seen enough."""
    if not len(site.at):
        return
    site, under = site.under(grid, pose)
    rows, cols = (slice(int(at.min()) - MARGIN, int(at.max()) + 1 + MARGIN) for at in site.at.T)
    if not (block := overlap(under, (rows, cols))):
        return
    noise_left = min(2 * grid.geometry.resolution / site.cell, 1)  # at most, in the mean over a cell
    for name in names:
        old, new = site.dense(name, block), site.sampled(grid, name, pose, block)
        fewest = min(np.isfinite(site.layers[name]).sum(), np.isfinite(new).sum())
        if np.isfinite(old + new).sum() > min(ENOUGH, fewest / 2):
            noise = max(site.noise[name], noise_of(grid.layers[name], QUICK_NOISE_CELLS))
            yield similarity(name, old, new, noise_left * noise)


def _inside(at: IntArray, block: Window) -> BoolArray:
    rows, cols = block
    row, col = at.T
    return np.asarray((row >= rows.start) & (row < rows.stop) & (col >= cols.start) & (col < cols.stop))
