"""What `mmp inspect` says of a bag."""

import json

import numpy as np
import pytest
from real_data import DATA, needs_real_data
from recordings import (
    FLOOR,
    floor,
    make,
    odometry,
    only,
    read,
    rolling,
    status,
)

from mmp_planner_ros.bags.report import inspect_bag
from mmp_planner_ros.demonstrations.polyline import length
from mmp_planner_ros.files.paths import write_paths
from mmp_planner_ros.grids import Grid, Pose

BLANK = Grid(FLOOR.geometry, {"mud": np.full((60, 400), np.nan)})


@pytest.mark.parametrize(
    ("streams", "cause"),
    [
        (lambda: [floor()], "there are no poses"),
        (
            lambda: [odometry(), floor("/local_costmap/costmap")],
            "no grid (/local_costmap/costmap is a planner's",
        ),
        (lambda: [floor(), odometry(frame="odom")], 'no transform joins "base_link" to "map"'),
        (lambda: [floor(), odometry(y=500)], "no overlap in space"),
        (
            lambda: [only("/grid_map", rolling(start=9000)), odometry(frame="odom", y=50)],
            "not overlap in time",
        ),
        (lambda: [rolling(BLANK)], 'no data in layer "mud": it is all NaN'),
        (lambda: [floor(), odometry()[:10]], "the robot moves only 0.9 m"),
        (
            lambda: [floor(), [e._replace(message=make.odometry(0, Pose(e.time))) for e in odometry()]],
            "same stamp",
        ),
        (lambda: [floor(), odometry(), [status(99, 2)]], "Nav2 was driving"),
        (lambda: [], "no messages"),
    ],
)
def test_a_report_says_why_a_bag_would_teach_nothing(bag, streams, cause):
    report = inspect_bag(bag(*streams()))
    assert report.demonstrations == 0
    assert cause in " ".join(report.problems) and cause in str(report)
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["problems"] == report.problems


def test_a_report_of_a_good_bag_says_what_it_would_teach(bag):
    shares = []
    report = inspect_bag(bag(rolling()), progress=shares.append)
    assert (report.problems, report.warnings, report.demonstrations) == ([], [], 1)
    assert (report.metres, report.poses["metres"], report.seconds) == pytest.approx((36, 36, 36), abs=0.2)
    assert report.features == ["mud", "vibration"]
    assert '/grid_map: 50 × 40 cells of 0.1 m in "odom", moving' in str(report)
    assert shares == sorted(shares) and shares[-1] == 1


def test_a_report_counts_routes_from_a_file_as_training_would(bag, tmp_path):
    write_paths(tmp_path / "paths.csv", {"one": [(0, 0), (9, 1)]})
    report = inspect_bag(bag(floor()), paths=tmp_path / "paths.csv")
    assert (report.demonstrations, report.problems) == (1, [])


@needs_real_data
@pytest.mark.parametrize(
    ("name", "facts"),
    [
        (
            "grid_map_ros1/grid_map.bag",
            ["ROS 1", "40 × 120 cells of 0.03 m", "elevation: 81% NaN", "no poses"],
        ),
        ("grid_map_ros2", ["ROS 2", "elevation: 81% NaN", "red: 81% NaN", "no poses"]),
        ("husky_ros1/test1.bag", ["from odometry", "358.8 m", "no grid", "--map"]),
        ("neato_square", ["neato2_interfaces/msg/Bump", "from TF", "base_footprint", "no grid"]),
        ("neato_teleop", ["no grid", "moves only 1.2 m"]),
    ],
)
def test_real_bags_get_true_reports(name, facts):
    text = str(inspect_bag(DATA / "bags" / name))
    assert [fact for fact in facts if fact not in text] == []


@needs_real_data
def test_a_real_drive_through_a_building_gives_purposeful_pieces_that_share_the_map():
    demonstrations, warnings = read(DATA / "buildings" / "intel" / "drive")
    assert not warnings and len({id(demonstration.grid) for demonstration in demonstrations}) == 1
    assert 8 <= np.median([length(demonstration.points) for demonstration in demonstrations]) <= 15
    occupancy, geometry = demonstrations[0].grid.layers["occupancy"], demonstrations[0].grid.geometry
    assert np.mean(occupancy[geometry.index(np.vstack([d.points for d in demonstrations]))] == 0) > 0.99
