from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from every_term import model_with_every_term
from lessons import walled
from timed_trips import timed

from mmp_planner_ros.costs import bands
from mmp_planner_ros.costs.model import Model
from mmp_planner_ros.costs.terms.place_memory import PlaceMemory
from mmp_planner_ros.costs.terms.side import KeepToSide
from mmp_planner_ros.demonstrations.demonstration import Demonstration
from mmp_planner_ros.errors import MissingLayerError
from mmp_planner_ros.files.model_file import model_from_json, model_to_json
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.generated.world import smooth_noise
from mmp_planner_ros.grids import Grid, Pose
from mmp_planner_ros.grids.fusion import MapFusion
from mmp_planner_ros.grids.resample import placed
from mmp_planner_ros.grids.transforms import Transforms
from mmp_planner_ros.learning.online import step
from mmp_planner_ros.learning.train import train
from mmp_planner_ros.nodes.server import Server

WORLD = planted_world(3, (100, 400), layers=3)
HEIGHT = smooth_noise(np.random.default_rng(0), (100, 400), 8) / 4
GROUND = Grid(WORLD.grid.geometry, {**WORLD.grid.layers, "elevation": HEIGHT})
MODEL = train([Demonstration(route, GROUND) for route in WORLD.routes(6, distance=12)], "online")


def serving(model=MODEL):
    server = Server(MapFusion(Transforms()), clock=count(step=0.1).__next__)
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


def test_a_pit_stays_expensive_as_it_scrolls_out_of_view():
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
        assert (server.model.factor.terms[0][1] is first.factor.terms[0][1]) == kept
        np.testing.assert_array_equal(server.costmap.cost, model.costmap(WORLD.grid).cost)


@pytest.mark.parametrize("format_1", [False, True])
def test_patches_equal_the_whole_for_every_kind_of_term(format_1):
    model, (taught, *_) = model_with_every_term()
    small = taught.grid
    layers = {name: np.pad(layer, ((0, 32), (0, 280)), "symmetric") for name, layer in small.layers.items()}
    wide = Grid(replace(small.geometry, shape=(64, 320)), layers)
    if format_1:
        look, table = model.recipe.apply(small).values[-1], np.full((32, 40, 1), 0.5, np.float32)
        model = model.with_term(PlaceMemory(small.geometry, np.array([-1]), np.ones(1), look, table))
    server = serving(model)
    server.fusion.add("all", wide, 1.0)
    for col in 0, 5, 20, 30:
        heights = {"elevation": wide.layers["elevation"], "seen": wide.layers["elevation"] + col}
        server.fusion.add(
            "rolling", Grid(wide.geometry, heights).crop((slice(8, 24), slice(col, col + 16))), 1.0
        )
        assert server.refresh()
        whole = model.costmap(server.fusion.read(server.costmap.geometry))
        np.testing.assert_allclose(server.costmap.cost, whole.cost, rtol=2e-3)
        np.testing.assert_allclose(server.costmap.drift, whole.drift, atol=2e-3)
        assert server.recognition.locations


def test_a_lesson_is_found_as_it_rolls_into_view_and_stays():
    detour = GROUND.geometry.to_metres([(40, 190), (62, 195), (62, 225), (40, 230)])
    model = step(MODEL, Demonstration(detour, GROUND, "detour", "trip")).model
    model = replace(model, locations=model.locations[-1:])
    whole, server, spots = model.costmap(GROUND), serving(model), GROUND.geometry.to_metres([(40, 210)])
    plain = model.costmap_of(model.recipe.apply(GROUND), ())
    assert whole.cost[40, 210] > 1.1 * plain.cost[40, 210]
    costs = [each.cost[each.geometry.index(spots)] for each in drive(server, cols=range(0, 270, 5))]
    np.testing.assert_allclose(costs[-12:], whole.cost[40, 210], rtol=2e-3)


ROOMS = walled(120, 200, (40, 80, 50, 150), (0, 25, 30, 33), (95, 120, 120, 123), (60, 63, 170, 200))
ROUND = np.array([[2.0, 4.0], [3.5, 8.8], [16.0, 8.8], [16.0, 3.0]])


def taught_round(model=None, site=""):
    return step(model or Model.untrained(), Demonstration(ROUND, ROOMS, "round", "trip", site=site)).model


def goes_round(server, pose=Pose()):  # noqa: B008 (immutable)
    route = server.costmap.navigator().route(*pose.apply(ROUND[[0, -1]]))
    return pose.inverse().apply(route)[:, 1].max() > 8


def test_a_site_is_followed_from_map_to_map():
    server, pose = serving(taught_round()), Pose(30, -4, 0.3)
    moved = Grid(placed(ROOMS.geometry, pose), ROOMS.layers)
    server.fusion.add("map", moved, 1.0)
    assert server.refresh() and goes_round(server, pose) and not server.site_problem

    glimpse = np.where(np.arange(200) < 3, ROOMS.layers["occupancy"], np.nan)
    server.fusion.add("map", Grid(moved.geometry, {"occupancy": glimpse}), 2.0)
    server.offer(model_from_json(model_to_json(taught_round(server.model))))
    assert server.refresh()
    np.testing.assert_allclose(server.recognition.locations[0].pose, pose, atol=0.05)

    bars = [(20 * n, 20 * n + 2, 15 * n, 15 * n + 170) for n in range(1, 14)]
    server.fusion.add("map", walled(300, 400, *bars), 3.0)
    assert server.refresh()
    assert "another place" in server.site_problem and not server.recognition.locations


def test_identical_floors_are_told_apart_by_name():
    direct = Demonstration(np.array([[2.0, 3.2], [16.0, 3.2]]), ROOMS, site="second")
    server = serving(step(taught_round(site="first"), direct).model)
    server.fusion.add("map", ROOMS, 1.0)
    for name, problem in ("", "name one"), ("first", ""), ("second", ""), ("third", 'no site "third"'):
        server.name_site(name)
        assert server.refresh()
        assert goes_round(server) == (name == "first")
        assert problem in server.site_problem if problem else not server.site_problem


def test_a_floor_taught_without_a_name_is_served_without_one():
    direct = Demonstration(np.array([[2.0, 3.2], [16.0, 3.2]]), ROOMS, site="second")
    server = serving(step(taught_round(), direct).model)
    server.fusion.add("map", ROOMS, 1.0)
    assert server.refresh() and goes_round(server) and not server.site_problem


def test_a_map_computed_in_bands_equals_one_computed_whole(monkeypatch):
    tall = walled(400, 200, (40, 80, 50, 150), (130, 133, 0, 120), (250, 300, 90, 95))
    model = step(Model.untrained(), timed(tall, ROUND, lambda at: 0.3 + at[:, 1] / 10)).model
    model = replace(model, weights=np.ones(3)).with_term(KeepToSide(np.array([1]), np.ones(1), 0.3), 0.2)
    whole, speeds = model.costmap(tall), model.speeds(tall)
    monkeypatch.setattr(bands, "BAND_CELLS", 70 * 200)
    server = serving(model)
    server.fusion.add("map", tall, 1.0)
    assert server.refresh()
    for banded in server.costmap, model.costmap(tall):
        np.testing.assert_allclose(banded.cost, whole.cost, rtol=1e-4)
        np.testing.assert_allclose(banded.drift, whole.drift, atol=2e-3)
        np.testing.assert_array_equal(banded.nav2_cost, whole.nav2_cost)
    np.testing.assert_allclose([server.speed(), model.speeds(tall)], [speeds] * 2, atol=0.01)
