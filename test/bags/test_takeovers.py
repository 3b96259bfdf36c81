"""What a recording shows of takeovers and of temporary obstacles."""

import numpy as np
import pytest
from errands import CANCELLED, EXECUTING, SITE, Errand, raw_costmap
from recordings import make, read, status

from mmp_planner_ros import train
from mmp_planner_ros.codecs.inputs import INPUTS
from mmp_planner_ros.demo.recording import Event
from mmp_planner_ros.demonstrations.intake import Intake
from mmp_planner_ros.demonstrations.polyline import points_at
from mmp_planner_ros.grids import Grid

WEST, EAST = (3.0, 6.0), (27.0, 6.0)
INTO_THE_NEXT_AISLE = (4.5, 6.0), (4.5, 10.0), (10.0, 10.0)


def begun(seconds=8, **options):
    """Nav2 has driven into the aisle at y = 6."""
    return Errand(*WEST, **options).send_goal(EAST).nav2(seconds)


def assert_takeover(trip, end=(10, 10)):
    assert trip.intent == "trip"
    np.testing.assert_allclose(trip.points[[0, -1]], [(7, 6), end], atol=0.6)
    np.testing.assert_allclose(trip.abandoned[[0, -1]], [WEST, EAST], atol=0.1)
    assert np.abs(trip.abandoned[:, 1] - 6).max() < 0.5
    assert trip.cropped().grid.geometry.contains(trip.abandoned).all()


@pytest.mark.parametrize("topic", ["/joy_vel", "/joy_teleop/cmd_vel", "/cmd_vel_keyboard", "/cmd_vel_teleop"])
def test_a_joystick_that_wins_at_the_multiplexer_gives_a_trip_and_nav2_none(bag, topic):
    (trip,), _ = read(bag(begun().drive(*INTO_THE_NEXT_AISLE, topic=topic).nav2().events))
    assert_takeover(trip)


def test_with_no_joystick_recorded_the_trip_lasts_while_nav2_wants_another_way(bag):
    (trip,), _ = read(bag(begun().drive(*INTO_THE_NEXT_AISLE, topic="").nav2().events))
    assert 7.9 < trip.points[-1, 1] < 10.3
    assert_takeover(trip, trip.points[-1])


def test_a_cancelled_goal_is_abandoned_for_the_takeover_and_not_for_later_trips(bag):
    errand = begun().end_goal().stand(20).drive(*INTO_THE_NEXT_AISLE, topic="").stand(5)
    errand.drive((15, 10), topic="").stand(30).drive((20, 10), topic="")
    (first, after_a_pause, later), _ = read(bag(errand.events))
    assert_takeover(first)
    np.testing.assert_array_equal(after_a_pause.abandoned, first.abandoned)
    assert later.abandoned is None


def test_assisted_teleop_takes_over_too(bag):
    errand = begun().end_goal(CANCELLED)
    errand.events.append(status(errand.time, EXECUTING, "assisted_teleop"))
    (trip,), _ = read(bag(errand.drive(*INTO_THE_NEXT_AISLE, topic="/cmd_vel_teleop /cmd_vel_nav").events))
    assert_takeover(trip)


def test_a_trip_after_nav2_has_arrived_is_no_takeover(bag):
    (trip,), _ = read(bag(begun().nav2().drive((27, 12)).events))
    assert trip.abandoned is None and trip.points[0, 0] > 26


@pytest.mark.parametrize("gain", [(1, 1), (0.3, 0.3), (1, 0.5), (1.25, 1.25)])
def test_nav2_is_not_taken_for_a_person_when_it_is_slowed_or_its_wheels_slip(bag, gain):
    errand = Errand(9, 6, 0.0).send_goal((9, 10)).nav2(gain=gain).send_goal((3, 2)).nav2(gain=gain)
    errand.events += [Event(time, "/joy_vel", make.twist()) for time in np.arange(100, errand.time, 0.2)]
    (trip,), _ = read(bag(errand.drive((3, 8)).events))
    assert trip.points[0] == pytest.approx((3, 2), abs=0.4)


@pytest.mark.parametrize("takeovers", [False, True])
def test_outside_teach_mode_only_takeovers_are_learned_and_only_if_asked(takeovers):
    errand = Errand(3, 12).drive(WEST).send_goal(EAST).nav2(10).drive(*INTO_THE_NEXT_AISLE).nav2()
    intake = Intake()
    outcomes = intake.set_takeovers(takeovers)
    for _, topic, message in errand.drive((27, 12)).events:
        row = [row for row in INPUTS if row.matches(topic, message.__msgtype__)][-1]
        outcomes += row.take(intake, topic, message)
    assert [each.abandoned is not None for each in outcomes + intake.flush()] == [True] * takeovers


def near(points, centre):
    return np.hypot(*(points - centre).T) < 0.5


def test_a_trip_has_the_obstacles_that_it_met_and_no_wall_and_shares_the_map(bag):
    def obstacles(errand):
        """A pallet; someone who follows the robot; and someone who comes once it has passed."""
        x, y, _ = errand.pose
        return [(3, 8), (x, y - 1.5)][: 1 + (y > 11)] + [(2, 5)] * (y > 6.5)

    errand = Errand(3, 2, 1.57, obstacles).drive((3, 5), (4.2, 8), (3, 10), (3, 13)).stand(30)
    errand._obstacles = lambda _: []
    (trip, later), _ = read(bag(errand.stand(3).drive((3, 3)).events))
    assert len(trip.obstacles) > 20 and near(trip.obstacles, (3, 8)).all()
    assert later.obstacles is None and later.grid is trip.grid and [*trip.grid.layers] == ["occupancy"]


@pytest.mark.parametrize("raw", ["", "_raw"])
def test_updates_mark_and_clear_and_graded_cost_is_no_obstacle(bag, raw):
    topic, (lethal, inscribed) = f"/global_costmap/costmap{raw}", (254, 253) if raw else (100, 99)
    cost = np.where(SITE.layers["occupancy"] > 50, lethal, inscribed)
    row, col = (int(at) for at in SITE.geometry.index((2.0, 8.0)))

    def update(time, value, row=row):
        data = np.full(6, value, np.uint8 if raw else np.int8)
        kind = "nav2_msgs/CostmapUpdate" if raw else "map_msgs/OccupancyGridUpdate"
        return Event(
            time, f"{topic}_updates", make.make(kind, make.header("map", time), col, row, 3, 2, data)
        )

    grid = Grid(SITE.geometry, {"occupancy": cost})
    whole = raw_costmap(100, SITE.geometry, cost) if raw else make.occupancy_grid(100, grid)
    errand = Errand(3, 2, 1.57).drive((3, 13)).stand(20).drive((3, 2))
    costmaps = [Event(100, topic, whole), update(101, lethal), update(102, lethal, 9999), update(125, 0)]
    (trip, later), warnings = read(bag(errand.events, costmaps))
    assert near(trip.obstacles, (2, 8)).all() and later.obstacles is None
    assert "the update lies outside the costmap" in warnings


@pytest.mark.parametrize("method", ["auto", "online"])
@pytest.mark.parametrize("topic", ["/joy_vel", ""])
def test_a_recorded_takeover_changes_the_aisle_for_the_same_errand(bag, method, topic):
    model = train(read(bag(begun().drive(*INTO_THE_NEXT_AISLE, topic=topic).nav2().events))[0], method)
    assert points_at(model.costmap(SITE).navigator().route(WEST, EAST), np.array([0.5]))[0, 1] > 9


@pytest.mark.parametrize("method", ["auto", "online"])
@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_swerve_round_someone_who_then_crosses_the_trail_leaves_the_plan_straight(bag, method, is_recorded):
    def person(errand):
        return [(2.5 + np.clip(errand.time - 113, 0, 4), 8)]

    errand = Errand(2.5, 2, 1.57, person if is_recorded else None).drive(
        (2.5, 4), (4.8, 8), (2.5, 12), (2.5, 14)
    )
    plan = train(read(bag(errand.events))[0], method).costmap(SITE).navigator().route((2.5, 2), (2.5, 14))
    assert (np.abs(plan[:, 0] - 2.5).max() < 0.05) == is_recorded
