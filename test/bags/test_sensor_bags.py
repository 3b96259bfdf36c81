"""Bags of a lidar, a camera and a GPS receiver."""

from dataclasses import replace

import numpy as np
import pytest
from recordings import assert_same, metres, only, points, read, rolling

from mmp_planner_ros.bags.report import inspect_bag
from mmp_planner_ros.bags.topics import BagOptions
from mmp_planner_ros.demo.recording import Event, write_bag
from mmp_planner_ros.demo.sensor_recording import SensorMessages, lidar_drive
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.generated.lidar import Box, Lidar
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.grids.rigid import Rigid
from mmp_planner_ros.sensors.terrain import CloudSettings

make = SensorMessages()
NEAR = BagOptions(cloud_settings=CloudSettings(range=10))
LAYERS = {"elevation", "obstacle_height", "obstacle_nearness", "intensity"}


def lidar(messages=make):
    """20 m along x from 100 s on, past a box."""
    poses, box = [Pose(x) for x in np.linspace(0, 20, 41)], Box((9, 2, 0), (10, 3, 1))
    return list(lidar_drive(Lidar(columns=360), poses, lambda _: [box], period=0.5, messages=messages))


DRIVE = lidar()


def bag(tmp_path, events, name="bag", **options):
    return write_bag(tmp_path / name, sorted(events, key=lambda event: event.time), **options)


def value(demonstration, layer, point):
    return demonstration.grid.layers[layer][demonstration.grid.geometry.index(point)]


def camera():
    """It looks ahead, and sees red in the left half of its image."""
    pixels = np.zeros((60, 80, 3), np.uint8)
    pixels[:, :40, 0] = 255
    yield Event(100, "/tf_static", make.mounts(100, {"camera": Rigid(0, 0, 1.2, -0.5, 0.5, -0.5, 0.5)}))
    for time, _, _ in only("/points", DRIVE):
        yield Event(time, "/front/camera_info", make.camera(time, (80, 60), 40.0))
        yield Event(time, "/front/image_raw/compressed", make.image(time - 0.02, pixels))


def test_a_lidar_and_a_camera_are_enough(tmp_path):
    path = bag(tmp_path, [*DRIVE, *camera()])
    found, warnings = read(path, options=NEAR)
    assert metres(found) == 20 and not warnings
    assert set(found[0].grid.layers) == LAYERS | {"red", "green", "blue"}
    assert value(found[0], "obstacle_height", (9.5, 2.1)) > 0.7
    assert value(found[0], "red", (12, 1)) > 240 and value(found[0], "red", (12, -1)) < 15
    assert "/points: 40 of 41 clouds were used" in str(inspect_bag(path, options=NEAR))


def test_the_grids_do_not_depend_on_which_topic_is_late(tmp_path):
    events = [*DRIVE, *camera()]
    expected = read(bag(tmp_path, events), options=NEAR)[0]
    for number, topic in enumerate(("/tf", "/points", "/front/image_raw/compressed")):
        late = [each._replace(time=each.time + 0.45 * (each.topic == topic)) for each in events]
        assert_same(read(bag(tmp_path, late, str(number)), options=NEAR)[0], expected)


def test_a_ros1_bag_gives_the_same(tmp_path):
    old = bag(tmp_path, lidar(SensorMessages(ros1=True)), "old.bag", storage="ros1")
    assert_same(read(old, options=NEAR)[0], read(bag(tmp_path, DRIVE), options=NEAR)[0])


def test_a_grid_of_the_user_comes_first(tmp_path):
    grids = [event for event in only("/grid_map", rolling()) if event.time <= 120]
    grids = [each._replace(message=replace(each.message, layers=["elevation", "wetness"])) for each in grids]
    path = bag(tmp_path, [*DRIVE, *grids])
    alone = read(path, options=NEAR)[0][0]
    assert set(alone.grid.layers) == {"elevation", "wetness"}
    assert "--cloud adds it" in str(inspect_bag(path))
    both = read(path, options=replace(NEAR, clouds=("/points",)))[0][0]
    assert set(both.grid.layers) == LAYERS | {"wetness"}
    assert np.isnan(value(both, "elevation", (8, -5))) and value(both, "obstacle_height", (8, -5)) == 0


def test_filtered_copies_and_a_mappers_sum_are_passed_over(tmp_path):
    few = np.zeros(5, [(axis, "f4") for axis in "xyz"])
    extra = [
        Event(101, "/filtered", make.cloud(101, few)),
        Event(101, "/cloud_map", make.cloud(101, few, "odom")),
    ]
    topics = inspect_bag(bag(tmp_path, DRIVE + extra), options=NEAR).topics
    assert [name for name, topic in topics.items() if topic["use"] == "made into a grid"] == ["/points"]


def test_bad_clouds_are_skipped_and_counted(tmp_path):
    empty = make.cloud(105.2, np.zeros(0, [("x", "f4")]))
    found, warnings = read(bag(tmp_path, [*DRIVE, Event(105.2, "/points", empty)]), options=NEAR)
    assert metres(found) == 20 and "1 of 42 messages on /points were skipped: the cloud is empty" in warnings


def test_what_keeps_clouds_from_being_placed_is_named(tmp_path):
    with pytest.raises(MmpError, match=r'no cloud can be used: .* no transform joins "lidar"'):
        read(bag(tmp_path, DRIVE[1:]))
    for number, shift in enumerate((1e6, -90)):
        clouds = [
            each._replace(message=replace(each.message, header=make.header("lidar", each.time + shift)))
            for each in only("/points", DRIVE)
        ]
        with pytest.raises(MmpError, match=r"no cloud can be used: .* (it is stamped|is needed at)"):
            read(bag(tmp_path, [DRIVE[0], *only("/tf", DRIVE), *clouds], str(number)))


class TestGps:
    @pytest.fixture(autouse=True)
    def _image(self, tmp_path):
        import aerial_images as field

        self.field, self.image = field, field.write(tmp_path / "ortho.tif", crs="EPSG:3857")
        self.true = field.route(points=301)
        self.stamps = (100 + np.arange(301) / 5).tolist()

    def fixes(self, points, topic="/gps/fix", **options):
        degrees = self.field.degrees(points).tolist()
        return [Event(t, topic, make.fix(t, each, **options)) for t, each in zip(self.stamps, degrees)]

    def error(self, found):
        x, y = (points(found) - self.field.CORNER).T
        return np.abs(y - self.field.path_y(x)).max()

    def test_fixes_alone_place_the_drive_and_poor_ones_are_left_out(self, tmp_path):
        events = self.fixes(self.true + np.random.default_rng(0).normal(0, 0.3, self.true.shape))
        events[100:130] = self.fixes(self.true + 9, error=20)[100:130]
        events[200] = self.fixes(self.true + 30)[200]
        found, warnings = read(bag(tmp_path, events), map=self.image)
        assert self.error(found) < 0.9 and 52 < metres(found) < 60
        assert "31 of 301 fixes on /gps/fix are poor" in warnings

    def test_drifting_odometry_does_not_bend_the_drive_and_nav2s_part_is_left_out(self, tmp_path):
        odom = Pose(5, -8, 1.0).apply(self.true * 1.01)
        events = [
            Event(t, "/tf", make.tf(t, ("odom", "base_link", Pose(*at)))) for t, at in zip(self.stamps, odom)
        ]
        events += [Event(t, "/plan", make.path(t, odom[150:], "odom")) for t in self.stamps[150::5]]
        found, _ = read(bag(tmp_path, events + self.fixes(self.true)), map=self.image)
        assert self.error(found) < 0.05 and metres(found) == pytest.approx(32, abs=2)

    def test_a_long_drive_on_a_huge_image(self, tmp_path):
        found, _ = read(
            bag(tmp_path, self.fixes(self.true)), map=self.field.write_huge(tmp_path / "huge.tif")
        )
        assert all((value(each, "red", each.points) == 150).all() for each in found)

    def test_clouds_are_laid_over_the_image(self, tmp_path):
        self.stamps = [event.time for event in only("/tf", DRIVE)]
        in_field = Pose(20, 10, 0.5)
        events = DRIVE + self.fixes(in_field.apply(np.column_stack([np.linspace(0, 20, 41), np.zeros(41)])))
        found, _ = read(bag(tmp_path, events), map=self.image, options=replace(NEAR, clouds=("points",)))
        assert value(found[0], "obstacle_height", self.field.CORNER + in_field.apply((9.5, 2.3))) > 0.5

    def test_each_obstacle_is_named(self, tmp_path):
        for number, (events, options, cause) in enumerate(
            [
                (self.fixes(self.true), {}, "--map can supply a GeoTIFF"),
                (only("/tf", DRIVE), {"map": self.image}, "there is no NavSatFix"),
                (self.fixes(self.true, status=-1), {"map": self.image}, "are all poor"),
                (
                    self.fixes(self.true + 5000),
                    {"map": self.image},
                    r"the drive is at latitude 60\.0.* spans",
                ),
                (
                    self.fixes(self.true, "/a") + self.fixes(self.true, "/b"),
                    {"map": self.image},
                    "pick one with --odom",
                ),
            ]
        ):
            with pytest.raises(MmpError, match=cause):
                read(bag(tmp_path, events, str(number)), **options)
