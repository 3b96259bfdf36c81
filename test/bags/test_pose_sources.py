"""Where the robot's poses are taken from: TF, odometry or a pose topic."""

import pytest
from recordings import floor, metres, odometry, points, poses, read, transforms

from mmp_planner_ros.bags.report import inspect_bag
from mmp_planner_ros.bags.topics import BagOptions
from mmp_planner_ros.errors import MmpError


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
