"""One joystick trip changes the aisle that a real planner_server takes, and `undo` changes it back."""

import numpy as np
from mmp_planner_ros.msg import Report
from nav_msgs.msg import Odometry
from rclpy.time import Time
from stack import MMP, pose
from std_msgs.msg import Header
from std_srvs.srv import SetBool

from mmp_planner_ros.demo.session import values
from mmp_planner_ros.demonstrations.polyline import resample
from mmp_planner_ros.generated.warehouse import AISLES, down_the_aisle, warehouse

START, GOAL = (3.0, 6.0), (27.0, 6.0)


def test_one_trip_changes_the_aisle_through_a_refit_and_until_undo(stack):
    def aisle():
        x, y = stack.plan(START, GOAL).points.T
        return int(np.abs(np.subtract(AISLES, y[np.abs(x - 15).argmin()])).argmin())

    stack.fix("map", "base_link", *START)  # for Nav2's costmap; the trip is in the odometry
    stack.show_ground(warehouse())
    trainer = stack.start("trainer")
    stack.start("costmap")
    stack.start_planner({"GridBased": MMP})
    stack.costmap(0)
    stack.status("trainer", lambda status: values(status).get("layers") == "occupancy")
    stack.said(trainer, "global costmap has an inscribed radius")
    assert aisle() == 1

    assert stack.call("trainer/teach", SetBool, data=True).success
    for tick, point in enumerate(resample(down_the_aisle(0, START, GOAL), 0.1).tolist(), 1):
        header = Header(frame_id="map", stamp=Time(seconds=tick / 10).to_msg())
        message = Odometry(header=header, child_frame_id="base_link")
        message.pose.pose = pose(*point)
        stack.publish("odom", message)
        stack.spin(0.002)
    assert stack.call("trainer/teach", SetBool, data=False).success
    (report,) = stack.wait(lambda: stack.reports, "the verdict")
    assert (report.name, report.state) == ("trip 1", Report.FOLLOWED)
    stack.wait(lambda: aisle() == 0, "the taught aisle", 30)

    stack.status("trainer", lambda status: values(status)["refit"].startswith("finished"))
    stack.spin(1)
    assert aisle() == 0
    assert stack.call("trainer/undo").message == "undid trip 1"
    stack.wait(lambda: aisle() == 1, "the short aisle", 30)
