import json

import numpy as np

from mmp_planner_ros import Demonstration, save_model, save_scene, train
from mmp_planner_ros.cli import main
from mmp_planner_ros.generated.warehouse import down_the_aisle, warehouse

SITE = warehouse()
SHORT_CUT, DETOUR, ELSEWHERE = (
    down_the_aisle(aisle, (3, y), (27, y)) for aisle, y in ((1, 6), (2, 6), (3, 14))
)


def test_eval_says_which_plans_change_and_when_learning_made_things_worse(tmp_path, capsys):
    for name, route in ("old", ELSEWHERE), ("new", DETOUR):
        save_model(train([Demonstration(route, SITE)]), tmp_path / f"{name}.json")
    routes = {"straight on": SHORT_CUT + 0.1, "north": np.add(ELSEWHERE, 0.1)}
    scene = save_scene(tmp_path / "scene", SITE, routes)
    command = ["eval", str(tmp_path / "new.json"), str(scene), "--against", str(tmp_path / "old.json")]

    assert not main([*command, "--report", str(tmp_path / "report.html")])
    said, page = capsys.readouterr().out, (tmp_path / "report.html").read_text()
    assert said.startswith("Learning made things worse") and "Learning made things worse" in page
    assert "1 of the 2 plans" in said and "straight on  no longer followed" in said
    assert "1 of 2 plans change" in page

    assert not main([*command, "--json"])
    (change,) = json.loads(capsys.readouterr().out)["sources"][0]["changes"]
    assert (change["name"], change["change"]) == ("straight on", "no longer followed") and change[
        "longer"
    ] > 2


def test_train_ends_with_how_many_trips_it_follows_after_the_last_step(tmp_path, capsys):
    scene = save_scene(tmp_path / "scene", SITE, {"old": SHORT_CUT, "new": DETOUR, "other": ELSEWHERE})
    for method in "auto", "online":
        assert not main(["train", str(scene), "--method", method, "-o", str(tmp_path / "model.json")])
        said = capsys.readouterr().out
        assert said.endswith("The planner follows 2 of 3 trips\n") and "conflicts with new" in said
