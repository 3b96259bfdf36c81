"""simulate.launch.py as a user runs it, with a scripted operator at the keyboard."""

import math

import numpy as np
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, Twist
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from stack import Stack, pose
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from mmp_planner_ros.demonstrations.polyline import resample
from mmp_planner_ros.files.maps import save_map
from mmp_planner_ros.grids import Pose

DRIVE_PATIENCE = 600.0  # seconds
REST = 4  # seconds, so that a trip sets off from a stop, and Nav2 has seen the new pose


class Simulation(Stack):
    """`track` is where the robot has been since it was last placed."""

    def __init__(self, folder):
        super().__init__(folder, namespace="")
        self.track, self.yaw, self._frames = [], 0.0, {}
        self.node.create_subscription(TFMessage, "tf", self._on_tf, 5)
        self._navigator = ActionClient(self.node, NavigateToPose, "navigate_to_pose")
        self.callback(self._navigator.destroy)

    def launch(self, site, *arguments):
        save_map(self.folder / "site.yaml", site.geometry, site.layers["occupancy"])
        files = f"map:={self.folder / 'site.yaml'}", f"store:={self.folder / 'store'}"
        command = "ros2", "launch", "mmp_planner_ros", "simulate.launch.py", "rviz:=false"
        self.launched = self.server = self.run("launch", *command, *files, *arguments)
        ended = r"lifecycle_manager_navigation.*(nodes are active|Aborting)"
        assert self.said(self.launched, ended, DRIVE_PATIENCE)[1] != "Aborting", self.launched.output[-3000:]
        self.said(self.launched, r"place-\d+\]: process has finished")
        self.find_planner()
        self.introduce("navigate_to_pose/_action/send_goal")

    def place(self, x, y, yaw=0.0):
        """As RViz's 2D Pose Estimate does."""
        message = PoseWithCovarianceStamped(header=Header(frame_id="map"))
        message.pose.pose = pose(x, y, yaw)
        self.publish("initialpose", message)
        self.wait(lambda: self.track and math.dist(self.track[-1], (x, y)) < 0.05, "the robot to move")
        placed = self.stamp.sec
        self.wait(lambda: self.stamp.sec > placed + REST, "a rest")
        del self.track[:-1]

    def drive(self, route, speed=0.8):
        """Steer along a route by `cmd_vel`, and stop at its end."""
        ahead = list(resample(np.array(route, float), 0.1))
        while math.dist(self.track[-1], ahead[-1]) > 0.15:
            while len(ahead) > 1 and math.dist(self.track[-1], ahead[0]) < 0.6:
                del ahead[0]
            dx, dy = ahead[0] - self.track[-1]
            turn = math.remainder(math.atan2(dy, dx) - self.yaw, math.tau)
            command = Twist()
            command.linear.x, command.angular.z = speed * max(math.cos(turn), 0.0) ** 4, 2.0 * turn
            self.publish("cmd_vel", command)
            self.spin(0.05)
        self.publish("cmd_vel", Twist())

    def navigate(self, x, y, yaw=0.0, meanwhile=lambda: None):
        """Whether `NavigateToPose` succeeds."""
        goal = NavigateToPose.Goal(pose=PoseStamped(header=Header(frame_id="map"), pose=pose(x, y, yaw)))
        answer = self.result(self._navigator.send_goal_async(goal)).get_result_async()
        meanwhile()
        return (
            self.wait(answer.result, "the drive's end", DRIVE_PATIENCE).status == GoalStatus.STATUS_SUCCEEDED
        )

    def _on_tf(self, message):
        for each in message.transforms:
            self.stamp = each.header.stamp
            at, turn = each.transform.translation, each.transform.rotation
            self._frames[each.child_frame_id] = Pose(at.x, at.y, 2 * math.atan2(turn.z, turn.w))
        if {"odom", "base_footprint"} <= self._frames.keys():
            x, y, self.yaw = self._frames["odom"].compose(self._frames["base_footprint"])
            if not self.track or (x, y) != self.track[-1]:
                self.track.append((x, y))
