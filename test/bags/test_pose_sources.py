"""Where the robot's poses are taken from: TF, odometry or a pose topic."""

import numpy as np
import pytest
from recordings import FLOOR, floor, make, metres, odometry, points, poses, read, transforms

from mmp_planner_ros.bags.report import inspect_bag
from mmp_planner_ros.bags.topics import BagOptions
from mmp_planner_ros.cli import main
from mmp_planner_ros.demo.recording import Event
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files.maps import save_map
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.grids.links import Link
from mmp_planner_ros.grids.rigid import Rigid


@pytest.mark.parametrize(
    "streams",
    [
        [poses()],
        [poses("/vrpn/rover/pose", covariance=False)],
        [poses(), poses("/goal_pose", y=2, covariance=False), poses("/initialpose", y=2)],
        [poses(), odometry(frame="odom", y=2)],
        [poses(), transforms(y=2, parent="odom")],
    ],
    ids=["alone", "motion capture", "beside goals", "beside odometry", "beside TF with no map"],
)
def test_a_pose_topic_is_followed_where_nothing_else_puts_the_robot_on_the_map(bag, streams):
    drive = bag(floor(), *streams)
    demonstrations, _ = read(drive)
    assert metres(demonstrations) == 36 and not points(demonstrations)[:, 1].any()
    assert inspect_bag(drive).poses["source"] == streams[0][0].topic


@pytest.mark.parametrize(
    "better", [odometry(), transforms(), transforms()[:200]], ids=["odometry", "TF", "TF that stops"]
)
def test_a_pose_topic_is_ignored_where_the_robot_is_located_already(bag, better):
    assert not points(read(bag(floor(), better, poses("/pose", y=2)))[0])[:, 1].any()


def test_of_several_pose_topics_one_is_asked_for(bag):
    drive = bag(floor(), poses("/ndt_pose"), poses("/gnss_pose", y=2))
    with pytest.raises(MmpError, match=r"/gnss_pose and /ndt_pose.*--odom"):
        read(drive)
    assert {*points(read(drive, options=BagOptions(odometry="gnss_pose"))[0])[:, 1]} == {2}


TIMES = (100 + np.arange(361) / 10).tolist()
ODOM = Pose(3, -2, 0.5)  # in the map


def tf(*links, offset=0.0, times=TIMES):
    """Each link is a parent, a child, and a function from the robot's pose in the map to the child's."""
    return [
        Event(t, "/tf", make.tf(t + offset, (parent, child, pose(Pose(t - 100, 0, np.sin(t) / 3)))))
        for t in times
        for parent, child, pose in links
    ]


LOCALISED = ("map", "odom", lambda _: ODOM)
DRIVEN = ("odom", "base_link", ODOM.inverse().compose)


def static(parent, child):
    return [Event(99, "/tf_static", make.tf(0, (parent, child, Pose())))]


@pytest.mark.parametrize(
    "streams",
    [
        [tf(("base_link", "map", Pose.inverse))],
        [
            tf(
                ("base_link", "odom", lambda p: p.inverse().compose(ODOM)),
                ("odom", "map", lambda _: ODOM.inverse()),
            )
        ],
        [
            static("base_link", "camera"),
            tf(("camera", "map", Pose.inverse), ("base_link", "wheel", Pose.inverse)),
        ],
    ],
    ids=["the map below the robot", "odom between", "below a sensor"],
)
def test_a_tree_with_the_robot_as_its_root_gives_the_drive(bag, streams):
    demonstrations, _ = read(bag(floor(), *streams))
    assert metres(demonstrations) == 36
    np.testing.assert_allclose(points(demonstrations)[:, 1], 0, atol=1e-6)


def test_a_frame_with_two_parents_is_named_with_both(bag):
    with pytest.raises(MmpError, match='"base_link" has two parents in TF, "odom" and "wheels"'):
        read(bag(floor(), tf(LOCALISED, DRIVEN, ("wheels", *DRIVEN[1:]))))
    with pytest.raises(MmpError, match='"base_footprint" and "odom"'):
        read(
            bag(
                floor(), tf(("base_footprint", "base_link", lambda _: Pose()), LOCALISED, DRIVEN), name="urdf"
            )
        )
    # tf2 lets a moving transform replace a static one.
    drive = bag(floor(), static("base_footprint", "base_link"), tf(LOCALISED, DRIVEN), name="static")
    demonstrations, warnings = read(drive)
    assert metres(demonstrations) == 36 and '"base_footprint" and "odom"' in warnings


@pytest.mark.parametrize("every", [1, 7])
@pytest.mark.parametrize("link", [DRIVEN, LOCALISED], ids=["odom", "map"])
def test_two_publishers_of_one_transform_are_refused_by_name(bag, link, every):
    parent, child, pose = link
    drifting = (parent, child, lambda robot: pose(robot).compose(Pose(0, robot.x / 20)))
    second = tf(drifting, times=[t + 0.05 for t in TIMES[::every]])
    with pytest.raises(MmpError, match=f'two nodes publish the transform from "{parent}" to "{child}"'):
        read(bag(floor(), tf(LOCALISED, DRIVEN), second))


def test_odometry_can_be_chosen_over_two_publishers(bag):
    drive = bag(floor(), odometry(), transforms(y=1), transforms(y=2))
    assert metres(read(drive, options=BagOptions(odometry="/odom"))[0]) == 36


def test_noisy_poses_are_not_taken_for_two_publishers():
    link, random = Link("map", "base_link", static=False), np.random.default_rng(0)
    for tick, (x, y) in enumerate(random.normal(0, 0.2, (50_000, 2)).tolist()):
        link.add(tick / 10, Rigid(tick / 20 + x, y))
    assert not link.conflict


def test_clocks_that_differ_are_named(bag):
    with pytest.raises(MmpError, match="the clocks differ by 96 days"):
        read(bag(floor(), tf(LOCALISED, offset=96 * 86400), tf(DRIVEN)))
    assert (
        "the clocks differ by 300 s"
        in read(bag(floor(), tf(LOCALISED), tf(DRIVEN, offset=300), name="ahead"))[1]
    )


def test_localisation_that_starts_late_is_no_fault_of_the_clocks(bag):
    report = inspect_bag(bag(floor(), tf(LOCALISED, times=TIMES[260:]), tf(DRIVEN)))
    assert report.demonstrations and "clock" not in str(report).replace(report.source, "")


def test_a_saved_map_lies_in_the_poses_frame_unless_that_is_odometrys(bag, tmp_path):
    save_map(saved := tmp_path / "map.yaml", FLOOR.geometry, FLOOR.layers["occupancy"])
    demonstrations, warnings = read(bag(transforms("body", parent="camera_init")), map=saved)
    assert metres(demonstrations) == 36 and 'taken to lie in "camera_init"' in warnings
    drifting = bag(transforms(parent="odom"), name="drifting")
    with pytest.raises(MmpError, match="--map-frame"):
        read(drifting, map=saved)
    assert metres(read(drifting, map=saved, options=BagOptions(map_frame="odom"))[0]) == 36


@pytest.mark.parametrize(("frame", "y"), [("odom", 0), ("utm", 5e6), ("map", 0)])
def test_routes_are_extracted_with_no_grid(bag, frame, y, tmp_path, capsys):
    assert main(["extract", str(bag(odometry(frame=frame, y=y))), "-o", str(tmp_path / "paths.csv")]) == 0
    assert f"36.0 m, in the frame {frame}" in capsys.readouterr().out
