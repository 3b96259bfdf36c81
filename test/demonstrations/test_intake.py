import math
from functools import partial

import numpy as np
import pytest

from mmp_planner_ros.demonstrations.demonstration import Demonstration, Verdict
from mmp_planner_ros.demonstrations.intake import SILENT_TICKS, Intake
from mmp_planner_ros.demonstrations.paths import TRANSFORM_TICKS, StampedPath
from mmp_planner_ros.demonstrations.polyline import length
from mmp_planner_ros.grids import Geometry, Grid, Pose
from mmp_planner_ros.grids.rigid import Rigid
from mmp_planner_ros.grids.transforms import Transform
from mmp_planner_ros.limits import MAX_WAITING_PATHS

MAP = Grid(Geometry((40, 400), 0.25, Pose(-10, -5)), {"occupancy": np.zeros((40, 400))})


def drive(seconds, start=0.0, drift=0.0, x=0.0):
    """(stamp, topic, call) of a robot going along x at 1 m/s. Each grid's cells hold its stamp."""
    for tick in range(round(10 * seconds) + 1):
        stamp, pose = start + tick / 10, Rigid(x + tick / 10)
        robot = Transform("odom", "base_link", stamp, pose)
        yield stamp, "odom", partial(Intake.add_odometry, transform=robot)
        yield stamp, "tf", partial(Intake.add_transforms, transforms=[robot])
        if tick % 5 == 0:
            correction = Transform("map", "odom", stamp, Rigid(0, drift * tick / 10))
            yield stamp, "amcl", partial(Intake.add_transforms, transforms=[correction])
            seen = Grid(
                Geometry((80, 80), 0.1, Pose(pose.x - 4, -4)), {"seen": np.full((80, 80), stamp)}, "odom"
            )
            yield stamp, "grid", partial(Intake.add_grid, topic="/grid", grid=seen, stamp=stamp)


def without(topics, events):
    return [event for event in events if event[1] not in topics.split()]


def play(intake, events):
    return [outcome for _, _, call in events for outcome in call(intake)]


def taught(events, with_map=False):
    intake = Intake(teaching=True)
    if with_map:
        intake.add_grid("/map", MAP, 0)
    return play(intake, events) + intake.flush()


def spans(outcomes):
    """From which x to which each demonstration goes."""
    return [tuple(o.points[[0, -1], 0].round().tolist()) for o in outcomes if isinstance(o, Demonstration)]


def path(*xs, frame="map", **stamps):
    return StampedPath(np.array([(x, 0.0, 0.0) for x in xs]), frame, **stamps)


def test_each_trip_of_a_long_drive_owns_the_ground_that_an_8_m_window_showed_round_it():
    pieces = taught(drive(200))
    assert sum(length(piece.points) for piece in pieces) == pytest.approx(200, abs=0.2)
    for piece in pieces:
        seen = piece.grid.layers["seen"]
        last_in_view = np.minimum(piece.points[:, 0] + 4, piece.points[-1, 0])
        np.testing.assert_allclose(seen[piece.grid.geometry.index(piece.points)], last_in_view, atol=0.6)
        assert piece.grid.frame == "odom" and seen.base is None and seen.size < 100_000


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("with_map", [False, True])
def test_the_outcome_does_not_depend_on_how_topics_interleave(seed, with_map):
    events = [*drive(70, start=500, drift=0.02)]
    whole = partial(Intake.add_path, path=path(30, 40, stamp=541.0))
    events = sorted([*events, (541.0, "path", whole)], key=lambda event: event[0])
    random = np.random.default_rng(seed)
    # Every topic starts on time, and falls behind at a rate of its own.
    rates = dict(zip(("odom", "tf", "amcl", "grid"), random.uniform(1, 1.25, 4)), path=1)
    shuffled = sorted(events, key=lambda event: (event[0] - 500) * rates[event[1]])
    expected, found = taught(events, with_map), taught(shuffled, with_map)
    assert len(expected) > 1 and [d.name for d in found] == [d.name for d in expected]
    for one, other in zip(expected, found):
        np.testing.assert_array_equal(one.points, other.points)
        np.testing.assert_equal(one.grid.layers, other.grid.layers)
        assert one.grid.geometry == other.grid.geometry


@pytest.mark.parametrize("silent", ["odom", "tf"])
def test_poses_are_moved_into_the_maps_frame_each_at_its_own_time(silent):
    pieces = taught(without(f"grid {silent}", drive(40, drift=0.05)), with_map=True)
    points = np.vstack([piece.points for piece in pieces])
    np.testing.assert_allclose(points[:, 1], 0.05 * points[:, 0], atol=1e-9)
    assert points[-1, 0] > 39.8 and all(piece.grid is MAP for piece in pieces)


def test_tf_is_preferred_and_odometry_takes_over_when_it_stops():
    intake = Intake(teaching=True)
    outcomes = intake.add_grid("/map", MAP, 0)
    for tick in range(400):
        outcomes += intake.add_odometry(Transform("map", "base_link", tick / 10, Rigid(tick / 10, 2)))
        if tick < 200:
            outcomes += intake.add_transforms([Transform("map", "base_link", tick / 10, Rigid(tick / 10))])
    assert [piece.points[:, 1].mean() for piece in outcomes + intake.flush()] == [0, 2]


def test_a_slowly_published_correction_still_splits_the_drive():
    events = without("grid amcl", drive(30))
    for stamp in range(31):
        correction = Transform("map", "odom", stamp, Rigid(0, 0.05 * (stamp > 5) + 1.5 * (stamp > 14)))
        events.append((stamp, "amcl", partial(Intake.add_transforms, transforms=[correction])))
    pieces = taught(sorted(events, key=lambda event: event[0]), with_map=True)
    assert spans(pieces) == [(0, 15), (15, 30)]
    assert max(np.ptp(piece.points[:, 1]) for piece in pieces) < 0.06


@pytest.mark.parametrize("late", ["", "grid", "tf", "amcl"])
def test_a_clock_that_runs_back_resets_all_but_the_latched_map(late):
    first, second = [*drive(30, start=90)], [*drive(30, start=0.1, x=40)]
    stragglers = [event for event in first[-3:] + first[-4:-3] if event[1] == late]
    first = [event for event in first if event not in stragglers]
    pieces = taught([*first, second[0], *stragglers, *second[1:]], with_map=True)
    assert spans(pieces) == [(0, 30), (40, 70)]
    assert np.nanmax(pieces[1].grid.layers["seen"]) < 31 and "occupancy" in pieces[1].grid.layers


@pytest.mark.parametrize("at", [0, 600])
@pytest.mark.parametrize("stamps", [[0.0], [0.01, 0.02, 0.03], [4e9]], ids=str)
@pytest.mark.parametrize(("parent", "child"), [("odom", "base_link"), ("map", "odom")])
def test_wild_stamps_cost_nothing_of_the_drive(parent, child, stamps, at):
    events = [*drive(50, start=1.7e9)]
    wild = partial(Intake.add_transforms, transforms=[Transform(parent, child, t, Rigid()) for t in stamps])
    found = taught([*events[:at], (0, "tf", wild), *events[at:]], with_map=True)
    metres = sum(length(each.points) for each in found if isinstance(each, Demonstration))
    assert metres == pytest.approx(50, abs=0.3)


def test_one_wild_stamp_of_a_rolling_grid_costs_nothing():
    events = [*drive(50, start=1000)]
    _, _, call = next(event for event in events[600:] if event[1] == "grid")
    found = taught([*events[:600], (0, "grid", partial(call, stamp=0.5)), *events[600:]])
    assert spans(found) == spans(taught(events))


def test_only_what_is_driven_in_teach_mode_is_learned():
    intake, events = Intake(), [*drive(60)]
    outcomes = play(intake, [event for event in events if event[0] < 20]) + intake.set_teaching(True)
    outcomes += play(intake, [event for event in events if 20 <= event[0] < 30]) + intake.set_teaching(False)
    outcomes += play(intake, [event for event in events if event[0] >= 30]) + intake.flush()
    assert spans(outcomes) == [(20, 30)]


def plan(start, end, stamp, y=0.0):
    return partial(Intake.add_plan, plan=StampedPath(np.array([(start, 0, 0), (end, y, 0)]), "map", stamp))


@pytest.mark.parametrize(
    "signs",
    [
        [(10, partial(Intake.set_autonomous, on=True)), (30, partial(Intake.set_autonomous, on=False))],
        [(stamp, partial(Intake.add_command, twist=(1, 0, 0))) for stamp in np.arange(10, 28.1, 0.5)],
        [(stamp, plan(stamp, stamp + 1, stamp, y=9)) for stamp in range(10, 29)],
        [(10, plan(10, 30.2, 10))],
    ],
    ids=["a goal", "commands", "replanning", "one plan, followed"],
)
def test_nothing_is_learned_while_nav2_drives(signs):
    events = sorted(
        [*drive(40), *((stamp, "nav2", call) for stamp, call in signs)], key=lambda event: event[0]
    )
    outcomes = taught(events)
    assert spans(outcomes) == [(0, 10), (30, 40)]
    assert outcomes[1] == Verdict("drive 2 (10-30 s)", "rejected", "Nav2 was driving")


def test_a_plan_that_starts_elsewhere_is_no_sign_of_nav2_driving():
    events = [(0, "nav2", plan(50, 60, 0.1)), *drive(10)]
    assert spans(taught(events)) == [(0, 10)]


def test_a_drive_is_over_when_its_poses_stop():
    intake = Intake(teaching=True)
    assert not play(intake, drive(10))
    ticks = [intake.tick() for _ in range(SILENT_TICKS)]
    assert not any(ticks[:-1]) and spans(ticks[-1]) == [(0, 10)]


def test_what_is_missing_is_named():
    intake = Intake(teaching=True)
    assert intake.problem == "no grid has come"
    intake.add_grid("/map", MAP, 0)
    assert "no pose has come" in intake.problem
    outcomes = play(intake, without("grid amcl", drive(10))) + intake.flush()
    assert 'no transform joins "base_link" to "map"' in intake.problem
    assert outcomes == [Verdict("drive 1 (0-10 s)", "rejected", intake.problem)]
    intake.add_transforms([Transform("map", "odom", 0, Rigid())], static=True)
    assert intake.problem is None
    assert taught(without("grid", drive(10))) == [Verdict("drive 1 (0-10 s)", "rejected", "no grid has come")]


def test_a_base_whose_clock_is_behind_is_named():
    intake = Intake(teaching=True)
    intake.add_grid("/map", MAP, 0)
    intake.add_transforms([Transform("map", "odom", 400, Rigid())])
    play(intake, without("grid amcl", drive(10, start=90)))
    assert "the clocks differ by 300 s" in intake.problem


def test_a_path_comes_straight_back_whole_or_waits_for_the_first_grid():
    intake = Intake()
    assert intake.add_path(path(0, 80)) == intake.add_path(path(1, 2, frame="")) == intake.tick() == []
    assert spans(intake.add_grid("/map", MAP, 0)) == [(0, 80), (1, 2)]
    assert [demonstration.name for demonstration in intake.add_path(path(3, 4), "mine")] == ["mine"]
    assert "off the grid" in intake.add_path(path(300, 400))[0].reason


def test_a_path_without_a_transform_holds_up_no_other_and_gets_a_verdict():
    intake = Intake()
    intake.add_grid("/map", MAP, 0)
    assert intake.add_path(path(0, 5, frame="odom")) == intake.add_path(path(0, 5, frame="moon")) == []
    assert spans(intake.add_path(path(1, 2))) == [(1, 2)]
    assert spans(intake.add_transforms([Transform("map", "odom", 1, Rigid(3))])) == [(3, 8)]
    (verdict,) = [outcome for _ in range(TRANSFORM_TICKS) for outcome in intake.tick()]
    assert verdict.name == "path 2" and '"moon"' in verdict.reason


def test_a_paths_poses_are_moved_each_at_its_own_time():
    intake = Intake()
    intake.add_grid("/map", MAP, 0)
    intake.add_transforms([Transform("map", "odom", stamp, Rigid(0, stamp / 10)) for stamp in range(10, 21)])
    (stamped,) = intake.add_path(path(0, 5, frame="odom", stamps=np.array([10.0, 15.0])))
    (too_old,) = intake.add_path(path(0, 5, frame="odom", stamp=1.0))
    assert (stamped.points[:, 1].tolist(), too_old.points[:, 1].tolist()) == ([1, 1.5], [2, 2])


def test_every_path_of_a_flood_gets_a_verdict():
    intake = Intake()
    refused = [outcome for _ in range(MAX_WAITING_PATHS + 5) for outcome in intake.add_path(path(0, 5))]
    assert len(refused) == 5 and len(intake.flush()) == MAX_WAITING_PATHS


@pytest.mark.parametrize("stamp", [0.0, 1.7e9, -math.inf])
def test_a_map_counts_whatever_clock_stamped_it(stamp):
    events = without("grid", drive(10, start=50))
    events.insert(9, (0, "map", partial(Intake.add_grid, topic="/map", grid=MAP, stamp=stamp)))
    assert spans(taught(events)) == [(0, 10)]


def test_a_trip_ends_promptly_though_odometry_falls_silent_at_the_stop():
    intake = Intake(teaching=True)
    intake.add_grid("/map", MAP, 0)
    outcomes = play(intake, without("grid", drive(10)))
    for stamp in np.arange(10.1, 16, 0.1):
        links = [Transform("map", "odom", stamp, Rigid()), Transform("odom", "base_link", stamp, Rigid(10))]
        outcomes += intake.add_transforms(links)
    assert spans(outcomes) == [(0, 10)]
