import math
import tracemalloc

import numpy as np
import pytest

from mmp_planner_ros.costs.model import Model
from mmp_planner_ros.errors import MissingTransformError
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids import Geometry, Grid, Pose, memory
from mmp_planner_ros.grids.fusion import MapFusion
from mmp_planner_ros.grids.resample import resample
from mmp_planner_ros.grids.rigid import Rigid
from mmp_planner_ros.grids.transforms import Transform, Transforms
from mmp_planner_ros.learning.train import train


def ramp(points):
    return 2 * points[..., 0] + 3 * points[..., 1]


def centres(geometry):
    return geometry.to_metres(np.stack(np.indices(geometry.shape), axis=-1))


def window(x, y, *, frame="odom", shape=(40, 60), resolution=0.1, place=Pose(), layer="mud"):  # noqa: B008
    """A view of the ramp, from a frame that lies at `place` in the ramp's."""
    geometry = Geometry(shape, resolution, Pose(x, y))
    return Grid(geometry, {layer: ramp(place.apply(centres(geometry)))}, frame)


def rigid(pose, z=0.0):
    return Rigid(pose.x, pose.y, z, 0, 0, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2))


def value_at(ground, x, y, layer="mud"):
    grid = ground.read(ground.changes()[0])
    return grid.layers[layer][grid.geometry.index((x, y))] if grid.geometry.contains((x, y)) else np.nan


def test_expensive_ground_that_scrolls_out_is_still_planned_round():
    world = planted_world(3, (96, 160))
    model: Model = train(world.demonstrations(12), "batch")
    ground = MapFusion(Transforms(), reach=40)
    for col in range(0, 129, 8):
        ground.add("/grid", world.grid.crop((slice(0, 96), slice(col, col + 32))), 1 + col)
    remembered = model.costmap(ground.read(ground.changes()[0]))
    ends = world.grid.geometry.to_metres([(48, 150), (48, 8)])  # the goal left the window long ago
    route, with_everything_in_view = (
        c.navigator().route(*ends) for c in (remembered, model.costmap(world.grid))
    )
    assert world.cost_of(route) == pytest.approx(world.cost_of(with_everything_in_view), rel=0.02)
    assert world.cost_of(route) < 0.9 * world.cost_of(ends)


def test_new_data_replaces_old_and_no_data_erases_nothing():
    ground = MapFusion(Transforms())
    ground.add("/grid", window(0, 0), 1)
    later = window(1, 0)
    later.layers["mud"][:, :10], later.layers["mud"][:, 10:20] = np.nan, -7
    ground.add("/grid", later, 2)
    found = [value_at(ground, x, 0.05) for x in (0.05, 1.55, 2.55)]
    assert found == pytest.approx([0.25, 3.25, -7])


def test_a_window_that_moves_by_parts_of_a_cell_keeps_its_ground_in_place():
    ground = MapFusion(Transforms())
    for step in range(20):
        ground.add("/grid", window(-0.737 * step, 0.263 * step), step)
    grid = ground.read(ground.changes()[0])
    error = np.abs(grid.layers["mud"] - ramp(centres(grid.geometry)))
    assert np.nanmedian(error) < 0.01 and np.nanmax(error) < 0.26  # half a cell, at a window's very edge


def test_a_fixed_map_is_served_as_it_is_and_replaced_whole():
    ground, first = MapFusion(Transforms()), window(0, 0, layer="occupancy")
    ground.add("/map", first, 0)
    extent, changed = ground.changes()
    assert ground.read(extent) is first and changed == (slice(0, 40), slice(0, 60))
    ground.add("/map", window(0, 0, layer="occupancy"), 5)
    assert ground.changes() == (extent, None)
    assert ground.around(np.array([(1.0, 1.0)]), 0.5) is first
    ground.add("/map", window(0.013, 0, layer="occupancy"), 7)  # a loop closure nudges the origin
    grown = window(-1.03, 0, shape=(40, 80), layer="occupancy")
    ground.add("/map", grown, 10)
    assert ground.read(ground.changes()[0]) is grown
    crop = ground.around(np.array([(1.0, 1.0)]), 0.5).layers["occupancy"]
    assert crop.size < 200 and not np.shares_memory(crop, grown.layers["occupancy"])


@pytest.mark.parametrize("shift", [0.012, 0.1, -0.3])
def test_a_slam_map_that_is_redrawn_a_little_over_replaces_the_old_one(shift):
    ground = MapFusion(Transforms())
    for stamp in range(20):
        cells = np.full((40, 60), np.nan if stamp else 100)
        redrawn = Grid(Geometry((40, 60), 0.1, Pose(shift * (stamp % 2), 0)), {"occupancy": cells})
        ground.add("/map", redrawn, stamp)
        extent, changed = ground.changes()
        assert ground.read(extent) is redrawn and changed == (slice(0, 40), slice(0, 60))


def test_a_rolling_occupancy_grid_is_still_remembered():
    ground = MapFusion(Transforms())
    for step in range(100):
        ground.add("/grid", window(step / 10, 0, layer="occupancy"), step)
    assert value_at(ground, 2.05, 0.05, "occupancy") == pytest.approx(4.25)


@pytest.mark.parametrize("resolution", [0.04, 0.1, 0.25])
def test_a_rolling_window_in_odom_joins_a_map_of_another_resolution(resolution):
    transforms, odom = Transforms(), Pose(8, 3, 0.6)
    ground = MapFusion(transforms)
    walls = Grid(Geometry((200, 300), 0.1), {"occupancy": np.zeros((200, 300))})
    ground.add("/map", walls, 0)
    for step in range(3):
        ground.add("/grid", window(step * 1.0, 0, resolution=resolution, shape=(30, 40), place=odom), step)
    with pytest.raises(MissingTransformError, match='"odom" to "map"'):
        ground.changes()
    transforms.add(Transform("map", "odom", 0, rigid(odom)))
    grid = ground.read(ground.changes()[0])
    assert (grid.frame, grid.geometry) == ("map", walls.geometry)
    error = np.abs(grid.layers["mud"] - ramp(centres(grid.geometry)))
    assert np.isfinite(error).sum() * 0.01 == pytest.approx((40 * resolution + 2) * 30 * resolution, rel=0.05)
    assert np.nanmedian(error) < 0.02


def test_class_labels_are_never_blended():
    labels = Grid(Geometry((8, 8), 1.0), {"terrain_class": np.indices((8, 8)).sum(axis=0) % 2 * 6 + 1})
    moved = resample(labels, Geometry((20, 20), 0.3, Pose(1.1, 0.7, 0.3))).layers["terrain_class"]
    assert set(moved[np.isfinite(moved)]) == {1, 7}


def test_an_obstacle_in_either_of_two_occupancy_grids_stands():
    ground = MapFusion(Transforms())
    ground.add("/a", Grid(Geometry((1, 3), 1.0), {"occupancy": [[100, 0, np.nan]]}), 0)
    ground.add("/b", Grid(Geometry((1, 3), 1.0), {"occupancy": [[0, 100, 0]]}), 0)
    assert ground.read(ground.changes()[0]).layers["occupancy"].tolist() == [[100, 100, 0]]


def test_a_grid_that_rides_on_the_robot_is_put_down_where_the_robot_was():
    transforms = Transforms()
    ground = MapFusion(transforms)
    with pytest.raises(MissingTransformError, match="robot's frame"):
        ground.add("/grid", window(-3, -2, frame="base_link"), 1)
    for stamp in range(1, 9):
        pose = Pose(stamp, 0, 0.1 * stamp)
        transforms.add_odometry(Transform("odom", "base_link", stamp, rigid(pose, z=stamp)))
        seen = window(-3, -2, frame="base_link", place=pose)
        ground.add(
            "/grid", Grid(seen.geometry, {"elevation": seen.layers["mud"] - stamp}, "base_link"), stamp
        )
    grid = ground.read(ground.changes()[0])
    assert grid.frame == "odom"
    assert np.nanmedian(np.abs(grid.layers["elevation"] - ramp(centres(grid.geometry)))) < 0.02


@pytest.mark.parametrize("with_map", [False, True])
def test_redoing_only_what_changed_equals_redoing_everything(with_map):
    random, transforms = np.random.default_rng(0), Transforms()
    ground, served, corner = MapFusion(transforms, reach=6), None, np.zeros(2)
    transforms.add(Transform("map", "odom", 0, rigid(Pose(1, 2, 0.4))))
    if with_map:
        ground.add("/map", Grid(Geometry((300, 200), 0.05), {"occupancy": np.zeros((300, 200))}), 0)
    shares = []
    for stamp in range(1, 40):
        corner += 0.1 * random.integers(-4, 12, size=2)
        if stamp == 20:
            transforms.add(Transform("map", "odom", stamp, rigid(Pose(2, 2, 0.4))))
        ground.add("/grid", Grid(window(*corner).geometry, {"mud": random.random((40, 60))}, "odom"), stamp)
        extent, changed = ground.changes()
        mud = resample(served, extent).layers["mud"].copy() if served else np.empty(extent.shape, np.float32)
        mud[changed] = ground.read(extent.crop(changed)).layers["mud"]
        whole = ground.read(extent).layers["mud"]
        # Rounding may decide a cell on the rim of a turned window either way.
        assert (~np.isclose(mud, whole, atol=0.05, equal_nan=True)).sum() <= 8
        served = Grid(extent, {"mud": whole})
        shares.append(mud[changed].size / mud.size)
    assert np.median(shares) < 0.3


def test_memory_stays_bounded_on_an_endless_drive(monkeypatch):
    monkeypatch.setattr(memory, "MAX_REMEMBERED_BYTES", 500_000)
    ground = MapFusion(Transforms())
    tracemalloc.start()
    for step in range(70):
        ground.add("/grid", window(3.0 * step, 3.0 * step), step)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 700_000
    assert value_at(ground, 200.05, 200.05) == pytest.approx(1000.25)
    assert max(ground.changes()[0].shape) <= 60 + 2 * 200 + 2 * 64


def test_ground_is_forgotten_once_odometry_may_have_drifted_or_the_clock_runs_back():
    ground, start = MapFusion(Transforms()), np.array([(1.0, 1.0)])
    for step in range(60):
        ground.add("/grid", window(5.0 * step, 0), 100 + step)
        assert (ground.around(start, 1) is not None) == (5.0 * (step - 2) < memory.FORGET_AFTER)
    ground.add("/grid", window(0, 0), 1)
    assert ground.changes()[0] == window(0, 0).geometry


def test_the_newest_message_says_which_layers_there_are():
    ground = MapFusion(Transforms())
    for step, layer in enumerate(["mud", "mud", "grip"]):
        ground.add("/grid", window(step, 0, layer=layer), step)
    assert ground.layers == list(ground.read(ground.changes()[0]).layers) == ["grip"]
