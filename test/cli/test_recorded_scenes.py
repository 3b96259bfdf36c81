"""A bag's or a store's terrain as SCENE."""

import numpy as np
import pytest

from mmp_planner_ros import Demonstration, save_model, train
from mmp_planner_ros.cli import main
from mmp_planner_ros.demo.recording import rolling_drive, write_bag
from mmp_planner_ros.files.paths import read_paths
from mmp_planner_ros.generated.planted import planted_world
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
