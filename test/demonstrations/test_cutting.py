import numpy as np
import pytest

from mmp_planner_ros.demonstrations import cutting
from mmp_planner_ros.demonstrations.polyline import length, resample


def along(*corners, step=0.05):
    return resample(np.array(corners, float), step)


def cut(*stretches, period=0.1, in_sight=lambda a, b: True):
    """Each stretch is rows of x, y and perhaps yaw."""
    cutter, pieces = cutting.Cutter(in_sight), []
    for tick, pose in enumerate(pose for stretch in stretches for pose in np.asarray(stretch).tolist()):
        pieces += cutter.add(tick * period, *pose)
    return pieces + cutter.close()


def standing(x, y, seconds, turn=0.0):
    return [(x, y, yaw) for yaw in np.linspace(0, turn, round(10 * seconds))]


def good(pieces):
    return [piece.points for piece in pieces if not piece.fault]


def span(points):
    return np.linalg.norm(points[-1] - points[0])


@pytest.mark.parametrize("metres", [3, 17, 150])
def test_a_drive_with_no_stop_in_it_is_one_trip(metres):
    (trip,) = cut(along((0, 0), (metres, 0)))
    assert trip.is_trip and length(trip.points) == pytest.approx(metres, abs=0.15)


def test_a_drive_that_never_stops_is_cut_into_stretches():
    pieces = cut(along((0, 0), (450, 0), step=0.1))
    assert [(round(length(piece.points)), piece.is_trip) for piece in pieces] == [
        (200, False),
        (200, False),
        (50, False),
    ]


@pytest.mark.parametrize(("seconds", "turn", "trips"), [(1.5, 0, 1), (3, 0, 2), (3, 1.6, 1), (4.5, 3, 2)])
def test_a_stop_ends_a_trip_and_a_pause_or_a_turn_at_a_corner_does_not(seconds, turn, trips):
    pieces = cut(
        along((0, 0), (8, 0)),
        standing(8, 0, seconds, turn),
        [(*point, turn) for point in along((8, 0), (8, 8))],
    )
    assert [piece.is_trip for piece in pieces] == [True] * trips


def test_a_stop_shows_even_if_poses_cease_while_it_lasts():
    cutter = cutting.Cutter()
    poses = [(x, x) for x in np.arange(0, 6, 0.3)] + [(x + 20, x) for x in np.arange(6, 12, 0.3)]
    pieces = [piece for stamp, x in poses for piece in cutter.add(stamp, x, 0.0)] + cutter.close()
    assert [(round(length(piece.points)), piece.is_trip) for piece in pieces] == [(6, True), (6, True)]


def test_going_round_a_rack_is_no_loop():
    way = along((0, 0), (15, 0), (15, 1.8), (0, 1.8))
    (trip,) = cut(way, in_sight=lambda a, b: (a[1] > 0.9) == (b[1] > 0.9) or a[0] + b[0] > 28)
    assert trip.is_trip and not trip.fault and length(trip.points) > 31
    assert [piece.is_trip for piece in cut(way)] == [False, False]


def test_a_round_trip_with_a_spin_and_a_back_up_is_cut_only_at_its_far_end():
    angles = np.linspace(0, 4 * np.pi, 30)
    spin = np.column_stack([9.9 + 0.1 * np.cos(angles), 0.1 * np.sin(angles)])  # the base is off the axle
    way_home = along((10, 0), (10, 6), (10, 5), (10, 9), (0, 9), (0, 0))
    there, back = good(cut(along((0, 0), (10, 0)), spin, way_home))
    assert length(there) + length(back) == pytest.approx(38, abs=0.7)
    assert min(span(there), span(back)) > 10


def test_a_reversal_is_cut_at_its_far_end():
    there, back = good(cut(along((0, 0), (6, 0), (1, 0))))
    assert (there[-1, 0], back[0, 0], back[-1, 0]) == pytest.approx((6, 6, 1), abs=0.11)


@pytest.mark.parametrize("radius", [0.3, 1, 2, 4])
def test_driving_in_circles_never_teaches_a_loop(radius):
    angles = np.arange(0, 6 * np.pi, 0.05 / radius)
    pieces = cut(radius * np.column_stack([np.cos(angles), np.sin(angles)]))
    assert pieces
    assert all(length(points) < 2 * np.pi * radius - 2 for points in good(pieces))


@pytest.mark.parametrize("direction", [(1, 0), (-1, 0), (0, 1)])
def test_a_small_correction_is_ignored_and_a_large_one_splits_the_drive(direction):
    small, large = 0.05 * np.array(direction), 1.55 * np.array(direction)
    stretches = along((0, 0), (4, 0)), along((4, 0), (8, 0)) + small, along((8, 0), (14, 0)) + large
    before, after = good(cut(*stretches, period=0.05))
    assert (length(before), length(after)) == pytest.approx((8, 6), abs=0.2)


def test_no_part_of_a_jump_that_spans_two_poses_is_kept():
    pieces = good(cut(along((0, 0), (5, 0)), [(5.05, 0.75)], along((5.1, 1.5), (10, 1.5)), period=0.04))
    assert [set(points[:, 1]) for points in pieces] == [{0}, {1.5}]


@pytest.mark.parametrize(("step", "period"), [(1.0, 1.0), (1.0, 0.1), (0.004, 0.04)])
def test_slow_poses_and_fast_or_creeping_robots_are_no_jumps(step, period):
    assert sum(map(length, good(cut(along((0, 0), (30, 0), step=step), period=period)))) >= 27.9


def test_the_way_through_a_long_silence_is_not_made_up():
    cutter = cutting.Cutter()
    for stamp, x in [*((t / 10, t / 10) for t in range(50)), *((t / 10 + 9, t / 10 + 9) for t in range(50))]:
        pieces = cutter.add(stamp, x, 0.0)
        assert all(length(piece.points) < 5 for piece in pieces)
    assert length(cutter.close()[0].points) < 5


def test_a_long_stop_ends_a_piece_without_waiting_for_more():
    cutter = cutting.Cutter()
    pieces = [piece for tick in range(200) for piece in cutter.add(tick / 10, min(tick / 10, 6), 0.0)]
    assert [round(length(piece.points)) for piece in pieces] == [6]


@pytest.mark.parametrize("noise", [0.02, 0.05, 0.1])
def test_jitter_neither_shreds_a_drive_nor_makes_one_of_standing(noise):
    random = np.random.default_rng(1)
    drive = along((0, 0), (60, 0), step=0.03)
    pieces = good(cut(drive + random.normal(0, noise, drive.shape)))
    assert len(pieces) <= 6 and sum(map(span, pieces)) > 55 and sum(map(length, pieces)) < 66
    assert not good(cut(random.normal(0, noise, (2000, 2))))
