"""A replay or a simulation does not start beside a robot."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.nodes.discovery import QUIET, require_no_robot


@pytest.mark.parametrize("sign", ["odometry", "wheels"])
def test_a_base_in_the_namespace_is_found(session, sign):
    if sign == "odometry":
        session.node.create_publisher(Odometry, "odom", 1)
    else:
        session.node.create_subscription(Twist, "cmd_vel", print, 1)
    require_no_robot("elsewhere")
    with pytest.raises(MmpError, match=f"a robot seems to be running here.*{session.namespace}/odom"):
        require_no_robot(session.namespace)


def test_a_base_that_appears_last_of_many_is_found(session):
    def appear():
        for number in range(math.ceil(QUIET) + 1):
            session.node.create_publisher(Twist, f"topic_{number}", 1)
            time.sleep(1)
        session.node.create_publisher(Odometry, "odom", 1)

    with ThreadPoolExecutor() as pool, pytest.raises(MmpError, match="a robot seems to be running"):
        pool.submit(appear)
        require_no_robot(session.namespace)
