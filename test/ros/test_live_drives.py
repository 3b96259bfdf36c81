"""Teaching by driving, through the trainer node."""

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from robot import FLOOR, MAKE, live, says
from sensor_msgs.msg import Joy
from std_srvs.srv import SetBool

from mmp_planner_ros.demo.recording import Event, rolling_drive, tour, write_bag
from mmp_planner_ros.demo.session import values
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.learning.train import train
from mmp_planner_ros.nodes.managed import LATCHED
from mmp_planner_ros.sources import read_demonstrations


def test_a_bag_played_twice_over_gives_the_model_that_reading_it_gives(session, tmp_path):
    world = planted_world(7, (120, 160), layers=4)
    lap = [*rolling_drive(world.grid, tour(world, 90), (36, 44))]
    again = [Event(event.time + 92, *event[1:]) for event in lap]
    bag = write_bag(tmp_path / "drive", lap + again)  # the stamps run back, as in a looped replay
    offline = train(read_demonstrations(bag), "online")
    assert offline.steps > 3
    session.start("trainer", teach=True, auto_refit=False, use_sim_time=True)
    session.start("costmap", use_sim_time=True)
    player = session.start("play", str(bag), "--rate", "40")
    session.wait(lambda: player.poll() == 0, "the bag's end")
    assert session.call("trainer/teach", SetBool, data=False).success
    played = session.model(offline.steps)
    np.testing.assert_allclose([*played.weights, played.bias], [*offline.weights, offline.bias], rtol=1e-9)
    assert session.costmap(offline.steps).header.frame_id == "odom"
    assert values(session.status("trainer"))["kept"] == str(offline.steps)


def test_a_played_bag_of_pose_messages_and_two_actions_teaches_what_reading_it_does(session, tmp_path):
    def status(time, action, code):
        goal_id = MAKE.make("unique_identifier_msgs/UUID", np.zeros(16, np.uint8))
        goal = MAKE.make("action_msgs/GoalInfo", goal_id, MAKE.header("", time).stamp)
        statuses = MAKE.make("action_msgs/GoalStatusArray", [MAKE.make("action_msgs/GoalStatus", goal, code)])
        return Event(time, f"/{action}/_action/status", statuses)

    # The first goal outlasts the second, which must not end it.
    events = [Event(100, "/map", MAKE.occupancy_grid(100, FLOOR)), status(100, "navigate_to_pose", 2)]
    events += [
        status(101, "follow_path", 2),
        status(102, "follow_path", 4),
        status(112, "navigate_to_pose", 4),
    ]
    for time in np.arange(100, 124, 0.2).tolist():
        x = np.interp(time, [100, 110, 114, 124], [10, 1, 1, 10])
        events.append(Event(time, "/localiser/current_pose", MAKE.stamped_pose(time, Pose(x, 6))))
    bag = write_bag(tmp_path / "drive", sorted(events, key=lambda event: event.time))
    assert len(list(read_demonstrations(bag))) == 1
    session.start("trainer", teach=True, use_sim_time=True)
    player = session.start("play", str(bag), "--rate", "8")
    session.wait(lambda: player.poll() == 0, "the bag's end")
    assert session.call("trainer/teach", SetBool, data=False).success
    assert session.call("trainer/list").message.split()[0] == "1"


def test_only_driving_in_teach_mode_without_nav2_is_learned(session):
    session.publish("map", live(MAKE.occupancy_grid(0, FLOOR)), LATCHED, listeners=0)
    session.start("trainer", teach_button=1)
    clock = iter(np.arange(100, 1000, 0.1))

    def drive():
        """Ten metres east in `odom`, by TF alone, and a rest."""
        for x in np.clip(np.arange(0, 13, 0.1), 0, 10):
            session.publish("tf", live(MAKE.tf(next(clock), ("/odom", "/base_footprint", Pose(x, 0)))))

    def press():
        for buttons in [0, 1], [0, 1], [0, 0]:
            session.publish("joy", Joy(buttons=buttons))

    def goal(code):
        statuses = GoalStatusArray(status_list=[GoalStatus(status=code)])
        session.publish("navigate_to_pose/_action/status", statuses, LATCHED)

    def kept():
        return int(session.call("trainer/list").message.split()[0])

    session.status("trainer", lambda status: values(status).get("layers") == "occupancy")
    drive()
    press()
    assert "odom" in says(session, "trainer", "transform").message
    press()
    session.publish("tf_static", live(MAKE.tf(0, ("map", "odom", Pose(-1, 6)))))  # volatile
    drive()
    says(session, "trainer", "teach mode is off")
    assert kept() == 0

    goal(GoalStatus.STATUS_EXECUTING)
    assert session.call("trainer/teach", SetBool, data=True).success
    says(session, "trainer", "Nav2 has a goal")
    drive()
    assert session.call("trainer/teach", SetBool, data=False).success
    assert kept() == 0

    goal(GoalStatus.STATUS_SUCCEEDED)
    press()
    says(session, "trainer", "teaching")
    drive()
    press()
    assert (
        session.wait(lambda: [each for each in session.reports if each.number], "a lesson")[0].outcome
        == "used"
    )
