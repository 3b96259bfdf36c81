"""A bag's or a store's terrain as SCENE."""

from pathlib import Path

import numpy as np
import pytest

from mmp_planner_ros import Demonstration, save_model, save_scene, train
from mmp_planner_ros.cli import main
from mmp_planner_ros.demo.recording import rolling_drive, write_bag
from mmp_planner_ros.files.paths import read_paths
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.generated.warehouse import AISLES, down_the_aisle, warehouse
from mmp_planner_ros.store.history import History
from mmp_planner_ros.store.store import Store

WORLD = planted_world(0, (24, 200), resolution=0.5, layers=3)  # 100 m by 12 m


@pytest.mark.parametrize("scene", ["bag", "store"])
def test_a_plan_crosses_all_the_terrain_that_was_recorded(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(model := train(WORLD.demonstrations(4, distance=12), "online"), "model.json")
    if scene == "bag":
        write_bag(tmp_path / scene, rolling_drive(WORLD.grid, np.array([[7.0, 6.0], [93.0, 6.0]]), (24, 28)))
    else:
        history = History(Store(scene))
        for left in range(0, 200, 50):
            part = WORLD.grid.crop((slice(0, 24), slice(left, left + 50)))
            history.learn(Demonstration(part.geometry.to_metres([(12, 1), (12, 48)]), part))
        history.store.folder.close()
    assert main(f"plan model.json {scene} --start 3 6 --goal 97 6 -o route.csv".split()) == 0
    expected = model.costmap(WORLD.grid).navigator().route((3, 6), (97, 6))
    assert WORLD.cost_of(read_paths("route.csv")["0"]) == pytest.approx(WORLD.cost_of(expected), rel=0.02)


def test_an_empty_folder_is_named(tmp_path, capsys):
    save_model(train(WORLD.demonstrations(1, distance=12), "online"), tmp_path / "model.json")
    assert main(["explain", f"{tmp_path}/model.json", str(tmp_path), "--at", "1", "1"]) == 1
    assert str(tmp_path) in capsys.readouterr().err


def test_identical_floors_are_told_apart_by_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for floor, aisle in ("first", 0), ("second", 2):
        save_scene(floor, warehouse(), {"trip": down_the_aisle(aisle, (3, 6), (27, 6))})
    Path("onward.yaml").write_text("start: first.json")
    assert main(["train", "first/scene.yaml", "--site", "first", "-o", "first.json"]) == 0
    assert (
        main(["train", "second/scene.yaml", "--site", "second", "--priors", "onward.yaml", "-o", "both.json"])
        == 0
    )

    for flags, aisle in ("--site first", 0), ("--site second", 2), ("", 1):
        assert (
            main(f"plan both.json first/scene.yaml --start 3 6 --goal 27 6 -o route.csv {flags}".split()) == 0
        )
        x, y = read_paths("route.csv")["0"].T
        assert np.interp(15, x, y) == pytest.approx(AISLES[aisle], abs=1)
    assert 'fits the sites "first" and "second"' in capsys.readouterr().err

    assert (
        main(["eval", "both.json", "second/scene.yaml", "--site", "second", "--against", "first.json"]) == 0
    )
    out, err = capsys.readouterr()
    assert (
        "now followed" in out and 'first.json on second/scene.yaml: the model knows no site "second"' in err
    )
