"""Generated recordings of a robot that Nav2 and an operator drive in turn, in the generated warehouse."""

import math

import numpy as np
from recordings import floor, make, status

from mmp_planner_ros.costs.model import Model
from mmp_planner_ros.demo.recording import Event
from mmp_planner_ros.demonstrations.polyline import resample
from mmp_planner_ros.features.inflation import Inflation
from mmp_planner_ros.generated.warehouse import warehouse
from mmp_planner_ros.grids import Geometry, Grid, Pose

SITE = warehouse()
NAV2 = Model.untrained().costmap(SITE).navigator()
ODOM = Pose(2.0, -1.0, 0.4)  # in the map
EXECUTING, SUCCEEDED, CANCELLED = 2, 4, 5


class Errand:
    """A unicycle at 10 Hz. While Nav2 has a goal it replans and commands, whoever has the wheels."""

    def __init__(self, x, y, yaw=0.0, obstacles=None):
        """`obstacles(errand)` gives the centres of those that a local costmap shows."""
        self.pose, self.time, self.events = Pose(x, y, yaw), 100.0, floor(grid=SITE)
        self._goal, self._plan, self._obstacles, self._ticks = None, None, obstacles, 0

    def send_goal(self, goal):
        self._goal, self._plan = goal, None
        self.events.append(status(self.time, EXECUTING))
        return self

    def end_goal(self, code=CANCELLED):
        self._goal = None
        self.events.append(status(self.time, code))
        return self

    def nav2(self, seconds=math.inf, gain=(1.0, 1.0)):
        """`gain` is what becomes of the commanded speed and turn."""
        until = self.time + seconds
        while self.time < until:
            if math.dist(self.pose[:2], self._goal) < 0.25:
                return self.end_goal(SUCCEEDED)
            self._tick(None, gain)
        return self

    def drive(self, *route, topic="/joy_vel"):
        ahead = resample(np.array([self.pose[:2], *route]), 0.1)
        while math.dist(self.pose[:2], ahead[-1]) > 0.15 or len(ahead) > 1:
            while len(ahead) > 1 and math.dist(self.pose[:2], ahead[0]) < 0.5:
                ahead = ahead[1:]
            twist = self._toward(ahead[0], 0.7)
            self.events += [Event(self.time, each, make.twist(*twist)) for each in topic.split()]
            self._tick(twist)
        return self

    def stand(self, seconds):
        for _ in range(round(10 * seconds)):
            self._tick((0.0, 0.0))
        return self

    def _toward(self, point, speed):
        turn = math.remainder(math.atan2(*(point - self.pose[:2])[::-1]) - self.pose.yaw, math.tau)
        return speed * max(math.cos(turn), 0.0) ** 4, float(np.clip(2 * turn, -1.2, 1.2))

    def _tick(self, twist, gain=(1.0, 1.0)):
        if self._goal:
            if self._plan is None or self._ticks % 10 == 0:
                self._plan = resample(NAV2.route(self.pose[:2], self._goal), 0.2)
                self.events.append(Event(self.time, "/plan", make.path(self.time, self._plan)))
            nearest = np.hypot(*(self._plan - self.pose[:2]).T).argmin()
            command = self._toward(self._plan[nearest : nearest + 4][-1], 0.5)
            self.events.append(Event(self.time, "/cmd_vel_nav", make.twist(*command)))
            twist = twist or np.multiply(command, gain).tolist()
        links = ("map", "odom", ODOM), ("odom", "base_link", ODOM.inverse().compose(self.pose))
        self.events.append(Event(self.time, "/tf", make.tf(self.time, *links)))
        if self._obstacles and self._ticks % 5 == 0:
            self.events.append(Event(self.time, "/local_costmap/costmap_raw", self._local_costmap()))
        self.pose = self.pose.compose(Pose(twist[0] / 10, 0.0, twist[1] / 10))
        self.time, self._ticks = self.time + 0.1, self._ticks + 1

    def _local_costmap(self):
        window = Geometry((80, 80), 0.1, Pose(*(ODOM.inverse().apply(self.pose[:2]) - 4)))
        points = ODOM.apply(window.centres(np.arange(80 * 80)))
        marked = SITE.layers["occupancy"][SITE.geometry.index(points)]
        for centre in self._obstacles(self):
            marked[np.hypot(*(points - centre).T) < 0.35] = 100
        cost = Inflation().nav2_cost(Grid(window, {"occupancy": marked.reshape(80, 80)}))
        return raw_costmap(self.time, window, cost, "odom")


def raw_costmap(stamp, geometry, cost, frame="map"):
    header, (rows, cols) = make.header(frame, stamp), geometry.shape
    size = geometry.resolution, cols, rows, make.pose(geometry.origin)
    about = make.make("nav2_msgs/CostmapMetaData", header.stamp, header.stamp, "master", *size)
    return make.make("nav2_msgs/Costmap", header, about, cost.astype(np.uint8).ravel())
