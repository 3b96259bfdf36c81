"""What a user knows before teaching: where to start, which places are poor choices, and what must hold."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...arrays import FloatArray
from ...costs.factor import MAX_LOG
from ...costs.location import Location
from ...costs.model import FLOOR, Model
from ...costs.terms.forest import Forest
from ...errors import MmpError, concerning
from ...features.spec import FeatureSpec
from ...grids.region import Region
from ..example import Example
from ..feasible import Halfspaces
from ..problems.positivity import Basis
from .terrains import Described, Masked, Sampled, feature_slots

ORDINARY = 5 * FLOOR  # the cost that prior weights are relative to, with room below it for negative ones
POOR = 5.0  # the loss in a poor region is higher by this many times the usual
ROUNDING = 1e-6
RIDGE = 1.0  # without it a projection would lean on tiny differences between correlated features


@dataclass(frozen=True)
class Constraint:
    """The terrain `costlier` costs at least `ratio` times what `cheaper` does. `text` is as written."""

    costlier: str
    ratio: float
    cheaper: str
    text: str

    def shortfall(self, costs: Mapping[str, float]) -> float:
        """The log of the factor by which the costlier terrain is too cheap."""
        return math.log(self.ratio * costs[self.cheaper] / costs[self.costlier])


@dataclass(frozen=True, eq=False)
class Priors:
    """Prior knowledge, all of it optional.

    Args:
        start: An earlier model to go on from.
        weights: By feature, the cost that one unit of it adds to ground that otherwise costs 1.
        poor_regions: Places to keep out of. The teacher's routes must also beat them by a wider margin.
        terrains: What the names in `constraints` stand for. Any other is a layer that marks its terrain.
    """

    start: Model | None = None
    weights: Mapping[str, float] = field(default_factory=dict)
    poor_regions: Sequence[Region] = ()
    terrains: Mapping[str, Described | Sampled] = field(default_factory=dict)
    constraints: Sequence[Constraint] = ()

    def __post_init__(self) -> None:
        if self.start is not None and self.weights:
            raise MmpError("give an earlier model or prior weights, not both")
        names = self._names()
        costs = dict(zip(names, np.eye(len(names))))
        self._require_consistent(
            costs, Halfspaces(np.eye(len(names)), np.ones(len(names))), np.zeros(len(names))
        )

    def widen(self, spec: FeatureSpec) -> FeatureSpec:
        """`spec` with the class labels named here, so that priors apply to them before any is seen."""
        named = [*self.weights, *(name for name in self._names() if name not in self.terrains)]
        for terrain in map(self.terrains.get, self._names()):
            if isinstance(terrain, Described):
                named += terrain.values
                named += [f"{layer}={value:.15g}" for layer, value in terrain.values.items()]
        classes = dict(spec.classes)
        for layer, _, label in (name.rpartition("=") for name in named):
            if layer in classes and label.removeprefix("-").isdecimal():
                classes[layer] = tuple(sorted({*classes[layer], int(label)}))
        return replace(spec, classes=classes)

    def seed(self, model: Model) -> Model:
        """`model` with the prior weights in place of its own, if there are any."""
        if not self.weights:
            return model
        weights = np.zeros(len(model.weights))
        for name, weight in self.weights.items():
            with concerning("the prior weights"):
                slots = feature_slots(model.recipe, name)
            weights[slots] += ORDINARY * weight / len(slots)
        return replace(model, weights=weights, bias=ORDINARY)

    def mark(self, example: Example) -> Example:
        """`example` with a higher loss in the poor regions."""
        if not self.poor_regions:
            return example
        poor = np.logical_or.reduce([region.mask(example.features.geometry) for region in self.poor_regions])
        return replace(example, extra_loss=np.float32(POOR) * poor)

    def with_poor_regions(self, location: Location) -> Location:
        """With the poor regions themselves expensive, where the site's last map places them."""
        regions = tuple(Region(location.pose.inverse().apply(region.corners)) for region in self.poor_regions)
        return replace(location, poor_regions=regions or location.poor_regions)

    def halfspaces(self, model: Model) -> Halfspaces:
        """The constraints on `model`'s weights and, last, its bias, with its nonlinear factor held fixed."""
        basis = Basis.signed(model)
        costs, floors = {}, Halfspaces.everywhere(len(model.weights) + 1)
        for name, samples in self._samples(model).items():
            rows = np.vstack([samples, np.ones(samples.shape[1])]).T
            costs[name] = model.terrain_factor(samples) @ rows / len(rows)
            floors &= Halfspaces(rows, np.full(len(rows), FLOOR))  # above it, cost is linear
        self._require_consistent(
            {name: cost @ basis.matrix for name, cost in costs.items()},
            Halfspaces(floors.rows @ basis.matrix, floors.bounds),
            basis.start,
            " on ground that the features tell apart so little",
        )
        return _ratios(self.constraints, costs, floors)

    def project(self, model: Model) -> Model:
        """`model`, changed as little as may be so that it meets the constraints."""
        if not self.constraints:
            return model
        samples = self._samples(model)
        model = self._surcharged(model, samples)
        costs = {name: float(model.terrain_cost(values).mean()) for name, values in samples.items()}
        if all(rule.shortfall(costs) <= ROUNDING for rule in self.constraints):
            return model
        return _nearest_linear(model, self.halfspaces(model))

    def report(self, model: Model) -> list[str]:
        """A line for each constraint, with the ratio of costs that `model` gives."""
        cost, remarks, scaling = {}, {}, model.scaling
        for name, samples in self._samples(model).items():
            cost[name] = model.terrain_cost(samples).mean()
            typical = samples.mean(axis=1)
            outside = np.abs(typical - typical.clip(scaling.low, scaling.high)) > scaling.spread / 2
            remarks[name] = f"; no ground like {name} has been seen" if outside.any() else ""
        return [
            f"{rule.text}: {rule.costlier} is {cost[rule.costlier] / cost[rule.cheaper]:.2f} × {rule.cheaper}"
            f"{remarks[rule.costlier]}{remarks[rule.cheaper]}"
            for rule in self.constraints
        ]

    def _names(self) -> list[str]:
        return list(
            dict.fromkeys(name for rule in self.constraints for name in (rule.costlier, rule.cheaper))
        )

    def _samples(self, model: Model) -> dict[str, FloatArray]:
        samples = {}
        for name in self._names():
            with concerning(f'the priors\' terrain "{name}"'):
                samples[name] = self.terrains.get(name, Masked(name)).samples(model)
        return samples

    def _surcharged(self, model: Model, samples: Mapping[str, FloatArray]) -> Model:
        """`model` with a factor on each terrain shown in a scene, just high enough to meet its constraints.

        The linear term could single out such terrain only by distorting the cost of all the rest.
        """
        rules = [rule for rule in self.constraints if isinstance(self.terrains.get(rule.costlier), Sampled)]
        forests = {
            name: terrain.recogniser(model.recipe)
            for name, terrain in self.terrains.items()
            if isinstance(terrain, Sampled) and any(rule.costlier == name for rule in rules)
        }
        model = _without(model, list(forests.values()))
        plain = {name: model.terrain_cost(values) for name, values in samples.items()}
        shares = {
            name: {by: forests[by].terrain(values) for by in forests} for name, values in samples.items()
        }
        logs = dict.fromkeys(forests, 0.0)
        for _ in range(20 * len(rules)):
            raised = {name: np.exp(sum(logs[by] * shares[name][by] for by in logs)) for name in samples}
            costs = {name: float(np.mean(plain[name] * raised[name])) for name in samples}
            worst = max(rules, key=lambda rule: rule.shortfall(costs))
            if worst.shortfall(costs) <= 0:
                for name in filter(logs.get, logs):
                    model = model.with_term(forests[name], logs[name])
                break
            logs[worst.costlier] = min(logs[worst.costlier] + worst.shortfall(costs) + 1e-3, MAX_LOG)
        return model

    def _require_consistent(
        self, costs: Mapping[str, FloatArray], floors: Halfspaces, near: FloatArray, where: str = ""
    ) -> None:
        """Name constraints that cannot all hold, and none that could be left out of that list."""
        if _ratios(self.constraints, costs, floors).nearest(near) is not None:
            return
        culprits = list(self.constraints)
        for rule in self.constraints:
            others = [other for other in culprits if other is not rule]
            if _ratios(others, costs, floors).nearest(near) is None:
                culprits = others
        named = " and ".join(f'"{rule.text}"' for rule in culprits)
        raise MmpError(f"contradictory constraints: {named} cannot hold{where}")


def _without(model: Model, forests: Sequence[Forest]) -> Model:
    """`model` less what an earlier projection added, which it may have carried through a file."""
    if model.factor is None or not forests:
        return model
    kept = tuple(
        (strength, term)
        for strength, term in model.factor.terms
        if not (isinstance(term, Forest) and any(np.array_equal(term.leaves, own.leaves) for own in forests))
    )
    return replace(model, factor=replace(model.factor, terms=kept) if kept else None)


def _nearest_linear(model: Model, limits: Halfspaces) -> Model:
    """`model` with its linear term inside `limits`, by the least change in cost over the terrain seen."""
    basis = Basis.signed(model)
    metric = np.eye(len(basis.start))
    metric[:-1, :-1] = RIDGE * metric[:-1, :-1] + model.scaling.correlation
    whitened = np.linalg.inv(np.linalg.cholesky(metric)).T
    shortfall = limits.shortfall(np.append(model.weights, model.bias))
    change = Halfspaces(limits.rows @ basis.matrix @ whitened, shortfall).nearest(np.zeros(len(metric)))
    if change is None:
        raise MmpError("the constraints cannot be met: the features barely tell the terrains apart")
    return basis.to_model(basis.start + whitened @ change)


def _ratios(
    constraints: Sequence[Constraint], costs: Mapping[str, FloatArray], floors: Halfspaces
) -> Halfspaces:
    """`floors` and the constraints, where each terrain costs its row of `costs` times the weights."""
    rows = [costs[rule.costlier] - rule.ratio * costs[rule.cheaper] for rule in constraints]
    return Halfspaces(np.vstack([floors.rows, *rows]), np.append(floors.bounds, np.zeros(len(rows))))
