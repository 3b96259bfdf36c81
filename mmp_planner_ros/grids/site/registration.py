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
from .walls import FREE, Walls

SAME_POSE = 0.5  # metres: poses that put no wall further apart than this are one answer
AGREEMENT = 0.75  # the share of the walls in common view that must coincide
AT_GUESS = 8.0  # metres of wall that must coincide at a guess, or else half of all in view
LARGE = 100.0  # metres of wall: more than a room or two
MARGIN = 3.0  # metres of wall that noise or a pallet can explain
EVIDENCE = 12.0  # needed at any other pose. Parts of unrelated buildings reach about 10
CLOSE_AGREEMENT = 0.9  # at which a guess is not contradicted, however long its conflicts are
PARTIAL_AGREEMENT = 0.65  # at which the map may show the site, changed
NEGLIGIBLE = 0.003  # of the shared walls

# What a metre of wall takes from the evidence, where one that is shared adds 1.
CONFLICT_PENALTY, UNSEEN_PENALTY = 2.5, 0.75
MOST_UNSEEN = 50  # metres that count

ICP_STEPS = 30
ICP_DAMPING = 0.003  # keeps a corridor from sliding along itself
ROUGH_FACES, FINE_FACES = 800, 4000  # that ICP uses


class Fit(NamedTuple):
    """Metres of wall, with the site at a pose in the other map."""

    pose: Pose
    shared: float  # in both maps
    gone: float  # in the site, where the map is free
    new: float  # in the map, where the site is free
    unseen: float  # in the smaller of the two, where the larger is unknown

    @property
    def conflict(self) -> float:
        return (self.gone + self.new) / 2

    @property
    def agreement(self) -> float:
        return self.shared / max(self.shared + self.conflict, 1e-9)

    @property
    def evidence(self) -> float:
        """Any two buildings share a corner, so a fit that leaves much unseen must share more than that."""
        return self.shared - CONFLICT_PENALTY * self.conflict - UNSEEN_PENALTY * min(self.unseen, MOST_UNSEEN)

    @property
    def convincing(self) -> bool:
        return self.agreement > AGREEMENT and self.evidence > EVIDENCE

    @property
    def contradicted(self) -> bool:
        return self.conflict > MARGIN and self.agreement < CLOSE_AGREEMENT

    def about_as_good_as(self, best: Fit) -> bool:
        """To be better, a pose must both share more and conflict less.

        More overlap alone may come from where the maps end, and less conflict from where the pallets stand.
        """
        margin = min(MARGIN / 2 + 3 * best.conflict, MARGIN)  # a clean fit shows that there is little noise
        if self.agreement > AGREEMENT and self.shared > best.shared - margin:
            return True
        share = self.shared / best.shared
        return share > 0.5 and self.conflict <= 1.25 * best.conflict * min(share, 1) + margin / 3


def register(site: Walls, seen: Walls, guesses: list[Pose]) -> Match:
    """Try the guesses. Unless one is conclusive, search every pose, and take a clear winner."""
    pair = _Pair(site, seen, guesses)
    if pair.least < MARGIN:
        return pair.open_floor()

    guessed = []
    for fit in map(pair.near, guesses):
        if _holds(pair, fit) and _is_conclusive(pair, fit):
            return Match(fit.pose)
        guessed.append(fit)

    found = pair.search()
    guesses_fail = all(fit.contradicted for fit in guessed)
    unmoved = [fit for fit in guessed if _holds(pair, fit)]
    moved = [fit for fit in found if _proves_a_move(pair, fit, guesses_fail)]
    if not unmoved + moved:
        return _refusal(pair, found + guessed, guesses_fail)

    best = max(unmoved + moved, key=lambda fit: fit.evidence)
    for fit in unmoved:
        if fit.about_as_good_as(best):
            return Match(fit.pose)
    if any(fit.about_as_good_as(best) and pair.apart(fit.pose, best.pose) > SAME_POSE for fit in found):
        return REPEATS
    return Match(pair.settled(best.pose))


def _holds(pair: _Pair, guessed: Fit) -> bool:
    return guessed.agreement > AGREEMENT and guessed.shared > min(pair.least / 2, AT_GUESS)


def _is_conclusive(pair: _Pair, fit: Fit) -> bool:
    """Walls were only added or only removed, so no other pose can fit much better."""
    return min(fit.gone, fit.new) < NEGLIGIBLE * fit.shared and fit.unseen < pair.least / 2


def _proves_a_move(pair: _Pair, fit: Fit, guesses_fail: bool) -> bool:
    """While a guess may be right, the maps may be two parts of one that look alike, as aisles do."""
    if not fit.convincing:
        return False
    if guesses_fail:
        return True
    is_nearly_all_seen = fit.unseen < 0.1 * pair.least
    if pair.are_crops:
        return is_nearly_all_seen and fit.evidence > LARGE
    if pair.most >= max(4 * pair.least, LARGE):  # a small part of a large map
        return True
    return fit.evidence > (2 * EVIDENCE if is_nearly_all_seen else 2 * LARGE)


def _refusal(pair: _Pair, fits: list[Fit], guesses_fail: bool) -> Match:
    """Another place, if enough wall is in view and no pose comes close."""
    is_enough = pair.least >= EVIDENCE if guesses_fail else pair.least >= LARGE and not pair.are_crops
    if not is_enough or any(fit.agreement > AGREEMENT and fit.evidence > EVIDENCE / 2 for fit in fits):
        return TOO_LITTLE
    much = max(pair.least / 2, 3 * EVIDENCE)
    in_part = any(fit.agreement > PARTIAL_AGREEMENT and fit.shared > much for fit in fits)
    return CHANGED if in_part else ELSEWHERE


class _Pair:
    """A site's walls and those of a map in which it is sought."""

    def __init__(self, site: Walls, seen: Walls, guesses: list[Pose]) -> None:
        self.site, self.seen, self.guesses = site, seen, guesses
        self.cell = max(site.geometry.resolution, seen.geometry.resolution)
        self.smaller = min(site, seen, key=lambda walls: walls.length)
        self.least, self.most = sorted([site.length, seen.length])  # metres of wall
        self.outline = self.smaller.faces.points[:: len(self.smaller.faces.points) // 200 + 1]

    @property
    def are_crops(self) -> bool:
        return self.site.is_crop and self.seen.is_crop

    def fit(self, pose: Pose) -> Fit:
        old = self.seen.compare(self.site, pose)
        new = self.site.compare(self.seen, pose.inverse())
        unseen = (old if self.smaller is self.site else new).unseen
        return Fit(pose, min(old.confirmed, new.confirmed), old.contradicted, new.contradicted, unseen)

    def near(self, guess: Pose) -> Fit:
        """The fit at `guess`, or beside it if the map has clearly moved a little."""
        pose = self.settled(self.refined(guess, max(0.2, 2 * self.cell)))
        fit = self.fit(pose)
        holds = pose in self.guesses or (fit.convincing and self.apart(pose, guess) < SAME_POSE)
        return fit if holds else self.fit(guess)

    def apart(self, first: Pose, second: Pose) -> float:
        """The furthest apart that two poses put a wall of the smaller map."""
        if self.smaller is self.seen:
            first, second = first.inverse(), second.inverse()
        return float(np.hypot(*(first.apply(self.outline) - second.apply(self.outline)).T).max())

    def search(self) -> list[Fit]:
        """Distinct poses, best first: a coarse pass finds headings, and a fine one the shifts at the best."""
        coarse = Correlator(self.site, self.seen, work=1.2e7)
        fits = self._distinct(coarse.peaks(coarse.headings, each=2), coarse.cell, count=16)
        fine = Correlator(self.site, self.seen, work=4e6, turns=4)
        yaws = fits[0].pose.yaw + np.arange(4) * math.pi / 2
        fits += self._distinct(fine.peaks(yaws, each=8), fine.cell, count=12)
        return sorted(fits, key=lambda fit: -fit.evidence)

    def _distinct(self, poses: Iterable[Pose], error: float, count: int) -> list[Fit]:
        chosen: list[Pose] = []
        for pose in poses:
            if all(self.apart(pose, other) > 3 * error for other in chosen):
                chosen.append(pose)
            if len(chosen) == count:
                break
        return sorted((self.fit(self.refined(pose, error)) for pose in chosen), key=lambda fit: -fit.evidence)

    def _offsets(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """From points in the site's frame to the nearest of its faces, and the normals of those."""
        nearest = self.site.nearest[self.site.geometry.index(points)]
        return self.site.faces.points[nearest] - points, self.site.faces.normals[nearest]

    def refined(self, pose: Pose, error: float, count: int = ROUGH_FACES) -> Pose:
        """Point-to-line ICP from a pose that is about `error` metres out, with a shrinking robust kernel."""
        faces = self.seen.faces_over(self.site, pose.inverse(), count)
        back = pose.inverse()
        if not len(faces.points):
            return pose
        for _ in range(ICP_STEPS):
            points = back.apply(faces.points)
            offsets, normals = self._offsets(points)
            weights = faces.weights / (1 + (offsets**2).sum(axis=1) / error**2) ** 2
            centre = weights @ points / weights.sum()
            arms = points - centre
            reach = math.sqrt(weights @ (arms**2).sum(axis=1) / weights.sum()) + self.cell
            jacobian = np.column_stack(
                [normals, (arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]) / reach]
            )
            weighted = jacobian.T * weights / weights.sum()
            step = np.linalg.solve(
                weighted @ jacobian + ICP_DAMPING * np.eye(3), weighted @ (offsets * normals).sum(axis=1)
            )
            x, y = centre + step[:2]
            back = Pose(x, y, step[2] / reach).compose(Pose(*-centre)).compose(back)
            if np.abs(step).max() < 0.05 * error:
                if error <= self.cell:
                    break
                error = max(error / 2, self.cell)
        x, y, yaw = back.inverse()
        return Pose(x, y, math.remainder(yaw, math.tau))

    def settled(self, pose: Pose) -> Pose:
        """A guess that differs from `pose` only by noise, or else `pose`, refined once more."""
        pose = self.refined(pose, self.cell, FINE_FACES)
        points = self.seen.faces_over(self.site, pose.inverse(), FINE_FACES).points

        def residual(at: Pose) -> float:
            offsets, _ = self._offsets(at.inverse().apply(points))
            return float(np.minimum(np.hypot(*offsets.T), 2 * self.cell).sum())

        for guess in self.guesses:
            apart = self.apart(pose, guess)
            allowance = 1.5 if apart < 0.6 * self.cell else 1  # within a cell, a better fit may be chance
            if apart < SAME_POSE and residual(guess) <= allowance * residual(pose) + 1e-3:
                return guess
        return pose

    def open_floor(self) -> Match:
        """With next to no walls to go by, a guess holds if the free space coincides and nothing conflicts."""
        free = min(
            np.count_nonzero(w.cells == FREE) * w.geometry.resolution**2 for w in (self.site, self.seen)
        )
        for guess in self.guesses:
            both = (self.seen.drawn_on(self.site.geometry, guess) == FREE) & (self.site.cells == FREE)
            covered = np.count_nonzero(both) * self.site.geometry.resolution**2
            if covered > free / 2 and self.fit(guess).conflict < MARGIN:
                return Match(guess)
        return TOO_LITTLE
