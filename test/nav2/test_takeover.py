"""Under Nav2's own bring-up, a takeover teaches, and a swerve round a temporary obstacle does not."""

import math
import time

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Twist
from nav2_msgs.srv import ClearEntireCostmap
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from simulation import Simulation
from worlds import block

from mmp_planner_ros.grids import Geometry, Grid, Pose

# A room 10 m by 10 m. A rack parts a south aisle from a north one, and beyond a wall lies an open hall.
WALLS = np.pad(np.zeros((98, 98)), 1, constant_values=100)
ROOM = Grid(
    Geometry((100, 100), 0.1),
    {"occupancy": block(block(WALLS, x=(3.5, 7), y=(2.2, 3)), x=(0, 10), y=(5, 5.2))},
)
START, GOAL = (1.0, 1.2), (9.0, 1.2)
HALL_START, PALLET, HALL_GOAL = (1.0, 6.8), (5.0, 6.8), (9.0, 6.8)
TIMEOUT = 0.5
PURE_PURSUIT = {"plugin": "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController"}
NAV2_LINES = {
    "collision_monitor": {"ros__parameters": {"cmd_vel_out_topic": "nav_vel"}},
    # The rest spares a busy machine. The simulator moves one step a tick, so late ticks make the robot crawl.
    "loopback_simulator": {"ros__parameters": {"update_duration": 0.1, "scan_publish_dur": 0.3}},
    "controller_server": {
        "ros__parameters": {
            "controller_frequency": 10.0,
            "progress_checker": {"movement_time_allowance": 120.0},
            "FollowPath": PURE_PURSUIT,
        }
    },
}


class Multiplexed(Simulation):
    """By twist_mux's rule and on its topics: `joy_vel` masks `nav_vel` for TIMEOUT after each message."""

    def __init__(self, folder):
        super().__init__(folder)
        self._steered = -math.inf
        self._wheels = self.node.create_publisher(Twist, "cmd_vel", 1)
        self.node.create_subscription(Twist, "nav_vel", self._on_nav2, 1)

    def publish(self, topic, message, *options):
        if topic == "cmd_vel":
            self._steered, topic = time.monotonic(), "joy_vel"
            self._wheels.publish(message)
        super().publish(topic, message, *options)

    def _on_nav2(self, command):
        if time.monotonic() > self._steered + TIMEOUT:
            self._wheels.publish(command)


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takeover")
    (folder / "mux.yaml").write_text(yaml.safe_dump(NAV2_LINES))
    with Multiplexed(folder) as robot:
        robot.launch(ROOM, f"nav2_params:={folder / 'mux.yaml'}")
        robot.wait(lambda: robot.spin(1) or not robot.plan(START, GOAL).error, "a first plan")
        yield robot
        assert "Traceback" not in robot.launched.output


def goes_north(points):
    return np.max(points, axis=0)[1] > 3


def learned(robot):
    return [report for report in robot.reports if report.number and not report.revised]


def test_after_a_takeover_the_same_goal_takes_the_operators_aisle(robot):
    def take_over():
        robot.wait(lambda: robot.track[-1][0] > 2, "Nav2 to set off")
        robot.drive([robot.track[-1], (2.8, 3.4), (3.5, 4), (5, 4)])

    assert not goes_north(robot.plan(START, GOAL).points)
    robot.place(*START)
    assert robot.navigate(*GOAL, meanwhile=take_over), robot.launched.output[-5000:]
    (report,) = robot.wait(lambda: learned(robot), "the takeover's verdict")
    assert "a takeover" in report.reason
    robot.wait(lambda: robot.spin(1) or goes_north(robot.plan(START, GOAL).points), "the operator's aisle")

    robot.place(*START)
    assert robot.navigate(*GOAL), robot.launched.output[-5000:]
    assert goes_north(robot.track)
    assert learned(robot) == [report]


def test_a_swerve_round_a_temporary_obstacle_leaves_the_next_plan_straight(robot):
    def show_pallet():
        """The simulator's laser sees only the map, so the pallet is a scan of its own."""
        x, y = Pose(*robot.track[-1], robot.yaw).inverse().apply(PALLET).tolist()
        bearing, distance = math.atan2(y, x), math.hypot(x, y)
        scan = LaserScan(angle_min=bearing - 0.25 / distance, angle_increment=0.05 / distance, range_max=3.0)
        scan.header.frame_id, scan.header.stamp = "base_scan", robot.stamp
        scan.angle_max, scan.ranges = bearing + 0.25 / distance, [distance] * 11
        robot.publish("scan", scan, qos_profile_sensor_data)

    def off_line():
        return np.abs(robot.plan(HALL_START, HALL_GOAL).points[:, 1] - PALLET[1]).max()

    robot.place(*HALL_START)
    robot.reports.clear()
    laser = robot.node.create_timer(0.05, show_pallet)
    robot.drive([HALL_START, (3, 6.8), (4.2, 8.5), (5.8, 8.5), (7.5, 6.8), HALL_GOAL], speed=0.5)
    robot.node.destroy_timer(laser)
    (report,) = robot.wait(lambda: learned(robot), "the swerve's verdict")
    assert "a temporary obstacle explains" in report.reason

    robot.spin(3)
    robot.call("global_costmap/clear_entirely_global_costmap", ClearEntireCostmap)
    robot.spin(3)
    assert off_line() < 0.15
