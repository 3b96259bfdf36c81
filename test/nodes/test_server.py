import numpy as np
import pytest

from mmp_planner_ros.demonstrations.demonstration import Demonstration
from mmp_planner_ros.errors import MissingLayerError
from mmp_planner_ros.files.model_file import model_from_json, model_to_json
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.generated.world import smooth_noise
from mmp_planner_ros.grids import Grid
from mmp_planner_ros.grids.fusion import MapFusion
from mmp_planner_ros.grids.transforms import Transforms
from mmp_planner_ros.learning.online import step
from mmp_planner_ros.learning.train import train
from mmp_planner_ros.nodes.server import Server

WORLD = planted_world(3, (100, 400), layers=3)
HEIGHT = smooth_noise(np.random.default_rng(0), (100, 400), 8) / 4
GROUND = Grid(WORLD.grid.geometry, {**WORLD.grid.layers, "elevation": HEIGHT})
MODEL = train([Demonstration(route, GROUND) for route in WORLD.routes(6, distance=12)], "online")


def serving(model=MODEL):
    server = Server(MapFusion(Transforms()))
    server.offer(model)
    return server


def drive(server, ground=GROUND, cols=range(0, 360, 7)):
    for col in cols:
        server.fusion.add(
            "rolling", ground.crop((slice(30 + col % 9, 70 + col % 9), slice(col, col + 40))), 1.0
        )
        assert server.refresh()
        yield server.costmap


def test_a_costmap_kept_up_in_patches_equals_one_made_at_once():
    server = serving()
    server.show("mud")
    for costmap in drive(server):
        remembered = server.fusion.read(costmap.geometry)
        # At the trailing edge the patches saw ground that has since left the extent.
        np.testing.assert_allclose(costmap.cost[:, 8:], MODEL.costmap(remembered).cost[:, 8:], rtol=2e-3)
        np.testing.assert_array_equal(server.shown, remembered.layers["mud"])
    assert costmap.geometry.origin.x > 30  # it has scrolled
    assert not server.refresh()


def test_a_pit_stays_dear_as_it_scrolls_out_of_view():
    height = HEIGHT.copy()
    height[45:60, 20:50] = np.nan
    ground, pit = Grid(GROUND.geometry, {**GROUND.layers, "elevation": height}), (11.0, 13.0)
    costs = [
        each.cost[each.geometry.index(pit)] / each.dear for each in drive(serving(), ground, range(0, 100, 3))
    ]
    assert min(costs[10:]) > 2


def test_a_model_that_needs_another_layer_waits_while_the_last_good_one_serves():
    modest = train(WORLD.demonstrations(2, distance=12), "online")
    server = serving(modest)
    server.fusion.add("features", WORLD.grid, 1.0)
    assert server.refresh()
    server.offer(MODEL)
    assert not server.refresh()
    assert server.model is modest
    assert '"elevation"' in server.refusal
    server.fusion.add("heights", Grid(GROUND.geometry, {"elevation": HEIGHT}), 1.0)
    assert server.refresh()
    assert (server.model, server.refusal) == (MODEL, None)
    np.testing.assert_array_equal(server.costmap.cost, MODEL.costmap(GROUND).cost)


def test_it_recovers_when_a_lost_layer_returns():
    server = serving()
    server.fusion.add("features", GROUND, 1.0)
    assert server.refresh()
    server.fusion.add("features", WORLD.grid, 2.0)
    with pytest.raises(MissingLayerError, match="elevation"):
        server.refresh()
    server.fusion.add("features", GROUND, 3.0)
    assert server.refresh()
    np.testing.assert_array_equal(server.costmap.cost, MODEL.costmap(GROUND).cost)


def test_after_an_online_step_the_nonlinear_factor_is_not_worked_out_again():
    lessons = WORLD.demonstrations(5, distance=12)
    first, other = train(lessons[:4], "learch"), train(lessons[1:], "learch")
    server = serving(first)
    server.fusion.add("features", WORLD.grid, 1.0)
    server.refresh()
    for model, kept in (step(first, lessons[4]).model, True), (other, False):
        server.offer(model_from_json(model_to_json(model)))
        assert server.refresh()
        assert (server.model.factor is first.factor) == kept
        np.testing.assert_array_equal(server.costmap.cost, model.costmap(WORLD.grid).cost)
