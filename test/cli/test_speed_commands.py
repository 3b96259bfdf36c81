"""`mmp` on a generated hall with a slow zone."""

import numpy as np
import pytest
from timed_trips import ALONG, HALL, slow_zone, timed

from mmp_planner_ros import Demonstration, save_model, train
from mmp_planner_ros.cli import main
from mmp_planner_ros.files.maps import load_map, save_map
from mmp_planner_ros.files.paths import read_timed_paths
from mmp_planner_ros.grids import Grid

TRIP = timed(HALL, ALONG, slow_zone)


@pytest.fixture(autouse=True)
def _hall(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_map("map.yaml", HALL.geometry, HALL.layers["occupancy"])
    save_model(train([TRIP], "online"), "model.json")


def mmp(line):
    return main(line.split())


def test_speed_is_planned_drawn_and_explained(capsys):
    assert mmp("plan model.json map.yaml --start 2 3 --goal 28 3 --speed -o route.csv") == 0
    route = np.genfromtxt("route.csv", delimiter=",", names=True)
    assert route["speed"][abs(route["x"] - 15) < 2].max() < 0.4
    assert route["speed"][abs(route["x"] - 15) > 4].min() > 0.9
    assert mmp("costmap model.json map.yaml --speed -o speed.yaml") == 0
    mask = load_map("speed.yaml")
    np.testing.assert_allclose(
        mask.layers["occupancy"][mask.geometry.index([(6, 3), (15, 3)])], [99, 35], atol=3
    )
    assert mmp("explain model.json map.yaml --at 15 3") == 0
    assert "0.35 m/s at this place" in capsys.readouterr().out


def test_a_model_with_no_speed_says_so(capsys):
    save_model(train([Demonstration(ALONG, HALL)], "online"), "model.json")
    assert mmp("plan model.json map.yaml --start 2 3 --goal 28 3 --speed -o route.csv") == 1
    assert "the model has no speed" in capsys.readouterr().err


def test_another_place_is_a_warning(capsys):
    other = Grid(HALL.geometry, {"occupancy": 100 * (np.indices(HALL.geometry.shape)[1] % 37 == 0)})
    save_map("other.yaml", other.geometry, other.layers["occupancy"])
    assert mmp("explain model.json other.yaml --at 15 3") == 0
    assert "no location term applies" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("header", "row", "step"),
    [
        ("path_id,x,y,t", "a,{n},0,{n}.5", 1),
        ("Time (ms);X;Y", "{n}00;{n},5;0", 0.1),
        ("%time,field.pose.position.x,field.pose.position.y", "170000000{n}000000000,{n},0", 1),
        ("header.stamp.sec,header.stamp.nanosec,x,y", "17,{n}00000000,{n},0", 0.1),
        ("timestamp,x,y", "2026-03-01T10:00:00.{n}Z,{n},0", 0.1),
        ("# TUM", "170000000{n}.5 {n} 2 0 0 0 0 1", 1),
        ("x,y,tilt", "{n},0,{n}", None),
        ("x,y,time", "{n},0,soon", None),
    ],
)
def test_a_table_gives_its_times(tmp_path, header, row, step):
    (tmp_path / "log.csv").write_text("\n".join([header, *(row.format(n=n) for n in range(1, 6))]))
    (points,), stamps = (list(each.values()) for each in read_timed_paths("log.csv"))
    assert points.shape == (5, 2)
    np.testing.assert_allclose(np.diff(stamps) if stamps else [], [[step] * 4] if step else [], atol=1e-5)
