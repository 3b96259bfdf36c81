from dataclasses import replace

import numpy as np
import pytest
from lessons import DETOUR, driven, garden, planned, regret

from mmp_planner_ros import Demonstration, Grid, Model, train
from mmp_planner_ros.costs.model import FLOOR
from mmp_planner_ros.demonstrations.polyline import separation
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.learning.mmp.loss_augmented import MARGIN, contest, paid
from mmp_planner_ros.learning.online import counts, step
from mmp_planner_ros.learning.train import gather
from mmp_planner_ros.planning.search import plan


@pytest.mark.parametrize("seed", range(3))
def test_32_paths_in_wild_units_match_the_optimum_in_an_unseen_world(seed):
    model = train(planted_world(seed, layers=12).demonstrations(32, seed), "online")
    assert regret(model, planted_world(50 + seed, layers=12)) <= 0


def test_the_subgradient_is_the_numerical_slope_of_the_slack():
    demonstrations = planted_world(0, (48, 64)).demonstrations(5)
    model, (example,) = gather(train(demonstrations[:4], "online"), demonstrations[4:])
    model = replace(model, bias=model.bias + 1)  # clear of the floor, where the slope has a kink
    result = contest(example, model.linear(example.features))
    teacher, rival = counts(model, example, result)

    def slack(feature, change, replan):
        low, span = model.scaling.low[feature], model.scaling.span[feature]
        cost = model.linear(example.features) + change * (example.features.values[feature] - low) / span
        discounted = cost * (1 - MARGIN * example.loss)
        least = plan(discounted, example.start, example.goal).cost if replan else np.inf
        return np.log(
            paid(result.teacher, cost, None).sum() / min(least, paid(result.rival, discounted, None).sum())
        )

    assert np.abs(teacher - rival).max() > 0.01
    for feature, slope in enumerate((teacher - rival)[0]):
        numerical = (slack(feature, 0.01, False) - slack(feature, -0.01, False)) / 0.02
        assert slope == pytest.approx(numerical, abs=2e-4)
        for change in (-0.05, 0.05):  # where another rival takes over, the slack only lies higher
            assert slack(feature, change, True) >= result.slack + slope * change - 2e-4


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
        cost = model.costmap(grid).cost
        assert cost.min() >= FLOOR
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
    assert separation(outcome.after(), outcome.teacher) < separation(outcome.before(), outcome.teacher)
