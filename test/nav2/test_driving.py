"""A simulated base, driven by Nav2's controller_server along our routes."""

import math
import time

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Twist
from nav2_msgs.action import FollowPath
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient
from scipy.ndimage import distance_transform_edt
from stack import (
    COSTMAP,
    HYBRID,
    LAYER,
    LEARNED,
    MMP,
    learned_costmap,
    occupancy_grid,
    pose,
    shipped,
    stock,
    transform,
)
from tf2_msgs.msg import TFMessage
from worlds import EAST, LESSONS, RESOLUTION, WEST, block, empty, garden, takes_pavement, values_along

from mmp_planner_ros.nodes.launching import merged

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


def follows(stack, plan):
    """Whether the controller reaches the plan's end."""
    follow = ActionClient(stack.node, FollowPath, "follow_path")
    stack.callback(follow.destroy)
    stack.introduce("follow_path/_action/send_goal")
    stack.wait(follow.server_is_ready, "the controller")
    handle = stack.result(follow.send_goal_async(FollowPath.Goal(path=plan.result.path)))
    return stack.result(handle.get_result_async()).status == GoalStatus.STATUS_SUCCEEDED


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

    assert follows(stack, stack.plan(WEST, (*EAST, -math.pi / 2)))

    track = np.unique(base.track, axis=0)
    clearance = values_along(
        distance_transform_edt(ground.layers["occupancy"] == 0) * RESOLUTION, track
    ).min()
    paved = 1 - values_along(ground.layers["grass"], track).mean()
    print(f"{paved:.0%} of the drive was on the pavement, and {clearance:.2f} m or more from walls")
    assert math.dist(base.track[-1], EAST) < 0.3
    assert takes_pavement(track)
    assert clearance > 2 * COSTMAP["robot_radius"]


@pytest.mark.parametrize(
    ("goal", "layer_on_local_costmap", "arrives"),
    [((6.5, 5.5), False, True), ((7, 3), False, True), ((7, 3), True, False)],
    ids=["round a corner", "onto the lawn", "a local layer stalls it"],
)
def test_stock_mppi_follows_smac_hybrid_on_the_layer(stack, goal, layer_on_local_costmap, arrives):
    cost = block(block(empty(8.0), x=(2, 4), y=(2, 7), value=1), x=(2, 8), y=(5, 7), value=1)
    stack.fix("map", "odom")
    base = Base(stack, *WEST)
    stack.latch("map", occupancy_grid(np.zeros((200, 200)), 0.05))
    stack.latch(LEARNED, learned_costmap(cost, RESOLUTION))
    controller = merged(stock("controller_server"), shipped("nav2_simulation.yaml", "controller_server"))
    local = (
        LOCAL_COSTMAP
        | {"width": 3, "height": 3, "resolution": 0.05}
        | (LAYER if layer_on_local_costmap else {})
    )
    parameters = {"controller_server": controller, "local_costmap/local_costmap": local}
    stack.start_server("nav2_controller", "controller_server", parameters)
    stack.start_planner({"GridBased": HYBRID}, **LAYER)
    stack.wait(lambda: (stack.nav2_costs() == 200).any(), "the layer")

    assert follows(stack, stack.plan(WEST, goal)) == arrives
    depth = values_along(distance_transform_edt(cost > 1) * RESOLUTION, np.array(base.track)).max()
    print(f"{depth:.1f} m into the lawn; it ended {math.dist(base.track[-1], goal):.1f} m from the goal")
    assert depth < 0.5 or goal == (7, 3)
