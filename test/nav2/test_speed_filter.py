"""A stock controller and SpeedFilter, on the costmap node's mask."""

import math

import numpy as np
from stack import MMP, PLANNER_PLUGIN, occupancy_grid, shipped
from test_driving import CONTROLLER, LOCAL_COSTMAP, Base, follows
from timed_trips import ALONG, HALL, slow_zone, timed

from mmp_planner_ros import save_model, train
from mmp_planner_ros.demo.session import values

TOP = 0.8  # m/s: the controller's own, which is below the teacher's 1


class Speedometer(Base):
    """`log` has the robot's x and its speed."""

    def __init__(self, *arguments):
        self.log = []
        super().__init__(*arguments)

    def move(self):
        super().move()
        self.log += [(self.track[-1][0], command.linear.x) for command in self.commands]


def test_the_robot_enters_the_slow_zone_at_the_taught_speed_and_speeds_up_after_it(stack):
    save_model(train([timed(HALL, ALONG, slow_zone)]), stack.folder / "model.json")
    stack.fix("map", "odom")
    base = Speedometer(stack, 8.0, 3.0)
    stack.latch("map", occupancy_grid(HALL.layers["occupancy"], HALL.geometry.resolution))
    stack.start("costmap", model=str(stack.folder / "model.json"))
    speed_filter = shipped("nav2_speed.yaml", "local_costmap", "local_costmap")["learned_speed"]
    for topic in "filter_info_topic", "speed_limit_topic":
        speed_filter[topic] = stack.namespace + speed_filter[topic]
    local = LOCAL_COSTMAP | {
        "update_frequency": 5.0,
        "filters": ["learned_speed"],
        "learned_speed": speed_filter,
    }
    controller = CONTROLLER | {"FollowPath": CONTROLLER["FollowPath"] | {"desired_linear_vel": TOP}}
    parameters = {"controller_server": controller, "local_costmap/local_costmap": local}
    server = stack.start_server("nav2_controller", "controller_server", parameters)
    stack.start_planner({"GridBased": MMP})
    stack.diagnosed(PLANNER_PLUGIN, "current")
    stack.said(server, "Received filter mask")
    stack.status("costmap", lambda status: values(status).get("controller's top speed") == str(TOP))

    assert follows(stack, stack.plan((8, 3), (22, 3)))

    x, speed = np.transpose(base.log)
    inside, after = speed[abs(x - 15) < 2], speed[(x > 19) & (x < 21)]
    print(f"{inside[0]:.3f} m/s on entering, {inside.min():.3f} to {inside.max():.3f} inside")
    assert abs(inside - 0.35).max() < 0.05
    assert math.isclose(after.min(), TOP) and math.isclose(speed.max(), TOP)
