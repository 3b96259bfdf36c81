import math

import numpy as np
import pytest

from mmp_planner_ros import Geometry, Grid, MmpError
from mmp_planner_ros.grids import Pose

TURNED = Geometry((2, 3), 0.5, Pose(10, 20, math.pi / 2))  # columns run along +y, rows along −x


def test_a_cells_centre_is_half_a_cell_from_the_origin():
    assert TURNED.to_metres([[0, 0], [1, 2]]) == pytest.approx(np.array([[9.75, 20.25], [9.25, 21.25]]))
    assert TURNED.to_cells([9.25, 21.25]) == pytest.approx([1, 2])
    assert TURNED.contains([[9.1, 21.4], [10.1, 21.4], [9.1, 21.6]]).tolist() == [True, False, False]


def test_a_crop_keeps_each_cell_in_its_place():
    grid = Grid(TURNED, {"a": np.arange(6).reshape(2, 3)})
    crop = grid.crop(TURNED.window([[9.25, 21.25], [9.25, 20.75]]))
    assert crop.layers["a"].tolist() == [[4, 5]]
    assert crop.geometry.to_metres([0, 1]) == pytest.approx([9.25, 21.25])
    assert TURNED.cells_from(crop.geometry) @ [1, 0, 1] == pytest.approx([2, 1])


def test_a_pose_and_its_inverse_cancel():
    pose = Pose(1, -2, 0.7)
    assert pose.compose(pose.inverse()) == pytest.approx((0, 0, 0))


def test_a_resolution_from_a_message_equals_the_one_from_a_file():
    assert Geometry((1, 1), float(np.float32(0.05))) == Geometry((1, 1), 0.05)


@pytest.mark.parametrize(
    ("shape", "resolution", "origin", "cause"),
    [
        ((0, 3), 1, Pose(), "empty"),
        ((2, 3), 0, Pose(), "resolution"),
        ((2, 3), math.nan, Pose(), "resolution"),
        ((2, 3), 1, Pose(math.inf), "origin"),
        ((10**5, 10**5), 1, Pose(), "limit"),
    ],
)
def test_an_impossible_geometry_is_refused(shape, resolution, origin, cause):
    with pytest.raises(MmpError, match=cause):
        Geometry(shape, resolution, origin)
