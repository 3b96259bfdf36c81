"""The expected cells are those that Nav2 Jazzy's map_io library gives for the same files."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files.maps import load_map, save_map
from mmp_planner_ros.grids import Geometry, Pose

GREYS = [0, 50, 89, 90, 150, 205, 206, 255]
SETTINGS = {
    "resolution": 0.5,
    "origin": [0, 0, 0],
    "negate": 0,
    "occupied_thresh": 0.65,
    "free_thresh": 0.196,
}


def write_map(folder, pixels=(GREYS,), dtype=np.uint8, **changes):
    Image.fromarray(np.array(pixels, dtype)).save(folder / "map.png")
    settings = {"image": "map.png", **SETTINGS, **changes}
    (folder / "map.yaml").write_text("".join(f"{k}: {v}\n" for k, v in settings.items() if v is not None))
    return folder / "map.yaml"


def cells(path):
    return np.nan_to_num(load_map(path).layers["occupancy"], nan=-1).tolist()


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, [100, 100, 100, -1, -1, -1, 0, 0]),
        ({"negate": 1}, [0, -1, -1, -1, -1, 100, 100, 100]),
        ({"negate": "True", "mode": "Trinary"}, [0, -1, -1, -1, -1, 100, 100, 100]),
        ({"mode": "scale"}, [100, 100, 100, 99, 48, 0, 0, 0]),
        ({"mode": "scale", "negate": 1}, [0, 0, 34, 35, 86, 100, 100, 100]),
        ({"mode": "raw"}, [0, 50, 89, 90, -1, -1, -1, -1]),
        ({"mode": "raw", "negate": 1}, [0, 50, 89, 90, -1, -1, -1, -1]),
        ({"free_thresh": 0, "occupied_thresh": 1}, [100, -1, -1, -1, -1, -1, -1, 0]),
    ],
)
def test_modes_give_map_servers_cells(tmp_path, changes, expected):
    assert cells(write_map(tmp_path, **changes)) == [expected]


def test_colour_transparency_and_sixteen_bits(tmp_path):
    assert cells(write_map(tmp_path, [[[255, 0, 0], [0, 150, 0], [0, 0, 255]]], mode="raw")) == [[76, 88, 29]]
    assert cells(write_map(tmp_path, [[[0, 255], [0, 254], [255, 255], [255, 0]]])) == [[100, -1, 0, -1]]
    assert cells(write_map(tmp_path, [[0, 256, 257, 25700]], np.uint16, mode="raw")) == [[0, 0, 1, 100]]


def test_the_top_left_pixel_lands_where_nav2_puts_it_whatever_the_origins_yaw(tmp_path):
    grid = load_map(write_map(tmp_path, [[0, 255, 255], [255, 255, 255]], origin=[10, 20, np.pi / 2]))
    assert_allclose(grid.geometry.to_metres(np.argwhere(grid.layers["occupancy"] == 100)), [[10.25, 20.75]])


def test_grey_205_is_free_at_a_quarter_with_a_warning_that_counts(tmp_path, caplog):
    assert cells(write_map(tmp_path, [[205, 205, 205, 254]])) == [[-1, -1, -1, 0]]
    assert not caplog.messages
    assert cells(write_map(tmp_path, [[205, 205, 205, 254]], free_thresh=0.25)) == [[0, 0, 0, 0]]
    assert "3 cells of grey 205" in caplog.text


@pytest.mark.parametrize(
    "retyped",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("image", "Image").replace("resolution", "RESOLUTION"),
        lambda text: "# Second floor\n---\n" + text + "saved_by: slam_toolbox\n",
        lambda text: "%YAML:1.0\n---\n" + text,
        lambda text: text.replace(": ", ":\t").replace("\n", "\t# a note\n", 2).replace("196", "196\t"),
        lambda text: "# \udce9tage 2, in Latin-1\n" + text,
        lambda text: text.replace("0.5", "5e-1").replace("0.65", "'0.65'"),
    ],
)
def test_a_retyped_file_is_the_same_map(tmp_path, retyped):
    path = write_map(tmp_path)
    expected = cells(path)
    path.write_text(retyped(path.read_text()), encoding="utf-8", errors="surrogateescape")
    assert (cells(path), load_map(path).geometry) == (expected, Geometry((1, 8), 0.5))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"resolution": "0,05"}, 'line 2: "resolution" must be a number, not "0,05"; write a decimal point'),
        ({"resolution": -1}, "resolution must be from"),
        ({"origin": "[-1,5, 2,5, 0]"}, '"origin" must be three numbers with decimal points'),
        ({"origin": "[1.5; 2; 0]"}, "commas between"),
        ({"origin": "[.nan, 0, 0]"}, "must be a number"),
        ({"free_thresh": None}, '"free_thresh" is missing'),
        ({"occupied_thresh": 65}, "must be from 0 to 1"),
        ({"mode": "binary"}, "one of trinary, scale, raw"),
        ({"Negate": 1}, '"negate" is given twice'),
        ({"image": "absent.pgm"}, "absent.pgm: no such file"),
        (
            {"image": "/home/robot/map.png"},
            'map.yaml: line 1: "image" names /home/robot/map.png: no such file; for',
        ),
        ({"image": "map.yaml"}, "not a PNG"),
    ],
)
def test_a_fault_is_named(tmp_path, changes, cause):
    with pytest.raises(MmpError) as caught:
        load_map(write_map(tmp_path, **changes))
    assert cause in str(caught.value)


def test_a_saved_map_keeps_every_grade_and_its_place(tmp_path):
    grades = np.arange(-1, 101, dtype=np.int8).reshape(6, 17)
    geometry = Geometry(grades.shape, 0.03, Pose(-1e-7, 4e6 + 0.125))
    save_map(tmp_path / "coûts: 1.yaml", geometry, grades)
    assert load_map(tmp_path / "coûts: 1.yaml").geometry == geometry
    assert_array_equal(cells(tmp_path / "coûts: 1.yaml"), grades)


def test_a_turned_grid_is_saved_upright_so_that_nav2_puts_it_in_the_same_place(tmp_path):
    geometry, grades = Geometry((40, 60), 0.1, Pose(3, 4, 0.6)), np.zeros((40, 60))
    grades[30:35, 50:55] = 70
    save_map(tmp_path / "turned.yaml", geometry, grades)
    saved = load_map(tmp_path / "turned.yaml")
    patch = saved.geometry.to_metres(np.argwhere(saved.layers["occupancy"] == 70))
    assert_allclose(patch.mean(axis=0), geometry.to_metres((32, 52)), atol=0.05)
