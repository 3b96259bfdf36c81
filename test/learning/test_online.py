from dataclasses import replace

import numpy as np
import pytest
from lessons import DETOUR, driven, garden, planned, regret
from scipy.optimize import minimize_scalar

from mmp_planner_ros import Demonstration, Geometry, Grid, Model, train
from mmp_planner_ros.costs.location import Location
from mmp_planner_ros.costs.model import FLOOR
from mmp_planner_ros.demonstrations.polyline import separation
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.grids.field import Field
from mmp_planner_ros.grids.site import Site
from mmp_planner_ros.learning.location.attempts import Attempt
from mmp_planner_ros.learning.mmp import tubes
from mmp_planner_ros.learning.mmp.linear import subgradient
from mmp_planner_ros.learning.mmp.loss_augmented import cell_costs, compare
from mmp_planner_ros.learning.online import step
from mmp_planner_ros.learning.settings import BACKGROUND, MARGIN
from mmp_planner_ros.learning.train import gather
from mmp_planner_ros.planning.search import plan


@pytest.mark.parametrize("seed", range(3))
def test_paths_in_wild_units_match_the_optimum_in_an_unseen_world(seed):
    """About 32 of these paths are not followed yet, and so take a step."""
    model = train(planted_world(seed, layers=12).demonstrations(80, seed), "online")
    assert regret(model, planted_world(50 + seed, layers=12)) <= 0


@pytest.mark.parametrize("background", [0, 0.2])
def test_the_subgradient_on_the_linear_term_is_the_numerical_slope(background):
    demonstrations = planted_world(0, (48, 64)).demonstrations(5)
    model, (example,) = gather(train(demonstrations[:4], "online"), demonstrations[4:])
    model = replace(model, bias=model.bias + 1)  # clear of the floor, where the slope has a kink
    found = compare(example, model.linear(example.features))
    gradient = subgradient(model, example, found, background)[0]

    def objective(feature, change, replan):
        low, span = model.scaling.low[feature], model.scaling.span[feature]
        cost = model.linear(example.features) + change * (example.features.values[feature] - low) / span
        average = model.linear_levels().neutral + change * (model.scaling.mean[feature] - low) / span
        augmented = cost * (1 - MARGIN * example.loss)
        least = min(
            plan(augmented, example.start, example.goal).cost if replan else np.inf,
            cell_costs(found.plan, augmented, None).sum(),
        )
        return (
            np.log(cell_costs(found.teacher, cost, None).sum())
            - (1 - background) * np.log(least)
            - background * np.log(average)
        )

    assert np.abs(gradient).max() > 0.01
    for feature, slope in enumerate(gradient):
        numerical = (objective(feature, 0.01, False) - objective(feature, -0.01, False)) / 0.02
        assert slope == pytest.approx(numerical, abs=2e-4)
        for change in (-0.05, 0.05):  # where another plan takes over, the objective only lies higher
            assert objective(feature, change, True) >= objective(feature, 0, False) + slope * change - 2e-4


def test_the_step_moves_the_log_weights_against_that_subgradient():
    demonstration = planted_world(0).demonstrations(1)[0]
    model, (example,) = gather(Model.untrained(), [demonstration])
    gradient = subgradient(model, example, compare(example, model.linear(example.features)), BACKGROUND)
    stepped = step(Model.untrained(), demonstration).model

    # Each weight is (exp(−rate · rising) − exp(−rate · falling)) / (features · span), for one rate.
    def weights(rate):
        return -np.diff(np.exp(-rate * gradient), axis=0)[0] / len(model.weights) / model.scaling.span

    rate = minimize_scalar(
        lambda rate: np.abs(weights(rate) / stepped.weights - 1).sum(), bounds=(0, 100), method="bounded"
    ).x
    assert rate > 0.1 and weights(rate) == pytest.approx(stepped.weights, rel=1e-3)


def test_the_subgradient_on_location_terms_is_the_numerical_slope():
    grid = Grid(Geometry((64, 64), 0.25, Pose(1, -2, 0.5)), garden().layers)
    model, (example,) = gather(Model.untrained(), [Demonstration(grid.geometry.origin.apply(DETOUR), grid)])
    flat = model.costmap_of(example.features)
    (detour,) = Attempt.of(example, flat.navigator()).detours
    site = Location(Site.of(grid), Field(0.25), pose=Pose(3, 1, -1.1))
    block = site.field.block_round(site.pose.inverse().apply(grid.geometry.corners), 1)
    slopes = tubes.subgradient(
        detour.teacher, cell_costs(detour.teacher.trace, flat.cost, None), site.pose
    ).sum(axis=0)

    def pays(change):
        values = np.ones((*site.field.lattice.crop(block).shape, 3)) * change
        costmap = replace(site, field=site.field.plus(block, values)).applied_to(flat)
        return cell_costs(detour.teacher.trace, costmap.cost, costmap.drift).sum()

    numerical = [(pays(change) - pays(-change)) * 32 for change in np.eye(3) / 64]
    assert slopes == pytest.approx(numerical, rel=1e-3) and np.abs(slopes).min() > 1


def test_no_step_is_taken_where_the_plan_follows_the_trip():
    lesson, again = driven(garden(), [[(3, 2), (3, 9), (5, 12), (11, 12), (13, 9), (13, 2)]], 2)
    taught = step(Model.untrained(), lesson)
    outcome = step(taught.model, again)
    assert taught.verdict.followed and outcome.verdict.followed and taught.slack > outcome.slack == 0
    assert outcome.model.costmap(garden()).cost == pytest.approx(
        taught.model.costmap(garden()).cost, rel=1e-5
    )


def test_a_few_drives_teach_a_long_way_round():
    model = train(driven(garden(), [DETOUR], 8), "online")
    assert separation(planned(model, garden(), DETOUR), DETOUR) < 1


def test_units_change_nothing():
    world = planted_world(1, (48, 64))
    rescaled = Grid(world.grid.geometry, {name: -64 * layer for name, layer in world.grid.layers.items()})
    costs = [
        train([Demonstration(route, grid) for route in world.routes(4)], "online").costmap(grid).cost
        for grid in (world.grid, rescaled)
    ]
    assert costs[0] == pytest.approx(costs[1], rel=0.02)


def test_updating_the_scaling_changes_no_prediction():
    first, second = planted_world(0, (48, 64)), planted_world(1, (48, 64))
    model = train(first.demonstrations(4), "online")
    wider = Grid(second.grid.geometry, {"new": second.true_cost, **second.grid.layers})
    updated, _ = gather(model, [Demonstration(second.routes(1)[0], wider)])
    assert len(updated.weights) == len(model.weights) + 1
    assert updated.costmap(wider).cost == pytest.approx(model.costmap(wider).cost, rel=1e-3)


def test_a_first_window_that_shows_little_does_no_lasting_harm():
    world = planted_world(2)
    dull = Grid(
        world.grid.geometry, {**world.grid.layers, "vibration": 1e-5 * world.grid.layers["vibration"][::-1]}
    )
    first = [Demonstration(route, dull) for route in world.routes(2, seed=9)]
    assert regret(train(first + world.demonstrations(32), "online"), planted_world(52)) < 0.02


def test_every_step_is_bounded_and_keeps_costs_positive_whatever_the_route():
    grid, random = planted_world(3, (48, 64)).grid, np.random.default_rng(0)
    model, before = Model.untrained(), np.ones((48, 64))
    for _ in range(30):
        model = step(model, Demonstration(random.uniform(0, 12, (6, 2)), grid)).model
        cost = replace(model, locations=()).costmap(grid).cost
        assert cost.min() >= FLOOR and model.costmap(grid).cost.min() > 0
        assert np.abs(np.log(cost / before)).max() < 2.5
        before = cost


def test_a_cropped_demonstration_gives_the_same_step():
    demonstration = planted_world(4, (200, 200)).demonstrations(1, distance=10)[0]
    whole, cropped = (
        step(Model.untrained(), each).model for each in (demonstration, demonstration.cropped())
    )
    assert demonstration.cropped().grid.geometry.shape < (200, 200)
    assert whole.weights.tolist() == cropped.weights.tolist()


def test_a_step_moves_the_plan_toward_the_teacher():
    outcome = step(Model.untrained(), planted_world(0).demonstrations(1)[0])
    assert outcome.slack > 0
    assert separation(outcome.after, outcome.teacher) < separation(outcome.before, outcome.teacher)
