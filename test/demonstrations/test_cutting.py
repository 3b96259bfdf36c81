import numpy as np
import pytest

from mmp_planner_ros.demonstrations import cutting
from mmp_planner_ros.demonstrations.polyline import length, resample


def along(*corners, step=0.05):
    return resample(np.array(corners, float), step)


def cut(*stretches, period=0.1):
    cutter, pieces = cutting.Cutter(), []
    for tick, (x, y) in enumerate(np.vstack(stretches).tolist()):
        pieces += cutter.add(tick * period, x, y)
    return pieces + cutter.close()


def good(pieces):
    return [piece.points for piece in pieces if not piece.fault]


def span(points):
    return np.linalg.norm(points[-1] - points[0])


@pytest.mark.parametrize("metres", [3, 12, 15, 17, 21, 100])
def test_a_straight_drive_is_covered_by_pieces_of_a_useful_length(metres):
    lengths = [length(points) for points in good(cut(along((0, 0), (metres, 0))))]
    assert sum(lengths) == pytest.approx(metres, abs=0.15)
    assert min(metres - 0.15, 7.5) <= min(lengths) <= max(lengths) <= 15.7


def test_a_round_trip_with_a_pause_a_spin_and_a_back_up_gives_pieces_that_each_go_somewhere():
    angles = np.linspace(0, 4 * np.pi, 80)
    spin = np.column_stack([9.9 + 0.1 * np.cos(angles), 0.1 * np.sin(angles)])  # the base is off the axle
    pause = np.tile((5, 0), (50, 1))
    way_home = along((10, 0), (10, 6), (10, 5), (10, 9), (0, 9), (0, 0))
    pieces = cut(along((0, 0), (5, 0)), pause, along((5, 0), (10, 0)), spin, way_home)
    assert len(good(pieces)) >= 3 and sum(map(length, good(pieces))) > 36
    for points in good(pieces):
        assert np.linalg.norm(np.diff(points, axis=0), axis=1).min() > 0.09
        assert span(points) > max(2, length(points) / 1.5)
    assert [piece.fault[:15] for piece in pieces if piece.fault] == ["it goes nowhere"]


def test_a_reversal_is_cut_at_its_far_end():
    there, back = good(cut(along((0, 0), (6, 0), (1, 0))))
    assert (there[-1, 0], back[0, 0], back[-1, 0]) == pytest.approx((6, 6, 1), abs=0.11)


@pytest.mark.parametrize("radius", [0.3, 1, 2, 4])
def test_driving_in_circles_never_teaches_a_loop(radius):
    angles = np.arange(0, 6 * np.pi, 0.05 / radius)
    pieces = cut(radius * np.column_stack([np.cos(angles), np.sin(angles)]))
    assert pieces
    assert all(length(points) <= cutting.DETOUR * span(points) for points in good(pieces))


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


def test_coarser_grids_get_longer_pieces():
    assert [cutting.piece_length(resolution) for resolution in (0.05, 0.25, 5)] == [12, 30, 40]
