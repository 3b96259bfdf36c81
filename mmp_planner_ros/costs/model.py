"""What terrain costs: a linear term, times a nonlinear factor of the features, times location terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..features.features import Features
from ..features.spec import FeatureSpec
from ..grids import Geometry, Grid
from ..grids.grid import feature_reach
from ..grids.site.match import Match
from .bands import in_bands
from .costmap import Costmap
from .factor import Factor, Term, secant
from .location import Location
from .scaling import Scaling, sample_cells
from .speed import Speed
from .taught import Taught

FLOOR = 1.0  # the least that the linear term charges for a metre
CEILING = 1e4
HOLE = 5.0  # a hole costs this many times the most expensive terrain


class Levels(NamedTuple):
    """What a metre of cheap, average and expensive terrain costs."""

    cheap: float
    neutral: float
    expensive: float


@dataclass(frozen=True, eq=False)
class Model:
    """The linear term is `max(FLOOR, bias + weights · features)`, with weights in the features' units."""

    recipe: FeatureSpec = field(default_factory=FeatureSpec)
    scaling: Scaling = field(default_factory=Scaling)
    weights: FloatArray = field(default_factory=lambda: np.zeros(0))
    bias: float = FLOOR
    factor: Factor | None = None
    method: str = "online"
    steps: int = 0
    taught: Taught = field(default_factory=Taught)
    locations: tuple[Location, ...] = ()  # one for each site
    speed: Speed | None = None  # None until a trip with times is taught

    @classmethod
    def untrained(cls, spec: FeatureSpec | None = None) -> Model:
        """All terrain costs the same."""
        spec = spec or FeatureSpec()
        zeros = np.zeros(len(spec.names))
        return cls(spec, Scaling(0, zeros, np.diag(zeros), zeros, zeros), zeros)

    def costmap(self, grid: Grid) -> Costmap:
        arrays = in_bands(self.recipe, grid, self.reach, self.terrain_arrays)
        return self.costmap_from(grid.geometry, arrays, self.located(grid))

    def costmap_of(self, features: Features, locations: Sequence[Location] | None = None) -> Costmap:
        """With the location terms of the sites that the features' grid shows, unless `locations` says."""
        found = self.located(features.grid) if locations is None else locations
        return self.costmap_from(features.geometry, self.terrain_arrays(features), found)

    def terrain_arrays(self, features: Features) -> list[Any]:
        """The cost and the directional cost that the feature terms give, and Nav2's own cost."""
        _, neutral, expensive = self.levels()
        cost, drift = self.linear(features), None
        if self.factor is not None:
            multiplier, drift = self.factor.over(features)
            multiplier[features.unseen] = self.factor.levels[1]
            cost *= multiplier
        if features.missing.any():
            np.maximum(cost, neutral, out=cost, where=features.missing)
            np.maximum(cost, HOLE * expensive, out=cost, where=features.holes)
        return [cost, drift, features.nav2_cost]

    def costmap_from(
        self, geometry: Geometry, arrays: Sequence[Any], locations: Sequence[Location]
    ) -> Costmap:
        """`terrain_arrays`, with location terms laid over them."""
        cost, drift, nav2_cost = arrays
        cheap, neutral, expensive = self.levels()
        costmap = Costmap(geometry, cost, drift, nav2_cost, neutral, cheap, expensive)
        for location in locations:
            costmap = location.applied_to(costmap)
        return costmap

    def speeds(self, grid: Grid) -> FloatArray | None:
        if (speed := self.speed) is None:
            return None
        (terrain,) = in_bands(self.recipe, grid, self.reach, lambda features: [speed.of_terrain(features)])
        return speed.at_places(terrain, grid.geometry, self.located(grid))

    def speed_of(self, features: Features) -> FloatArray | None:
        """How fast the teacher would drive in each cell, in m/s. None if no speed was taught."""
        if self.speed is None:
            return None
        terrain = self.speed.of_terrain(features)
        return self.speed.at_places(terrain, features.geometry, self.located(features.grid))

    def at(self, site: str, *, must_know: bool = True) -> Model:
        """This model with only the location terms that were taught under that name; all, if it is empty."""
        if must_know and (problem := self.unknown_site(site)):
            raise MmpError(problem)
        named = tuple(each for each in self.locations if each.name == site)
        return replace(self, locations=named) if site else self

    def unknown_site(self, site: str) -> str | None:
        """A message if the model has location terms, and none under that name."""
        names = {each.name for each in self.locations}
        if not site or site in names or not any(each.has_lessons for each in self.locations):
            return None
        known = ", ".join(f'"{name}"' for name in sorted(names) if name) or "none"
        return f'the model knows no site "{site}". Its named sites are: {known}'

    @property
    def sought(self) -> list[Location]:
        """The sites to look for. One without lessons matters only if the map may fit two names."""
        taught = [each for each in self.locations if each.has_lessons]
        return list(self.locations) if taught and len({each.name for each in self.locations}) > 1 else taught

    def located(self, grid: Grid) -> list[Location]:
        """The location terms that apply to `grid`, each with its pose there."""
        return self._recognised(grid)[0]

    def site_problem(self, grid: Grid) -> str | None:
        """Why none of the location terms applies to `grid`, if that is a loss."""
        return self._recognised(grid)[1]

    def _recognised(self, grid: Grid) -> tuple[list[Location], str | None]:
        return applicable([(each, each.site.locate(grid, each.pose)) for each in self.sought])

    def linear(self, features: Features) -> FloatArray:
        cost = self.unfloored(features)
        return np.asarray(np.clip(cost, FLOOR, CEILING, out=cost))

    def unfloored(self, features: Features) -> FloatArray:
        """`bias + weights · features` in every cell, with a missing feature at its mean."""
        cost = features.weighted_sum(self.weights)
        if features.missing.any():
            gaps = self.filled(features.at(np.flatnonzero(features.missing)))
            cost[features.missing] = self.weights.astype(np.float32) @ gaps
        cost += np.float32(self.bias)
        return cost

    def filled(self, values: FloatArray) -> FloatArray:
        """`values[feature, ...]` with the mean in place of NaN."""
        mean = self.scaling.mean.astype(np.float32).reshape(-1, *[1] * (values.ndim - 1))
        return np.where(np.isnan(values), mean, values)

    def terrain_cost(self, values: FloatArray) -> FloatArray:
        """What terrain with `values[feature, n]` costs, wherever it is and whichever way it is crossed."""
        return np.clip(self.bias + self.weights @ values, FLOOR, CEILING) * self.terrain_factor(values)

    def terrain_factor(self, values: FloatArray) -> FloatArray:
        """The nonlinear factor for bare `values[feature, n]`, with no location or direction."""
        return np.ones(values.shape[1]) if self.factor is None else self.factor.terrain(values)

    def levels(self) -> Levels:
        """What cheap, average and expensive terrain costs, among all that was seen in teaching."""
        factor = 1 if self.factor is None else self.factor.levels
        cheap, neutral, expensive = np.multiply(self.linear_levels(), factor).tolist()
        return Levels(min(cheap, neutral), neutral, max(expensive, neutral, 1.5 * cheap))

    def linear_levels(self) -> Levels:
        """The same for the linear term alone."""
        mean = self.bias + float(self.weights @ self.scaling.mean)
        spread = float(np.sqrt(abs(self.weights @ self.scaling.covariance @ self.weights)))
        return Levels(*np.clip([mean - 2 * spread, mean, mean + 2 * spread], FLOOR, CEILING))

    @property
    def reach(self) -> float:
        """How many metres round a cell the terrain can change what it costs."""
        return feature_reach(self.recipe.layers) + (0 if self.factor is None else self.factor.reach)

    def with_term(self, term: Term, strength: float = 1.0) -> Model:
        """This model with one more term in its nonlinear factor."""
        factor = self.factor or Factor()
        return replace(self, factor=replace(factor, terms=(*factor.terms, (float(strength), term))))

    def levelled(self, values: FloatArray) -> Model:
        """This model with its levels measured on a sample of terrain, `values[feature, n]`."""
        if self.factor is None:
            return self
        cost = self.terrain_cost(values)
        levels = np.array([np.percentile(cost, 2), cost.mean(), np.percentile(cost, 98)])
        return replace(self, factor=replace(self.factor, levels=levels / self.linear_levels()))

    def having_seen(self, spec: FeatureSpec, features: Features) -> Model:
        """The same costs under a `spec` that may have grown, with the scaling updated by `features`."""
        slots = self.recipe.slots_in(spec)
        fresh = Scaling.of(self.scaling.without_spikes(features.at(sample_cells(features)), slots))
        weights = np.zeros(len(spec.names))
        weights[slots] = self.weights
        scaling = self.scaling.widened(slots, fresh).merged(fresh)
        factor = self.factor if self.factor is None or spec == self.recipe else self.factor.moved(slots)
        return replace(self, recipe=spec, weights=weights, scaling=scaling, factor=factor)

    def was_taught(self, points: FloatArray) -> bool:
        """Whether a route, in metres, shares a stretch with one that this model learned from."""
        return self.taught.overlaps(points)

    def contributions(self, features: Features) -> dict[str, FloatArray]:
        """Each term's share of log(cost / neutral) in every cell. The shares add up to it."""
        offsets = self.filled(features.values) - self.scaling.mean[:, None, None]
        shares = (self.weights[:, None, None] * offsets).astype(np.float32)
        shares *= secant(np.log(self.linear(features) / self.linear_levels().neutral), shares.sum(axis=0))
        named = dict(zip(features.names, shares))
        if self.factor is not None:
            by_feature, by_location = self.factor.shares(features, self.scaling.mean)
            shares += by_feature
            named |= {} if by_location is None else {"location": by_location}
        cost = self.costmap_of(features, ()).cost
        rest = np.log(cost / self.levels().neutral) - sum(named.values())
        if self.located(features.grid):
            named["location"] = named.get("location", 0) + np.log(self.costmap_of(features).cost / cost)
        if features.missing.any():
            named["missing data"] = np.where(features.missing, rest, 0)
        if self.factor is not None:
            named["baseline"] = np.where(features.missing, 0, rest)
        return named

    def novelty(self, features: Features) -> FloatArray:
        """Above 1 where some feature is more than a standard deviation outside the range seen in teaching."""
        novelty = np.zeros(features.geometry.shape, np.float32)
        for values, low, high, spread in zip(
            features.values, self.scaling.low, self.scaling.high, self.scaling.spread
        ):
            np.fmax(novelty, np.maximum(low - values, values - high) / spread, out=novelty)
        return novelty


def applicable(matches: Sequence[tuple[Location, Match]]) -> tuple[list[Location], str | None]:
    """The terms of the sites that were found, at their poses; or why none applies."""
    found = [replace(each, pose=match.pose) for each, match in matches if match.pose is not None]
    if any(each.has_lessons and not each.name for each in found):  # no name was given in teaching either
        found = [each for each in found if not each.name]
    names = sorted({f'"{each.name}"' for each in found})
    if len(names) > 1:
        return [], f"no location term applies: the map fits the sites {' and '.join(names)}, so name one"
    if found or not matches:
        return [each for each in found if each.has_lessons], None
    reasons = [match.reason for each, match in matches if each.has_lessons]
    return [], f"no location term applies: {reasons[-1]}"
