"""Registering occupancy maps: propose poses, refine them, and accept one only if no other fits as well."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...arrays import FloatArray
from ..geometry import Pose
from .correlation import Correlator
from .match import CHANGED, ELSEWHERE, REPEATS, TOO_LITTLE, Match
from .walls import FREE, Faces, Walls, tolerance_between

SAME_POSE = 0.5  # metres: poses that put no wall further apart than this are one answer
AGREEMENT = 0.75  # the share of the walls in common view that must coincide
AT_GUESS, ANYWHERE = 3.0, 15.0  # metres of wall that must coincide, at a guess and at any other pose


class Fit(NamedTuple):
    """Metres of wall, with the site at a pose in the other map."""

    pose: Pose
    shared: float  # in both maps
    gone: float  # in the site, where the map is free
    new: float  # in the map, where the site is free

    @property
    def conflict(self) -> float:
        return (self.gone + self.new) / 2

    @property
    def agreement(self) -> float:
        return self.shared / max(self.shared + self.conflict, 1e-9)

    @property
    def score(self) -> float:
        return self.shared - 2 * self.conflict

    def about_as_good_as(self, best: Fit) -> bool:
        """Less overlap is no evidence against a pose, so this goes mainly by the conflict."""
        share = self.shared / best.shared
        return share > 0.5 and self.conflict <= 1.25 * best.conflict * min(share, 1) + 1.0


def register(site: Walls, seen: Walls, guesses: list[Pose]) -> Match:
    pair = _Pair(site, seen, guesses)
    if pair.least < AT_GUESS:
        return pair.open_floor()
    nearby = []
    for guess in guesses:
        fit = pair.settled(pair.refined(guess, 2 * pair.tolerance))
        if (
            min(fit.gone, fit.new) < 0.003 * fit.shared
            and fit.agreement > 0.9
            and fit.shared > pair.least / 2
        ):
            return Match(fit.pose)  # walls were only added or only removed, so nothing fits much better
        nearby.append(fit if pair.apart(fit.pose, guess) < SAME_POSE else pair.fit(guess))

    found = pair.search()
    needed = max(ANYWHERE, 0.25 * pair.least)
    good = [fit for fit in nearby if fit.agreement > AGREEMENT and fit.shared > AT_GUESS]
    unmoved = list(good)
    good += [fit for fit in found if fit.agreement > AGREEMENT and fit.shared > needed]
    if not good:
        if any(fit.agreement > 0.6 and fit.shared > needed for fit in found + nearby):
            return CHANGED
        contradicted = all(fit.conflict > AT_GUESS for fit in nearby)
        return ELSEWHERE if pair.least > (2 if contradicted else 8) * ANYWHERE else TOO_LITTLE
    best = max(good, key=lambda fit: fit.score)
    for fit in unmoved:
        if fit.about_as_good_as(best):
            same = pair.apart(fit.pose, best.pose) < SAME_POSE and fit.pose not in guesses
            return Match(pair.settled(best.pose).pose if same else fit.pose)
    if any(fit.about_as_good_as(best) and pair.apart(fit.pose, best.pose) > SAME_POSE for fit in found):
        return REPEATS
    return Match(pair.settled(best.pose).pose)


class _Pair:
    """A site's walls and those of a map in which it is sought."""

    def __init__(self, site: Walls, seen: Walls, guesses: list[Pose]) -> None:
        self.site, self.seen, self.guesses = site, seen, guesses
        self.tolerance = tolerance_between(site, seen)
        self.cell = max(site.geometry.resolution, seen.geometry.resolution)
        self.smaller = min(site, seen, key=lambda walls: walls.faces.lengths.sum())
        self.least = float(self.smaller.faces.lengths.sum())  # metres of wall
        self.outline = self.smaller.faces.sample(200).points

    def fit(self, pose: Pose) -> Fit:
        kept, gone = self.seen.compare(self.site.faces.sample(20_000), pose, self.tolerance)
        known, new = self.site.compare(self.seen.faces.sample(20_000), pose.inverse(), self.tolerance)
        return Fit(pose, min(kept, known), gone, new)

    def apart(self, first: Pose, second: Pose) -> float:
        """The furthest apart that two poses put a wall of the smaller map."""
        if self.smaller is self.seen:
            first, second = first.inverse(), second.inverse()
        return float(np.hypot(*(first.apply(self.outline) - second.apply(self.outline)).T).max())

    def search(self) -> list[Fit]:
        """Distinct poses, best first: a coarse pass finds headings, and a fine one the shifts at the best."""
        coarse = Correlator(self.site, self.seen, work=1.2e7)
        fits = self._distinct(coarse.peaks(coarse.headings, 2), coarse.cell, 16)
        fine = Correlator(self.site, self.seen, work=4e6, turns=4)
        yaws = fits[0].pose.yaw + np.arange(4) * math.pi / 2
        fits += self._distinct(fine.peaks(yaws, 8), fine.cell, 12)
        return sorted(fits, key=lambda fit: -fit.score)

    def _distinct(self, poses: Iterable[Pose], error: float, count: int) -> list[Fit]:
        chosen: list[Pose] = []
        for pose in poses:
            if all(self.apart(pose, other) > 3 * error for other in chosen):
                chosen.append(pose)
            if len(chosen) == count:
                break
        return sorted((self.fit(self.refined(pose, error)) for pose in chosen), key=lambda fit: -fit.score)

    def _in_view(self, pose: Pose, count: int) -> Faces:
        """A sample of the map's faces, from those that lie over the site."""
        faces = self.seen.faces.sample(20 * count)
        inside = np.flatnonzero(self.site.geometry.contains(pose.inverse().apply(faces.points)))
        return Faces(*(values.take(inside, axis=0) for values in faces)).sample(count)

    def _offsets(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """From points in the site's frame to the nearest of its faces, and the normals of those."""
        nearest = self.site.nearest[self.site.geometry.index(points)]
        return self.site.faces.points[nearest] - points, self.site.faces.normals[nearest]

    def refined(self, pose: Pose, error: float, count: int = 800) -> Pose:
        """Point-to-line ICP from a pose that is about `error` metres out, with a shrinking robust kernel."""
        faces, back = self._in_view(pose, count), pose.inverse()
        if not len(faces.points):
            return pose
        for _ in range(30):
            points = back.apply(faces.points)
            offsets, normals = self._offsets(points)
            weights = faces.lengths / (1 + (offsets**2).sum(axis=1) / error**2) ** 2
            centre = weights @ points / weights.sum()
            arms = points - centre
            reach = math.sqrt(weights @ (arms**2).sum(axis=1) / weights.sum()) + self.cell
            jacobian = np.column_stack(
                [normals, (arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]) / reach]
            )
            weighted = jacobian.T * weights / weights.sum()
            # The damping keeps a corridor from sliding along itself.
            step = np.linalg.solve(
                weighted @ jacobian + 0.003 * np.eye(3), weighted @ (offsets * normals).sum(axis=1)
            )
            x, y = centre + step[:2]
            back = Pose(x, y, step[2] / reach).compose(Pose(*-centre)).compose(back)
            if np.abs(step).max() < 0.05 * error:
                if error <= self.cell:
                    break
                error = max(error / 2, self.cell)
        x, y, yaw = back.inverse()
        return Pose(x, y, math.remainder(yaw, math.tau))

    def settled(self, pose: Pose) -> Fit:
        """The fit at a guess that differs from `pose` only by noise, or else at `pose`, refined once more."""
        pose = self.refined(pose, self.cell, 4000)
        points = self._in_view(pose, 4000).points

        def residual(at: Pose) -> float:
            return float(
                np.minimum(np.hypot(*self._offsets(at.inverse().apply(points))[0].T), 2 * self.cell).sum()
            )

        for guess in self.guesses:
            apart = self.apart(pose, guess)
            if (
                apart < SAME_POSE
                and residual(guess) <= residual(pose) * (1.5 if apart < 0.6 * self.cell else 1) + 1e-3
            ):
                return self.fit(guess)
        return self.fit(pose)

    def open_floor(self) -> Match:
        """With next to no walls to go by, a guess holds if the free space coincides and nothing conflicts."""
        free = min(
            np.count_nonzero(w.cells == FREE) * w.geometry.resolution**2 for w in (self.site, self.seen)
        )
        for guess in self.guesses:
            both = (self.seen.drawn_on(self.site.geometry, guess) == FREE) & (self.site.cells == FREE)
            covered = np.count_nonzero(both) * self.site.geometry.resolution**2
            if covered > free / 2 and self.fit(guess).conflict < AT_GUESS:
                return Match(guess)
        return TOO_LITTLE
