"""Short generated recordings, and ways to read and compare them."""

import numpy as np

from mmp_planner_ros.demo.recording import Event, Messages, rolling_drive
from mmp_planner_ros.demonstrations.polyline import length
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids import Grid, Pose
from mmp_planner_ros.sources import read_demonstrations

make = Messages()
WORLD = planted_world(0, (60, 400), resolution=0.1, origin=Pose(-2, -3), layers=2)
FLOOR = Grid(WORLD.grid.geometry, {"occupancy": np.zeros((60, 400))})
WINDOW = (40, 50)


def rolling(ground=WORLD.grid, **options):
    """36 m along x, from 100 s on."""
    return list(rolling_drive(ground, np.array([(0.0, 0.0), (36.0, 0.0)]), WINDOW, **options))


def only(topic, events):
    return [event for event in events if event.topic == topic]


def odometry(topic="/odom", frame="map", y=0.0, start=100.0):
    stamps = start + np.arange(361) / 10
    return [Event(t, topic, make.odometry(t, Pose(t - start, y), frame)) for t in stamps.tolist()]


def poses(topic="/amcl_pose", y=0.0, **options):
    """As a localiser gives them: one every 0.3 m."""
    return [Event(t, topic, make.stamped_pose(t, Pose(t - 100, y), **options)) for t, _, _ in odometry()[::3]]


def transforms(child="base_link", y=0.0, parent="map"):
    return [Event(t, "/tf", make.tf(t, (parent, child, Pose(t - 100, y)))) for t, _, _ in odometry()]


def floor(topic="/map", grid=FLOOR, time=100.0):
    return [Event(time, topic, make.occupancy_grid(time, grid))]


def renamed(prefix, events):
    return [event._replace(topic=prefix + event.topic) for event in events]


def read(path, **options):
    """The demonstrations, and the warnings."""
    warnings = []
    return list(read_demonstrations(path, on_warning=warnings.append, **options)), " ".join(warnings)


def points(demonstrations):
    return np.vstack([demonstration.points for demonstration in demonstrations])


def metres(demonstrations):
    return round(sum(length(demonstration.points) for demonstration in demonstrations))


def assert_same(found, expected):
    assert len(found) == len(expected)
    for one, other in zip(found, expected):
        np.testing.assert_array_equal(one.points, other.points)
        np.testing.assert_equal(one.grid.layers, other.grid.layers)


def status(time, code, action="navigate_to_pose"):
    goal_id = make.make("unique_identifier_msgs/UUID", np.zeros(16, np.uint8))
    goal = make.make("action_msgs/GoalInfo", goal_id, make.header("", time).stamp)
    statuses = make.make("action_msgs/GoalStatusArray", [make.make("action_msgs/GoalStatus", goal, code)])
    return Event(time, f"/{action}/_action/status", statuses)
