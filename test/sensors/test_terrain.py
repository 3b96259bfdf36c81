"""The grid from generated clouds, against the scene that they were cast in."""

import numpy as np
import pytest

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.features import terrain as terrain_features
from mmp_planner_ros.features.filters import enclosed
from mmp_planner_ros.features.measurements import why_no_measurement
from mmp_planner_ros.generated.lidar import Box, Lidar
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.grids.rigid import Rigid
from mmp_planner_ros.sensors.cloud import Cloud, moved
from mmp_planner_ros.sensors.terrain import CloudSettings, RollingTerrain

SIXTEEN_BEAMS = Lidar(height=0.9, beams=16, view=(-15, 15), body=())
LIDAR, LEVEL = Lidar(), Rigid()


def drive(boxes=lambda _: (), lidar=LIDAR, metres=20, scans=50, tilt=LEVEL, error=lambda: LEVEL, spoil=None):
    """Along x from 0, for 10 s. `tilt` turns the whole scene, and `error` the pose of each scan."""
    random, terrain = np.random.default_rng(1), RollingTerrain("odom", CloudSettings())
    for share in np.linspace(0, 1, scans):
        xyz, intensity = lidar.scan(Pose(share * metres), boxes(10 * share), random)
        robot = tilt.compose(Rigid(share * metres)).compose(error())
        sensor = robot.compose(Rigid(z=lidar.height))
        cloud = Cloud("lidar", 0.0, spoil(xyz, random) if spoil else xyz, np.nan_to_num(intensity))
        terrain.add(cloud, sensor, robot, sensor, 10 / scans)
        if random.random() < 0.2:
            terrain.grid()
    return terrain.grid()


def within(grid, layer, x, y):
    layer = grid.layers[layer] if isinstance(layer, str) else layer
    return layer[grid.geometry.window(np.transpose([x, y]))]


def turned(roll=0.0, pitch=0.0):
    return Rigid(qx=np.sin(roll / 2), qw=np.cos(roll / 2)).compose(
        Rigid(qy=np.sin(pitch / 2), qw=np.cos(pitch / 2))
    )


@pytest.fixture(scope="module")
def plain():
    return drive(metres=50, scans=80)


def test_no_layer_shows_the_track_over_plain_ground(plain):
    assert set(plain.layers) == {"elevation", "obstacle_height", "obstacle_nearness", "intensity"}
    assert np.nanmax(plain.layers["obstacle_height"]) == 0
    derived = dict(zip(terrain_features.NAMES, terrain_features.derive(plain)))
    for layer, tolerance in (
        ("elevation", 0.005),
        ("intensity", 0.06 * np.nanmean(plain.layers["intensity"])),
        (derived["slope@0.4m"], 0.005),
        (derived["step@0.4m"], 0.005),
    ):
        by_offset = [within(plain, layer, (25, 35), (y, y + 1)).mean() for y in (-0.5, 2, 5, 9, 14)]
        assert np.ptp(by_offset) < tolerance


def test_every_layer_is_kept_as_a_feature(plain):
    assert [why_no_measurement(name, plain) for name in plain.layers] == [None] * 4


def test_a_box_has_its_height_and_stands_on_level_ground():
    grid = drive(lambda _: [Box((10, 3, 0), (12, 4, 0.8)), Box((15, -4.05, 0), (15.1, -3.95, 3))])
    assert np.median(within(grid, "obstacle_height", (10.2, 11.8), (3.1, 3.9))) == pytest.approx(
        0.8, abs=0.05
    )
    assert within(grid, "obstacle_height", (14.9, 15.2), (-4.1, -3.9)).max() > 1
    assert within(grid, "obstacle_nearness", (11, 11), (1.4, 1.4)) == pytest.approx(np.exp(-1), abs=0.07)
    assert why_no_measurement("obstacle_nearness", grid) is None
    assert within(grid, "obstacle_height", (5, 18), (-3, 2.5)).max() == 0
    assert np.abs(within(grid, "elevation", (9, 13), (2, 6))).max() < 0.2


@pytest.mark.parametrize("lidar", [Lidar(), Lidar(view=(-45, 45), beams=64), SIXTEEN_BEAMS])
def test_standing_still_the_body_the_blind_ring_and_ring_gaps_leave_no_mark(lidar):
    grid = drive(lidar=lidar, metres=0, scans=4)
    assert np.nanmax(grid.layers["obstacle_height"]) == 0
    assert np.abs(within(grid, "elevation", (-3, 6), (-6, 6))).max() < 0.05
    assert not enclosed(np.isnan(grid.layers["elevation"])).any()


def test_traffic_leaves_no_trace_but_a_parked_car_stays():
    def street(seconds):
        x = 2 * seconds
        return [
            Box((x - 5.3, -0.3, 0), (x - 4.9, 0.3, 1.8)),  # the operator, walking behind
            Box((x + 7, -0.9, 0.2), (x + 11, 0.9, 1.5)),  # a car ahead
            Box((40 - 6 * seconds, 2, 0.2), (44 - 6 * seconds, 3.8, 1.5)),  # one coming the other way
            Box((8, -5, 0.2), (12, -3.2, 1.4)),
        ]

    grid = drive(street)
    assert np.mean(within(grid, "obstacle_height", (0, 18), (-1, 4)) > 0.1) < 0.02
    assert np.abs(within(grid, "elevation", (0, 18), (-1, 4))).max() < 0.05
    assert np.median(within(grid, "obstacle_height", (8.1, 11.9), (-3.24, -3.21))) > 1


def test_what_the_robot_fits_under_is_no_obstacle():
    grid = drive(lambda _: [Box((8, -8, 2.2), (30, 3, 4)), Box((10, 5, 0.8), (14, 7, 3))])
    assert within(grid, "obstacle_height", (8, 28), (-7, 2)).max() == 0
    assert np.abs(within(grid, "elevation", (8, 28), (-7, 2))).max() < 0.05
    assert np.median(within(grid, "obstacle_height", (10.1, 13.9), (5.01, 5.1))) > 0.8


def test_a_bank_is_a_slope_and_no_obstacle():
    grid = drive(tilt=turned(roll=0.25))
    assert np.nanmax(grid.layers["obstacle_height"]) == 0
    assert within(grid, terrain_features.derive(grid)[3], (5, 15), (-10, 10)).mean() == pytest.approx(
        0.25, abs=0.01
    )


def test_a_kerb_is_a_step():
    grid = drive(lambda _: [Box((-50, 4, 0), (50, 50, 0.12))])
    assert within(grid, "elevation", (5, 15), (4.6, 8)).mean() - within(
        grid, "elevation", (5, 15), (0, 3.4)
    ).mean() == pytest.approx(0.12, abs=0.01)


def test_rocking_that_odometry_misses_does_not_roughen_the_ground():
    random = np.random.default_rng(0)
    grid = drive(error=lambda: turned(*random.normal(0, 0.02, 2)))
    assert np.nanmax(grid.layers["obstacle_height"]) == 0
    assert within(grid, terrain_features.derive(grid)[4], (5, 15), (10, 15)).mean() < 0.03


def test_reflections_under_the_ground_and_dust_over_it_are_dropped():
    def spoil(xyz, random):
        xyz[:, random.integers(0, xyz.shape[1], 20)] *= 2
        xyz[:, random.integers(0, xyz.shape[1], 100)] *= 0.5
        xyz[:, :3] = [[0, np.inf, 1e30]] * 3
        return xyz

    grid = drive(lidar=Lidar(body=()), spoil=spoil)
    assert np.abs(within(grid, "elevation", (0, 20), (-8, 8))).max() < 0.05
    assert within(grid, "obstacle_height", (0, 20), (-8, 8)).max() == 0


def test_a_depth_camera_gives_its_colours():
    """It looks ahead and 30° down from 0.5 m, and the ground is red left of y = 0.5."""
    terrain, mount = RollingTerrain("odom", CloudSettings()), Rigid(z=0.5).compose(turned(pitch=0.52))
    rays = np.array([np.ones(19200), *(a.ravel() for a in np.mgrid[-0.8:0.8:160j, -0.5:0.5:120j])])
    rays = moved(rays, turned(pitch=0.52))
    points = moved(rays * np.where(rays[2] < -0.1, -0.5 / rays[2], np.nan), turned(pitch=-0.52))
    colour = np.where(moved(points, mount)[1] > 0.5, [[200], [0], [0]], [[0], [90], [0]]).astype(np.float32)
    for x in np.arange(0, 5, 0.25):
        sensor = Rigid(x).compose(mount)
        terrain.add(Cloud("camera", 0.0, points, colour=colour), sensor, Rigid(x), sensor, 0.2)
    grid = terrain.grid()
    assert "intensity" not in grid.layers
    assert (
        within(grid, "red", (3, 6), (0.8, 1.2)).min() > 199
        and within(grid, "red", (3, 6), (-1, 0.2)).max() < 1
    )
    assert np.abs(within(grid, "elevation", (1, 6), (-0.3, 0.3))).max() < 0.01


def test_a_cloud_that_shows_no_ground_is_refused():
    terrain = RollingTerrain("odom", CloudSettings())
    for xyz in np.full((3, 10), np.nan), np.array([np.arange(5, 15), np.ones(10), np.zeros(10)]):
        with pytest.raises(MmpError, match="sees no ground within 30 m"):
            terrain.add(Cloud("lidar", 0.0, xyz, np.zeros(10)), LEVEL, LEVEL, LEVEL, 0.1)


def test_a_grid_too_large_to_keep_up_is_refused():
    with pytest.raises(MmpError, match="shorten the range"):
        CloudSettings(resolution=0.05, range=100)
