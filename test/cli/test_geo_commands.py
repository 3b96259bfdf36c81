"""`mmp` on a GeoTIFF, with GPX and GPS."""

import json

import aerial_images as field
import numpy as np
import pytest

from mmp_planner_ros.cli import main
from mmp_planner_ros.files.model_file import load_model
from mmp_planner_ros.files.paths import read_paths

START, GOAL = (" ".join(map(str, end)) for end in field.degrees(field.route(points=2)))


@pytest.fixture(autouse=True)
def _site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    field.write_example(tmp_path)


def mmp(line):
    return main(line.split())


def off_the_path(file):
    x, y = (np.vstack(list(read_paths(file, field.FRAME).values())) - field.CORNER).T
    return np.abs(y - field.path_y(x)).max()


def test_from_gpx_to_gpx_on_an_image_too_large_to_read(tmp_path, capsys):
    field.write_huge(tmp_path / "huge.tif")
    assert mmp("train huge.tif --paths walks.gpx -o model.json") == 0
    assert mmp(f"plan model.json huge.tif --start {START} --goal {GOAL} -o route.gpx") == 0
    assert off_the_path("route.gpx") < 2
    assert mmp(f"explain model.json huge.tif --at {START}") == 0
    assert mmp("inspect huge.tif") == 0
    assert "10,000.0 × 10,000.0 m" in capsys.readouterr().out


def test_a_drive_is_extracted_as_gpx():
    assert mmp("extract gps_drive --map ortho.tif -o drive.gpx") == 0
    assert off_the_path("drive.gpx") < 0.1


def test_two_geotiffs_are_one_scene(tmp_path):
    field.write(tmp_path / "dem.tif", field.heights, metres=1.0)
    assert mmp("train ortho.tif dem.tif --paths walks.gpx --method online -o model.json") == 0
    model = load_model("model.json")
    assert model.recipe.layers == ("blue", "elevation", "green", "red") and model.steps == 2


def test_inspect_says_what_each_is(capsys):
    assert mmp("inspect ortho.tif --json") == 0
    assert json.loads(capsys.readouterr().out)["size"] == pytest.approx([60, 40], abs=5)
    for line, words in (
        ("walks.gpx", "2 routes, 126.8 m"),
        ("gps_drive", "with --map and a GeoTIFF, it places the drive"),
        ("gps_drive --map ortho.tif", "101 of 101 fixes are good"),
    ):
        assert mmp(f"inspect {line}") == 0
        assert words in capsys.readouterr().out
