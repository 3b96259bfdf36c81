"""Tracks from fixes, and the Earth's place in a robot's frame."""

import numpy as np
import pytest
from aerial_images import CORNER, FRAME, degrees, route

from mmp_planner_ros.grids import Pose
from mmp_planner_ros.grids.rigid import Rigid
from mmp_planner_ros.grids.transforms import Transform, Transforms
from mmp_planner_ros.sensors.gps import Anchor, Fix, track

TRUE = route(points=600)  # a minute at 10 Hz
NORTH = np.radians(1.86)  # the yaw of UTM in a frame that points east, here


def fixes(points, error=0.5):
    return [Fix("gps", at / 10, *each, error) for at, each in enumerate(degrees(points).tolist())]


def test_an_exact_track_is_left_alone():
    np.testing.assert_allclose(track(fixes(TRUE), FRAME) - CORNER, TRUE, atol=1e-3)


def test_noise_is_smoothed_and_poor_fixes_are_left_out():
    points = TRUE + np.random.default_rng(0).normal(0, 0.4, TRUE.shape)
    points[[100, 200, 201, 202]] += 15  # multipath that the receiver does not own up to
    points[300:350] += 3
    given = fixes(points)
    given[300:350] = [fix._replace(error=4.0) for fix in given[300:350]]
    given[400] = given[400]._replace(latitude=np.nan, longitude=np.nan)
    errors = np.hypot(*(track(given, FRAME) - CORNER - TRUE).T)
    assert np.flatnonzero(np.isnan(errors)).tolist() == [100, 200, 201, 202, *range(300, 350), 400]
    assert np.nanmean(errors) < 0.15


def in_space(pose):
    return Rigid(pose.x, pose.y, qz=np.sin(pose.yaw / 2), qw=np.cos(pose.yaw / 2))


def anchored(field_in_map, points=TRUE, noise=0.0, antenna=0.0, utm=False):
    """The anchor, and its error 100 m from the robot. `field_in_map` gives the truth at each step."""
    transforms, random = Transforms(), np.random.default_rng(0)
    transforms.add(Transform("base_link", "gps", 0, Rigid(antenna)), static=True)
    if utm:
        transforms.add(
            Transform("map", "utm", 0, in_space(field_in_map(0).compose(Pose(*-CORNER)))), static=True
        )
    anchor = Anchor(transforms, FRAME)
    # GPS errors wander: each lasts a few seconds.
    wander = np.column_stack(
        [np.convolve(random.normal(0, noise, len(points) + 24), np.ones(25) / 5, "valid") for _ in "xy"]
    )
    for step, fix in enumerate(fixes(points + wander + (antenna, 0), max(noise, 0.5))):
        robot = field_in_map(step).compose(Pose(*points[step]))
        transforms.add(Transform("map", "base_link", fix.stamp, in_space(robot)))
        anchor.add(fix, "map")
    far = points[-1] + (100, 0)
    return anchor, np.hypot(*(anchor.pose.apply(CORNER + far) - field_in_map(len(points)).apply(far)))


def test_a_robot_that_has_not_moved_takes_its_map_to_point_east():
    anchor, error = anchored(lambda _: Pose(3, 4, NORTH), TRUE[[0] * 20])
    assert error < 0.1 and not anchor.heading_is_measured


def test_the_frame_utm_gives_the_heading_at_once():
    anchor, error = anchored(lambda _: Pose(3, 4, 2.0), TRUE[:1], utm=True)
    assert error < 0.01 and anchor.heading_is_measured


@pytest.mark.parametrize("yaw", [0.0, 0.1, 2.5])
def test_driving_shows_any_heading(yaw):
    anchor, error = anchored(lambda _: Pose(-30, 7, yaw), TRUE[:120], antenna=0.8)
    assert error < 0.05 and anchor.heading_is_measured
    assert anchored(lambda _: Pose(-30, 7, yaw), noise=0.5)[1] < 3.5


def test_a_new_datum_is_followed():
    assert anchored(lambda step: Pose(0, 0, NORTH) if step < 300 else Pose(80, -20, 1.0))[1] < 0.1
