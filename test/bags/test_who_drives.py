"""Which stretches of a recording are a person's driving, and which are Nav2's."""

import numpy as np
import pytest
from recordings import floor, make, metres, odometry, points, read, status

from mmp_planner_ros.demo.recording import Event

EXECUTING, SUCCEEDED, CANCELLED = 2, 4, 5


def commands(topic, start=100, end=136, turn=lambda time: np.sin(time)):
    return [Event(t, topic, make.twist(1.0, float(turn(t)))) for t in np.arange(start, end, 0.1).tolist()]


def plans(*times):
    """Along the robot's way, and 0.6 m beside it."""
    return [Event(t, "/plan", make.path(t, [(t - 100.0, 0.6), (36.0, 0.6)])) for t in times]


@pytest.mark.parametrize(
    "signs",
    [
        commands("/cmd_vel_nav") + commands("/cmd_vel_teleop"),
        [*commands("/cmd_vel_nav", turn=lambda _: 0.2), Event(99, "/cmd_vel_teleop", make.twist(2.0, 0.4))],
        [*commands("/cmd_vel_nav"), status(99, EXECUTING, "assisted_teleop")],
        [status(99, EXECUTING), status(99, EXECUTING, "assisted_teleop")],
    ],
    ids=["a joystick", "one key press, slowed down", "its status", "within a behaviour tree"],
)
def test_driving_through_assisted_teleop_is_teaching(bag, signs):
    assert metres(read(bag(floor(), odometry(), signs))[0]) == 36


@pytest.mark.parametrize(
    "teleop",
    [
        commands("/cmd_vel_teleop", end=116),
        commands("/cmd_vel_teleop", end=116)
        + [Event(t, "/cmd_vel_teleop", make.twist()) for t in range(117, 136)],
        [status(99, EXECUTING, "assisted_teleop"), status(116, SUCCEEDED, "assisted_teleop")],
    ],
    ids=["silent", "at rest", "ended"],
)
def test_commands_after_assisted_teleop_are_nav2s_again(bag, teleop):
    demonstrations, _ = read(bag(floor(), odometry(), commands("/cmd_vel_nav"), teleop))
    assert points(demonstrations)[:, 0].max() == pytest.approx(16.3, abs=0.5)


@pytest.mark.parametrize(
    ("signs", "resumes"),
    [
        ([status(99, EXECUTING), *plans(100), status(110, CANCELLED)], 10),
        (plans(100) + commands("/cmd_vel_nav", end=110), 12),
        (plans(*range(100, 111)), 12),
    ],
    ids=["its status says so", "the commands stop", "the replanning stops"],
)
def test_driving_on_beside_the_plan_of_a_cancelled_goal_is_teaching(bag, signs, resumes):
    x = points(read(bag(floor(), odometry(), signs))[0])[:, 0]
    assert (x.min(), x.max()) == pytest.approx((resumes, 36), abs=0.3)


def test_one_action_that_ends_does_not_end_another(bag):
    signs = [
        status(110, EXECUTING),
        status(111, EXECUTING, "follow_path"),
        status(115, SUCCEEDED, "follow_path"),
    ]
    assert metres(read(bag(floor(), odometry(), signs))[0]) == 10
