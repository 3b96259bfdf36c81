"""Telling what planners publish from what the teacher and perception do."""

from __future__ import annotations

import re
from typing import Any

# Nav2's, move_base's and our own grids, in any namespace.
_PLANNER_OUTPUT = re.compile(
    r"(^|/)(mmp|move_base\w*|\w*_costmap|\w*_server)/"
    r"|(^|/)(costmap(_raw|_updates)?|downsampled_costmap|\w*filter_mask|keepout_mask|speed_mask|potential)$"
)
_ACCEPTED, _EXECUTING, _CANCELING = 1, 2, 3  # action_msgs/GoalStatus


def is_planner_output(topic: str) -> bool:
    return bool(_PLANNER_OUTPUT.search(topic))


def nav2_is_driving(statuses: Any) -> bool:
    """Whether an action_msgs/GoalStatusArray holds a goal that is under way."""
    return any(goal.status in (_ACCEPTED, _EXECUTING, _CANCELING) for goal in statuses.status_list)


def nav2_commands_motion(command: Any) -> bool:
    """Whether a Twist or a TwistStamped of Nav2's controller asks for any motion."""
    twist = getattr(command, "twist", command)
    return any((twist.linear.x, twist.linear.y, twist.angular.z))
