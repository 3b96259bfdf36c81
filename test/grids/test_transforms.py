import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from mmp_planner_ros.errors import MissingTransformError, MmpError
from mmp_planner_ros.grids.rigid import Rigid
from mmp_planner_ros.grids.transforms import Transform, Transforms
from mmp_planner_ros.limits import MAX_FRAMES, MAX_TRANSFORMS


def random_rigid(random):
    return Rigid(*random.normal(size=3), *Rotation.from_rotvec(random.normal(size=3)).as_quat())


def matrix(rigid):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_quat(rigid[3:]).as_matrix(), rigid[:3]
    return result


def tree(*links, static=False):
    transforms = Transforms()
    for link in links:
        transforms.add(Transform(*link), static)
    return transforms


@pytest.mark.parametrize("seed", range(10))
def test_a_lookup_across_branches_is_the_product_of_matrices(seed):
    random = np.random.default_rng(seed)
    a, b, c, d = (random_rigid(random) for _ in range(4))
    transforms = tree(("w", "a", 0, a), ("a", "b", 0, b), ("b", "c", 0, c), ("a", "d", 0, d), static=True)
    expected = np.linalg.inv(matrix(d)) @ matrix(b) @ matrix(c)
    np.testing.assert_allclose(matrix(transforms.lookup("c", "d", 5.0)), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_between_stamps_a_frame_moves_straight_and_turns_evenly(seed):
    random = np.random.default_rng(seed)
    a, b = random_rigid(random), random_rigid(random)
    found = tree(("odom", "base", 11, b), ("odom", "base", 10, a)).lookup("base", "odom", 10.3)
    turn = Slerp([0, 1], Rotation.from_quat([a[3:], b[3:]]))(0.3)
    np.testing.assert_allclose(matrix(found)[:3, :3], turn.as_matrix(), atol=1e-9)
    np.testing.assert_allclose(found[:3], 0.7 * np.array(a[:3]) + 0.3 * np.array(b[:3]))


def test_points_are_flattened_only_at_the_end_of_a_chain():
    pitched = Rigid(0, 0, 0, 0, math.sin(math.pi / 12), 0, math.cos(math.pi / 12))  # 30° nose down
    transforms = tree(("map", "base", 0, pitched), ("base", "mast", 0, Rigid(0, 0, 2)))
    np.testing.assert_allclose(transforms.locate([(0, 0)], "mast", "map"), [(1, 0)], atol=1e-9)


def test_a_correction_leaps_and_a_drift_glides():
    robot = ("odom", "base", 0, Rigid(1, 0))
    leap = tree(robot, ("map", "odom", 0, Rigid()), ("map", "odom", 1, Rigid(0, 1.5)))
    drift = tree(robot, ("map", "odom", 0, Rigid()), ("map", "odom", 1, Rigid(0, 0.2)))
    assert leap.lookup("base", "map", 0.5)[:2] == (1, 0)
    assert drift.lookup("base", "map", 0.5)[:2] == pytest.approx((1, 0.1))


def test_a_frame_stays_put_after_its_last_stamp_but_is_unknown_long_before_its_first():
    transforms = tree(("odom", "base", 100, Rigid(1)), ("odom", "base", 101, Rigid(2)))
    assert [transforms.lookup("base", "odom", stamp).x for stamp in (99.5, 500, None)] == [1, 2, 2]
    with pytest.raises(MissingTransformError, match=r"known from 100\.0 s, and is needed at 50\.0 s"):
        transforms.lookup("base", "odom", 50)


def test_odometry_joins_what_tf_leaves_apart():
    transforms = tree(
        ("map", "odom", 0, Rigid(10)), ("base_footprint", "base_link", 0, Rigid(0.5)), static=True
    )
    with pytest.raises(MissingTransformError, match=r'"base_footprint" to "map".*base_footprint, map'):
        transforms.lookup("base_footprint", "map")
    transforms.add_odometry(Transform("odom", "base_link", 1, Rigid(2)))
    assert transforms.lookup("base_footprint", "map").x == 11.5
    assert transforms.roots == ["map"]


@pytest.mark.parametrize(
    ("children", "base"),
    [
        (["laser", "base_footprint"], "base_footprint"),
        (["robot_a/base_link"], "robot_a/base_link"),
        (["a/base_link", "b/base_link"], ""),
    ],
)
def test_the_base_is_found_by_name(children, base):
    assert tree(*(("odom", child, 0, Rigid()) for child in children)).base == base


def test_a_base_that_sways_over_its_footprint_is_still_anchored_in_odom():
    transforms = tree(("odom", "base_footprint", 0, Rigid()), ("base_footprint", "base_link", 0, Rigid()))
    assert [transforms.anchor(frame) for frame in ("base_link", "base_footprint", "odom")] == ["odom"] * 3


def test_a_stamp_far_in_the_past_starts_a_new_history():
    transforms = tree(("odom", "base", 120, Rigid(9)), ("odom", "base", 0, Rigid(1)))
    assert transforms.lookup("base", "odom").x == 1


def test_loops_and_floods_of_frames_are_refused_and_history_is_bounded():
    transforms = tree(("a", "b", 0, Rigid()), ("b", "c", 0, Rigid()))
    with pytest.raises(MmpError, match="loop"):
        transforms.add(Transform("c", "a", 0, Rigid()))
    for stamp in range(2 * MAX_TRANSFORMS):
        transforms.add(Transform("a", "b", stamp, Rigid(stamp)))
    assert len(transforms.links["b"].stamps) <= MAX_TRANSFORMS
    assert transforms.lookup("b", "a", 2 * MAX_TRANSFORMS - 9.5).x == 2 * MAX_TRANSFORMS - 9.5
    with pytest.raises(MmpError, match="too many frames"):
        tree(*(("a", f"tag_{number}", 0, Rigid()) for number in range(MAX_FRAMES + 1)))
