"""Telling what planners publish from what the teacher and perception do."""

from __future__ import annotations

import re
from typing import Any

from ..demonstrations.override import Twist

# Nav2's, move_base's and our own grids, in any namespace.
_PLANNER_OUTPUT = re.compile(
    r"(^|/)(mmp|move_base\w*|\w*costmap|(planner|controller|smoother|behavior)_server)/"
    r"|(^|/)(\w*filter_mask|keepout_mask|speed_mask|downsampled_costmap)$|^/?costmap$"
)
_UNDER_WAY = (1, 2, 3)  # action_msgs/GoalStatus: accepted, executing, canceling
_UNDER_WAY_IN_ROS1 = (0, 1, 6)  # actionlib_msgs/GoalStatus: pending, active, preempting


def is_planner_output(topic: str) -> bool:
    return bool(_PLANNER_OUTPUT.search(topic))


def camera_info_of(image_topic: str) -> str:
    """The topic of an image's calibration, by image_transport's rule."""
    camera, slash, _ = image_topic.removesuffix("/compressed").rpartition("/")
    return f"{camera}{slash}camera_info"


def has_goal(statuses: Any) -> bool:
    """Whether a GoalStatusArray holds a goal that is under way."""
    under_way = _UNDER_WAY_IN_ROS1 if hasattr(statuses, "header") else _UNDER_WAY
    return any(goal.status in under_way for goal in statuses.status_list)


def decode_twist(message: Any) -> Twist:
    """From a Twist or a TwistStamped."""
    twist = getattr(message, "twist", message)
    return twist.linear.x, twist.linear.y, twist.angular.z
