"""How near a model's routes come to the teacher's, beside what no learning would give."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from ..arrays import FloatArray
from ..costs.costmap import Costmap
from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration, Verdict
from ..demonstrations.polyline import length, separation
from ..errors import MmpError
from ..features.inflation import INSCRIBED
from ..grids import Grid
from ..grids.geometry import extent_text
from ..learning.speed import cruising
from ..planning.navigate import Navigator

FOLLOWED = 0.6  # metres: the largest error of a route that counts as followed
WORST = 12  # routes whose terrain is kept for a closer look; a long drive's would not all fit in memory


class Errors(NamedTuple):
    """Modified Hausdorff distances from the teacher's route, in metres."""

    learned: float
    untrained: float  # equal costs with the map's inflation, much as Nav2 plans
    shortest: float

    @property
    def verdict(self) -> str:
        """Learned against untrained, in words. Differences within a centimetre or 3% are none."""
        figures = f"{self.learned:.2f} m, against {self.untrained:.2f} m untrained"
        if abs(self.learned - self.untrained) <= max(0.01, 0.03 * self.untrained):
            return f"Learning made no difference: {figures}"
        return f"Learning {'helped' if self.learned < self.untrained else 'made things worse'}: {figures}"

    @classmethod
    def mean(cls, errors: Sequence[Errors]) -> Errors | None:
        return cls(*map(fmean, zip(*errors))) if errors else None


class Summary(NamedTuple):
    routes: int
    errors: Errors | None


@dataclass(frozen=True, eq=False)
class RouteScore:
    """One of the teacher's routes, and those planned between its ends.

    Where there is no plan, `failure` says why, and the robot is taken to stay at the start. The straight
    line would often score better than a real plan.
    """

    name: str
    teacher: FloatArray
    planned: FloatArray
    untrained: FloatArray
    shortest: FloatArray
    held_out: bool
    failure: str = ""
    speed_error: float | None = None  # the mean, in m/s, if both the route and the model have speeds

    @cached_property
    def errors(self) -> Errors:
        """Measured on first use, since routes in the wrong units are kilometres long and get refused."""
        plans = self.planned, self.untrained, self.shortest
        return Errors(*(separation(self.teacher, plan) for plan in plans))

    @property
    def followed(self) -> bool:
        return not self.failure and self.errors.learned <= FOLLOWED

    @property
    def length(self) -> float:
        return length(self.teacher)

    def to_dict(self) -> dict[str, Any]:
        facts = {
            "name": self.name,
            "held_out": self.held_out,
            "length": self.length,
            "followed": self.followed,
            "speed_error": self.speed_error,
        }
        return {**facts, **self.errors._asdict(), "failure": self.failure or None}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Routes that the model was taught are averaged apart from those held out, never with them."""

    routes: list[RouteScore]
    worst: list[tuple[RouteScore, Grid]]  # with their terrain, the worst first
    left_out: list[Verdict]  # single points, which every planner would match
    site_problem: str | None = None  # why location terms did not apply, if they did not

    @property
    def held_out(self) -> Errors | None:
        """Mean errors on routes that the model never saw; None if there is none."""
        return overall([self], held_out=True).errors

    @property
    def taught(self) -> Errors | None:
        """Mean errors on routes that the model learned from, which flatter it."""
        return overall([self], held_out=False).errors

    @property
    def failures(self) -> list[RouteScore]:
        return [route for route in self.routes if route.failure]


def evaluate(model: Model, demonstrations: Iterable[Demonstration]) -> Evaluation:
    """Plan from each demonstration's first point to its last, and measure the gap between the two."""
    routes: list[RouteScore] = []
    worst: list[tuple[RouteScore, Grid]] = []
    left_out: list[Verdict] = []
    grid, site, problem = None, "", None
    for demonstration in demonstrations:
        if not length(demonstration.points):
            left_out.append(Verdict(demonstration.name, "rejected", "it has only one point"))
            continue
        if demonstration.grid is not grid or demonstration.site != site:
            grid, site = demonstration.grid, demonstration.site
            here = model.at(site, must_know=False)  # an older model is often compared on a newer floor
            costmap = here.costmap(grid)
            problem = problem or model.unknown_site(site) or here.site_problem(grid)
            on_the_map = _planners(costmap)
            speeds = cache(partial(here.speeds, grid))
        planners = on_the_map
        if (obstacles := demonstration.obstacles) is not None:  # as Nav2 would have planned on the day
            nav2_cost = model.recipe.inflation.with_obstacles(costmap.nav2_cost, costmap.geometry, obstacles)
            planners = _planners(replace(costmap, nav2_cost=nav2_cost))
        score = _score(demonstration, planners, held_out=not model.was_taught(demonstration.points))
        if len(track := cruising(demonstration)) and (learned := speeds()) is not None:
            off = learned[grid.geometry.index(track[:, :2])] - track[:, 2]
            score = replace(score, speed_error=float(np.abs(off).mean()))
        routes.append(score)
        worst = sorted([*worst, (routes[-1], grid)], key=lambda pair: badness(pair[0]), reverse=True)[:WORST]
    if grid is None:
        raise MmpError("there is no route of two or more points to evaluate")
    if all(route.failure for route in routes):
        spans = extent_text(grid.geometry.corners)
        raise MmpError(f"no route could be planned over {spans}; for {routes[0].name}: {routes[0].failure}")
    return Evaluation(routes, worst, left_out, problem)


def overall(evaluations: Iterable[Evaluation], held_out: bool) -> Summary:
    """How many routes are held out (or taught), and the mean of each source's mean errors on them."""
    groups = [[route.errors for route in each.routes if route.held_out == held_out] for each in evaluations]
    means = [errors for errors in map(Errors.mean, groups) if errors]
    return Summary(sum(map(len, groups)), Errors.mean(means))


def speed_error(evaluations: Iterable[Evaluation], held_out: bool) -> float | None:
    """The mean over those routes that have one, in m/s."""
    errors = [
        route.speed_error for each in evaluations for route in each.routes if route.held_out == held_out
    ]
    known = [error for error in errors if error is not None]
    return fmean(known) if known else None


def badness(route: RouteScore) -> tuple[bool, float]:
    """Sorts routes with no plan above all others, and those by error."""
    return (True, 0.0) if route.failure else (False, route.errors.learned)


def _planners(costmap: Costmap) -> list[Navigator]:
    """The learned planner, the shortest path's and, where a map makes it differ, the untrained one."""
    geometry, nav2_cost = costmap.geometry, costmap.nav2_cost
    even = np.ones(geometry.shape, np.float32)
    if nav2_cost is None:
        return [costmap.navigator(), Navigator(geometry, even)]
    walls = nav2_cost * (nav2_cost >= INSCRIBED)
    return [costmap.navigator(), Navigator(geometry, even, walls), Navigator(geometry, even, nav2_cost)]


def _score(demonstration: Demonstration, planners: list[Navigator], held_out: bool) -> RouteScore:
    teacher, failure = demonstration.points, ""
    try:
        plans: list[FloatArray] = [planner.route(teacher[0], teacher[-1]) for planner in planners]
    except MmpError as error:
        plans, failure = [teacher[[0, 0]]] * 2, str(error)
    return RouteScore(demonstration.name, teacher, plans[0], plans[-1], plans[1], held_out, failure)
