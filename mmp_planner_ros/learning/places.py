"""Place memory: preferences that no feature shows, kept for the spot and the map where they were taught."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ..arrays import FloatArray
from ..costs.factor import Effect, Term
from ..costs.scaling import Scaling
from ..features.features import Features
from ..features.filters import blur
from ..grids import Geometry, Pose
from .example import Example
from .mmp.loss_augmented import Contest

MAX_SITE_CELLS = 250_000
LANDMARKS = 25  # fewer points of a site in view than this do not identify it
ALIKE = 0.2  # a point matches if it differs by less than this share of the variation among those in view
AGREEMENT = 0.85  # the share of points that must match; the rest may be furniture, or the edge of a window


@dataclass(frozen=True, eq=False)
class Site:
    """A stretch of one map. Maps have no names to trust, so it is known by its look.

    `look[row, col]` is the sum of `weights` times `features` there; NaN where that was not seen.
    """

    geometry: Geometry
    features: np.ndarray
    weights: FloatArray
    look: FloatArray

    def look_of(self, features: Features) -> FloatArray:
        """This site's `look` as `features` have it."""
        inside = features.geometry.contains(self._centres)
        rows, cols = features.geometry.index(self._centres[inside])
        look = np.full(self.geometry.shape, np.nan, np.float32)
        look[inside] = self.weights @ features.values[:, rows, cols][self.features]
        return look

    def is_shown_by(self, features: Features) -> bool:
        difference = np.abs(self.look_of(features) - self.look)
        shared = ~np.isnan(difference)
        if shared.sum() < LANDMARKS:
            return False
        variation = float(self.look[shared].std())
        if variation < 0.1 and shared.sum() < 0.9 * np.isfinite(self.look).sum():
            return False  # one blank patch looks like any other
        return bool((difference[shared] <= ALIKE * variation + 1e-3).mean() >= AGREEMENT)

    def trimmed(self) -> Site:
        seen = np.argwhere(np.isfinite(self.look))
        window = self.geometry.window(self.geometry.to_metres(seen))
        return replace(self, geometry=self.geometry.crop(window), look=self.look[window])

    @cached_property
    def _centres(self) -> FloatArray:
        return self.geometry.to_metres(np.moveaxis(np.indices(self.geometry.shape), 0, -1))


@dataclass(frozen=True, eq=False)
class Places(Term):
    """For each site a table `[row, col, channel]`: one channel of log cost, or two of drift."""

    sites: tuple[Site, ...]
    tables: tuple[FloatArray, ...]

    def effect(self, features: Features) -> Effect:
        here = [(site, table) for site, table in zip(self.sites, self.tables) if _is_at(site, features)]
        if not here:
            return Effect()
        total = np.sum([_laid_over(features.geometry, site.geometry, table) for site, table in here], axis=0)
        return Effect(drift=total) if total.ndim == 3 else Effect(log_cost=total)

    def moved(self, slots: list[int]) -> Places:
        sites = tuple(replace(site, features=np.take(slots, site.features)) for site in self.sites)
        return Places(sites, self.tables)

    @classmethod
    def fit(
        cls, sites: Sequence[Site], examples: Sequence[Example], results: Sequence[Contest], *, directed: bool
    ) -> Places:
        """Up to 1 where only rivals went and down to −1 where only teachers did; if `directed`, each way."""
        tables = []
        for site in sites:
            excess, traffic = (
                np.zeros((*site.geometry.shape, 2 if directed else 1)),
                np.zeros(site.geometry.shape),
            )
            for example, result in zip(examples, results):
                if not _is_at(site, example.features):
                    continue
                geometry = example.features.geometry
                turn = Pose(yaw=geometry.origin.yaw - site.geometry.origin.yaw)
                for sign, route in ((1, result.rival), (-1, result.teacher)):
                    cells = site.geometry.index(geometry.centres(route.cells))
                    passes = result.influence * route.lengths * geometry.resolution / site.geometry.resolution
                    np.add.at(traffic, cells, passes)
                    np.add.at(
                        excess,
                        cells,
                        sign * passes[:, None] * (turn.apply(route.headings) if directed else 1),
                    )
            # Blurred over two cells, a route is a fifth as high; so one or two passes teach little.
            smooth = np.stack([blur(channel, 2) for channel in np.moveaxis(excess, -1, 0)], axis=-1)
            tables.append(smooth / (blur(traffic, 2) + 0.4)[..., None])
        return cls(tuple(sites), tuple(tables))

    @classmethod
    def sum_of(cls, rounds: Sequence[tuple[float, Places]]) -> Places:
        scaled = [[np.float32(strength) * table for table in places.tables] for strength, places in rounds]
        sums = (np.sum(tables, axis=0).round(3).astype(np.float32) for tables in zip(*scaled))
        return cls(rounds[0][1].sites, tuple(sums))


def find_sites(examples: Sequence[Example], scaling: Scaling, spacing: float) -> list[Site]:
    """The maps that the examples lie on, in cells of about `spacing` metres."""
    lattice = _lattice([example.features.geometry for example in examples], spacing)
    # Any fixed mix of the standardised features serves, so long as they do not cancel.
    mix = np.random.default_rng(0).normal(size=len(scaling.mean))
    weights = mix / np.linalg.norm(mix) / scaling.spread
    blank = Site(lattice, np.arange(len(mix)), weights, np.full(lattice.shape, np.nan, np.float32))
    sites: list[Site] = []
    for ground in dict.fromkeys(example.features.whole for example in examples):
        look = blank.look_of(ground)
        known = next((site for site in sites if site.is_shown_by(ground)), None)
        if known is not None:
            np.copyto(known.look, look, where=np.isnan(known.look))
        elif np.isfinite(look).sum() >= LANDMARKS and (len(sites) + 1) * look.size <= 8 * MAX_SITE_CELLS:
            sites.append(replace(blank, look=look))
    return [site.trimmed() for site in sites]


def _lattice(windows: Sequence[Geometry], spacing: float) -> Geometry:
    """Coarse cells over all `windows`, whose centres are centres of the first one's cells."""
    first = windows[0]
    corners = first.to_cells(np.concatenate([window.corners for window in windows]))
    low, extent = np.ceil(corners.min(axis=0)), np.ptp(corners, axis=0)
    step = int(max(round(spacing / first.resolution), np.ceil(np.sqrt(extent.prod() / MAX_SITE_CELLS)), 1))
    rows, cols = np.ceil(extent / step).astype(int) + 1
    x, y = first.to_metres(low - step / 2)
    return Geometry((rows, cols), step * first.resolution, Pose(x, y, first.origin.yaw))


def _is_at(site: Site, features: Features) -> bool:
    whole = features.whole
    if site not in whole.memo:
        whole.memo[site] = site.is_shown_by(whole)
    return bool(whole.memo[site])


def _laid_over(target: Geometry, source: Geometry, table: FloatArray) -> FloatArray:
    if table.shape[-1] == 2:
        table = Pose(yaw=source.origin.yaw - target.origin.yaw).apply(table)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(table.astype(np.float32), source.cells_from(target), target.shape[::-1], flags=flags)
    )
