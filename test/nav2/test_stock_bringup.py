"""Nav2's own bring-up, behaviour tree, parameters and simulator, with our lines, after one taught trip."""

import math

import numpy as np
import pytest
from nav2_msgs.action import ComputePathToPose
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from simulation import Simulation
from std_srvs.srv import SetBool
from worlds import block

from mmp_planner_ros.demonstrations.polyline import separation
from mmp_planner_ros.grids import Geometry, Grid

# A room 10 m by 7 m, with a rack. The short way between the ends is south of it, and the taught way north.
ROOM = Grid(
    Geometry((70, 100), 0.1),
    {"occupancy": block(np.pad(np.zeros((68, 98)), 1, constant_values=100), x=(4, 6), y=(2.5, 4))},
)
START, GOAL = (2.0, 2.0), (8.0, 2.0)
TAUGHT = np.array([START, (2.8, 4.4), (4, 5.2), (6, 5.2), (7.2, 4.4), GOAL])
NORTH, SOUTH = math.pi / 2, -math.pi / 2


def goes_north(points):
    return np.max(points, axis=0)[1] > 4


def trips_kept(robot):
    """Once the open one has ended."""
    robot.spin(1)
    for teach in False, True:
        assert robot.call("trainer/teach", SetBool, data=teach).success
    return int(robot.call("trainer/list").message.split()[0])


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    with Simulation(tmp_path_factory.mktemp("bringup")) as robot:
        robot.launch(ROOM)
        robot.wait(lambda: robot.spin(1) or not robot.plan(START, GOAL).error, "a first plan")
        assert not goes_north(robot.plan(START, GOAL).points)
        robot.place(*START, NORTH)
        robot.drive(TAUGHT)
        assert trips_kept(robot), robot.reports
        robot.wait(lambda: robot.spin(1) or goes_north(robot.plan(START, GOAL).points), "the taught way")
        yield robot
        assert "Traceback" not in robot.launched.output


def assert_drives_the_taught_way(robot, **options):
    assert robot.navigate(*GOAL, SOUTH, **options), robot.launched.output[-5000:]
    off = separation(np.array(robot.track), TAUGHT)
    print(f"the drive lay {off:.2f} m from the taught route")
    assert goes_north(robot.track)
    assert off < 0.5


def test_navigate_to_pose_drives_the_taught_route_and_teaches_nothing(taught):
    before = trips_kept(taught)
    taught.place(*START, NORTH)
    assert_drives_the_taught_way(taught)
    assert trips_kept(taught) == before


def test_it_recovers_from_stale_marks_under_and_round_the_robot(taught):
    taught.place(*START, NORTH)
    phantom = LaserScan(angle_min=-math.pi, angle_max=math.pi, angle_increment=math.tau / 2000, range_max=3.0)
    phantom.header.frame_id = "base_scan"
    phantom.ranges = np.random.default_rng(0).uniform(0.02, 1.2, 2000).tolist()

    def blocked():
        for _ in range(50):  # the costmap takes only the newest scan, which must be this one
            phantom.header.stamp = taught.stamp
            taught.publish("scan", phantom, qos_profile_sensor_data)
            taught.spin(0.02)
        return taught.plan(START, GOAL).error == ComputePathToPose.Result.NO_VALID_PATH

    taught.wait(blocked, "the marks")
    taught.spin(3)
    assert taught.plan(START, GOAL).error, "the marks must outlast the scans that made them"
    assert_drives_the_taught_way(taught)


def test_it_drives_on_while_a_killed_costmap_node_comes_back(taught):
    def crash():
        taught.wait(lambda: math.dist(taught.track[-1], START) > 0.5, "the robot to set off")
        taught.kill(taught.launched, "costmap")
        taught.costmaps.clear()

    taught.place(*START, NORTH)
    assert_drives_the_taught_way(taught, meanwhile=crash)
    taught.wait(lambda: taught.costmaps, "the new node's costmap")
    assert goes_north(taught.plan(START, GOAL).points)
