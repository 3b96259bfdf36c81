"""A simulated base, driven by Nav2's controller_server along a route that was just taught."""

import math
import time

import numpy as np
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Twist
from nav2_msgs.action import FollowPath
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient
from scipy.ndimage import distance_transform_edt
from stack import COSTMAP, MMP, pose, transform
from tf2_msgs.msg import TFMessage
from worlds import EAST, LESSONS, RESOLUTION, WEST, garden, takes_pavement, values_along

CONTROLLER = {
    "enable_stamped_cmd_vel": False,
    "costmap_update_timeout": 5.0,
    "controller_plugins": ["FollowPath"],
    "FollowPath": {
        "plugin": "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController",
        "desired_linear_vel": 1.0,
        "transform_tolerance": 1.0,
    },
}
LOCAL_COSTMAP = {**COSTMAP, "global_frame": "odom", "rolling_window": True, "transform_tolerance": 1.0}


class Base:
    """A unicycle that obeys `cmd_vel` at once, and reports itself on `odom` and TF."""

    def __init__(self, stack, x, y):
        self.stack, self.track, self.yaw, self.then = stack, [(x, y)], 0.0, time.monotonic()
        self.commands = stack.listen(Twist, "cmd_vel", 1)
        self.odom, self.tf = (
            stack.node.create_publisher(Odometry, "odom", 10),
            stack.node.create_publisher(TFMessage, "tf", 100),
        )
        stack.node.create_timer(0.02, self.move)

    def move(self):
        twist = self.commands[-1] if self.commands else Twist()
        # A busy machine slows the robot down, so that it cannot leap between two commands.
        seconds, self.then = min(time.monotonic() - self.then, 0.05), time.monotonic()
        self.yaw += twist.angular.z * seconds
        (x, y), step = self.track[-1], twist.linear.x * seconds
        self.track.append((x + step * math.cos(self.yaw), y + step * math.sin(self.yaw)))

        where = transform("odom", "base_link", *self.track[-1], self.yaw)
        where.header.stamp = self.stack.node.get_clock().now().to_msg()
        odometry = Odometry(header=where.header, child_frame_id="base_link")
        odometry.pose.pose, odometry.twist.twist = pose(*self.track[-1], self.yaw), twist
        self.tf.publish(TFMessage(transforms=[where]))
        self.odom.publish(odometry)


def test_the_robot_drives_the_taught_lane_to_the_goal(stack):
    ground = garden()
    stack.fix("map", "odom")
    base = Base(stack, *WEST)
    stack.show_ground(ground)
    stack.start("trainer")
    stack.start("costmap")
    parameters = {"controller_server": CONTROLLER, "local_costmap/local_costmap": LOCAL_COSTMAP}
    stack.start_server("nav2_controller", "controller_server", parameters)
    stack.start_planner({"GridBased": MMP})
    stack.teach_all(LESSONS)
    stack.wait(lambda: takes_pavement(stack.plan(WEST, EAST).points), "Nav2 to follow")

    follow = ActionClient(stack.node, FollowPath, "follow_path")
    stack.introduce("follow_path/_action/send_goal")
    stack.wait(follow.server_is_ready, "the controller")
    path = stack.plan(WEST, (*EAST, -math.pi / 2)).result.path
    handle = stack.result(follow.send_goal_async(FollowPath.Goal(path=path)))
    assert stack.result(handle.get_result_async()).status == GoalStatus.STATUS_SUCCEEDED
    follow.destroy()

    track = np.unique(base.track, axis=0)
    clearance = values_along(
        distance_transform_edt(ground.layers["occupancy"] == 0) * RESOLUTION, track
    ).min()
    paved = 1 - values_along(ground.layers["grass"], track).mean()
    print(f"{paved:.0%} of the drive was on the pavement, and {clearance:.2f} m or more from walls")
    assert math.dist(base.track[-1], EAST) < 0.3
    assert takes_pavement(track)
    assert clearance > 2 * COSTMAP["robot_radius"]
