"""`mmp` as a user runs it, in a folder that holds a generated scene."""

import inspect
import json
import shlex
import shutil
import subprocess
import sys
import time
from html.parser import HTMLParser
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mmp_planner_ros import Grid, load_model, load_scene, train
from mmp_planner_ros.cli import arguments, console, main
from mmp_planner_ros.files.maps import load_map, save_map
from mmp_planner_ros.files.model_file import model_to_json
from mmp_planner_ros.files.paths import read_paths, write_paths
from mmp_planner_ros.files.scene import save_scene
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.learning import train as training

WORLD = planted_world(0, (36, 48), resolution=0.5, layers=3)  # 24 m by 18 m
HOSTILE = '</title><script>alert(1)</script>"{{7*7}}\x1b[2J'


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """The scene, with a pillar round (12.25, 17.25) and unknown ground left of x = 1 on a map of its own."""
    folder = tmp_path_factory.mktemp("prepared")
    save_scene(folder, WORLD.grid, {str(n): route for n, route in enumerate(WORLD.routes(12))})
    write_paths(folder / "test.csv", {str(n): route for n, route in enumerate(WORLD.routes(5, seed=1))})
    occupancy = np.zeros((36, 48))
    occupancy[34, 24], occupancy[:, :2] = 100, -1
    save_map(folder / "map.yaml", WORLD.grid.geometry, occupancy)
    (folder / "mapped.yaml").write_text("map: map.yaml\nlayers: layers.npz\n")
    (folder / "onward.yaml").write_text("start: model.json\n")
    assert main(["train", f"{folder}/scene.yaml", "-o", f"{folder}/model.json", "--method", "online"]) == 0
    return folder


@pytest.fixture
def mmp(prepared, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(console, "LOG_PERIOD", 3600)
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "work"))

    def run(line, status=0):
        capsys.readouterr()
        try:
            result = main(shlex.split(line))
        except SystemExit as exit:
            result = exit.code
        said = capsys.readouterr()
        assert result == status, said.err
        return said

    return run


def contents():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


def test_train_gives_the_librarys_model_and_sums_up_the_verdicts(mmp):
    expected = train(load_scene("scene.yaml").demonstrations(), "online")
    assert model_to_json(load_model("model.json")) == model_to_json(expected)
    strays = {
        "dot": [[5, 5]],
        "leaves": [[5, 5], [40, 5]],
        "far": [[90, 5], [99, 5]],
        "farther": [[190, 5], [199, 5]],
    }
    write_paths("mixed.csv", read_paths("train.csv") | strays)
    said = mmp("train scene.yaml --paths mixed.csv --method online -o new.json").out
    assert "16 demonstrations: 12 used, 1 trimmed, 3 rejected" in said
    assert "far: rejected: it is off the grid (and 1 like it)" in said
    assert "farther: rejected" in mmp("train scene.yaml --paths mixed.csv --method online -o new.json -v").out


@pytest.mark.parametrize("method", arguments.METHODS)
def test_each_method_trains_a_model_that_beats_the_shortest_path(mmp, method):
    write_paths("few.csv", dict(list(read_paths("train.csv").items())[: 4 if method == "qp" else None]))
    mmp(f"train scene.yaml --paths few.csv --method {method} -o new.json")
    errors = json.loads(mmp("eval new.json scene.yaml --paths test.csv --json").out)["held_out"]
    assert load_model("new.json").method == method
    assert errors["learned"] < errors["shortest"]


def test_the_flags_match_what_the_methods_take():
    assert arguments.METHODS == training.METHODS
    for option in arguments.METHOD_OPTIONS:
        for method in option.methods:
            module, function = training._FITS[method]
            fit = getattr(import_module(f"mmp_planner_ros.learning.{module}"), function)
            inspect.signature(fit).bind(None, None, **{option.keyword: None})


def test_options_priors_and_the_robots_size_reach_the_model(mmp):
    Path("priors.yaml").write_text("constraints: [vibration costs at least twice mud]")
    mmp("train scene.yaml -o one.json --method batch --iterations 1 --eight-neighbours --robot-radius 0.4")
    said = mmp("train scene.yaml -o two.json --method batch --iterations 9 --priors priors.yaml").out
    assert load_model("one.json").recipe.inflation.robot_radius == 0.4
    assert not np.allclose(load_model("one.json").weights, load_model("two.json").weights)
    assert "vibration" in said


def test_plan_runs_between_the_points_asked_for_along_the_navigators_route(mmp):
    mmp("plan model.json scene.yaml --start 1.01 2.02 --goal 22.03 15.04 -o route.csv")
    (route,) = read_paths("route.csv").values()
    corners = load_model("model.json").costmap(WORLD.grid).navigator().route([1.01, 2.02], [22.03, 15.04])
    assert route[[0, -1]].tolist() == [[1.01, 2.02], [22.03, 15.04]]
    assert WORLD.cost_of(route) == pytest.approx(WORLD.cost_of(corners), rel=1e-4)
    assert np.linalg.norm(np.diff(route, axis=0), axis=1).max() < 0.501


def test_plan_keeps_the_routes_that_it_found_and_fails_for_the_rest(mmp):
    rows = ["fine,3,3,20,3", "pillar,3,3,12.25,17.25", "away,3,3,99,3", "still,3,3,3,3"]
    Path("pairs.csv").write_text("\n".join(["path_id,start_x,start_y,goal_x,goal_y", *rows]))
    warning, failure = mmp("plan model.json mapped.yaml --pairs pairs.csv -o routes.csv", 1).err.splitlines()
    assert list(read_paths("routes.csv")) == ["fine", "pillar", "still"]
    assert "the goal is blocked for path pillar" in warning
    assert "no route for 1 of 4 pairs: path away" in failure


def test_costmap_keeps_grades_walls_and_unknown_cells(mmp):
    mmp("costmap model.json mapped.yaml -o costs.yaml")
    saved = load_map("costs.yaml")
    cells, cost = saved.layers["occupancy"], load_model("model.json").costmap(WORLD.grid).cost
    assert saved.geometry == WORLD.grid.geometry
    assert np.argwhere(cells == 100).tolist() == [[34, 24]]
    assert np.isnan(cells[:, :2]).all()
    by_cost = cells[:34, 2:].ravel()[np.argsort(cost[:34, 2:], axis=None)]
    assert (np.diff(by_cost) >= 0).all() and by_cost[0] >= 1 and by_cost[-1] <= 98 and len(set(by_cost)) > 40


def test_eval_does_not_pass_taught_routes_off_as_held_out(mmp):
    document = json.loads(mmp("eval model.json scene.yaml --json").out)
    assert (document["held_out"], document["taught"]["routes"]) == (None, 12)
    said = mmp("eval model.json scene.yaml --report report.html").out
    assert "12 taught" in said and "held out" not in said and "flatters" in said
    assert "taught all of these routes" in Path("report.html").read_text(encoding="utf-8")


def test_the_report_stands_alone_puts_the_worst_first_and_keeps_names_as_text(mmp):
    Path("odd.yaml").write_text("map: map.yaml\nlayers: odd/layers.npz\n")
    save_scene("odd", Grid(WORLD.grid.geometry, {HOSTILE: WORLD.true_cost}))
    write_paths("test.csv", {**read_paths("test.csv"), HOSTILE: [[3, 3], [99, 3]]})
    assert "\x1b" not in mmp("train odd.yaml --paths train.csv --method online -o '<b>.json'").out
    document = json.loads(mmp("eval '<b>.json' odd.yaml --paths test.csv --json --report report.html").out)
    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.handle_data = lambda text: texts.append(text.strip())
    page.feed(Path("report.html").read_text(encoding="utf-8"))
    links = [value for _, attributes in tags for key, value in attributes.items() if key in ("href", "src")]
    stored = {f"#{attributes['id']}" for tag, attributes in tags if tag == "image"}
    assert links and all(link in stored or link.startswith("data:image/png") for link in links)
    assert not {"script", "link"} & {tag for tag, _ in tags}
    routes = sorted(document["sources"][0]["routes"][:5], key=lambda route: -route["learned"])
    listed = [text for text in texts if text.startswith("route ") or text == HOSTILE]
    assert listed[:6] == [HOSTILE, *(f"route {route['name']}" for route in routes)]
    assert (document["failures"], "<b>.json" in texts) == (1, True)


def test_explain_names_the_cause(mmp):
    x, y = WORLD.grid.geometry.to_metres(np.unravel_index(WORLD.true_cost.argmax(), (36, 48)))
    assert "mud" in mmp(f"explain model.json scene.yaml --at {x} {y}").out.splitlines()[2]
    assert "an obstacle here" in mmp("explain model.json mapped.yaml --at 12.25 17.25").out
    assert "unknown here, which multiplies that by 5" in mmp("explain model.json mapped.yaml --at 0.2 3").out


def test_extract_and_inspect_tell_what_is_there(mmp):
    mmp("extract scene.yaml -o found.csv")
    assert Path("found.csv").read_text() == Path("train.csv").read_text()
    assert "mud" in mmp("inspect model.json").out
    assert json.loads(mmp("inspect model.json --json").out)["steps"] == 12
    scene = json.loads(mmp("inspect scene.yaml --json").out)
    assert (scene["width"], scene["demonstrations"], scene["problems"]) == (48, 12, [])
    write_paths("centimetres.csv", {"0": [[300, 300], [900, 300]]})
    assert "check their frame and units" in mmp("inspect scene.yaml --paths centimetres.csv").out
    assert "there are no routes" in mmp("inspect map.yaml").out


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("", 2, "required: COMMAND"),
        ("train scene.yaml -o m.json --method best", 2, "online"),
        ("train scene.yaml -o ''", 2, "invalid path"),
        ("explain model.json scene.yaml --at 1,5 nan", 2, "invalid number value: '1,5'"),
        ("train scene.yaml absent.yaml -o m.json", 1, "absent.yaml: no such file"),
        ("train absent.yaml -o absent/m.json", 1, "there is no folder absent"),
        ("train map.yaml -o m.json", 1, "there are no routes"),
        ("train scene.yaml -o m.json --method online --power 2", 1, "--power needs --method batch or qp"),
        ("train scene.yaml -o m.json --robot-radius -1", 1, "must be from 0"),
        ("train scene.yaml -o train.csv", 1, "one of this command's inputs"),
        ("train scene.yaml -o ../work/layers.npz", 1, "one of this command's inputs"),
        ("train scene.yaml --priors onward.yaml -o model.json", 1, "one of this command's inputs"),
        ("eval model.json scene.yaml --report model.json", 1, "one of this command's inputs"),
        ("costmap model.json mapped.yaml -o map.yml", 1, "map.pgm is one of this command's inputs"),
        ("costmap model.json scene.yaml -o costs.png", 1, "must end in .yaml"),
        ("plan model.json scene.yaml --start 1 1 -o r.csv", 1, "give either --start"),
        ("plan scene.yaml model.json --start 1 1 --goal 2 2 -o r.csv", 1, "scene.yaml: not a model"),
        (
            "plan model.json map.yaml --start 1 1 --goal 2 2 -o r.csv",
            1,
            'map.yaml: the grid has no layer "mud"',
        ),
        (
            "plan model.json scene.yaml --start -1e-02 1 --goal 2 2 -o r.csv",
            1,
            "outside the map, which spans",
        ),
        ("plan model.json mapped.yaml --start 3 3 --goal 12.25 17.25 --tolerance 0 -o r.csv", 1, "goal"),
        ("plan model.json mapped.yaml --start 3 3 --goal 0.1 3 --avoid-unknown -o r.csv", 1, "goal"),
        ("explain model.json scene.yaml --at 30 1", 1, "spans x 0.0 to 24.0 and y 0.0 to 18.0 m"),
    ],
)
def test_failure_is_one_line_and_changes_no_file(mmp, line, status, cause):
    before = contents()
    (message,) = mmp(line, status).err.splitlines()
    assert cause in message
    assert contents() == before


def test_routes_can_go_to_stdout_in_any_locale(mmp):
    Path("log").write_text("earlier\n")
    command = f"PYTHONIOENCODING=ascii {shlex.quote(sys.executable)} -m mmp_planner_ros"
    plan = "plan model.json scene.yaml --start 1 1 --goal 1 1 -o /dev/stdout"
    subprocess.run(f"{command} train --help && {command} {plan} >> log", shell=True, check=True)
    assert Path("log").read_text() == "earlier\npath_id,x,y\n0,1.0,1.0\n0,1.0,1.0\n"


def test_a_recording_is_never_overwritten(mmp):
    Path("drive.mcap").write_text("a day's work")
    assert "never overwritten" in mmp("train scene.yaml -o drive.mcap", 1).err


def test_inspect_says_what_any_input_file_is(mmp):
    assert "12 routes" in mmp("inspect train.csv").out
    Path("pairs.txt").write_text("start_x;start_y;goal_x;goal_y\n1;1;9;9\n")
    assert json.loads(mmp("inspect pairs.txt --json").out)["kind"] == "pairs"
    assert "give map.yaml" in mmp("inspect map.pgm").out
    Image.fromarray(np.zeros((3, 5), np.float32)).save("heights.tif")
    assert "a TIFF image of 5 × 3 pixels" in mmp("inspect heights.tif").out
    np.savez("more.npz", mud=np.ones((2, 3)), plane_id=np.ones((2, 3)))
    assert "left out, as an id" in mmp("inspect more.npz").out
    Path("notes.txt").write_text("to do\n")
    assert "not a bag, a scene" in mmp("inspect notes.txt", 1).err


def test_a_terminal_gets_a_bar_that_is_erased(monkeypatch, capsys):
    monkeypatch.setattr(console, "TERMINAL_PERIOD", 0.001)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = ""
    with console.attached():
        console.progress("learning")(0.6)
        while "60%|" not in shown:
            time.sleep(0.001)
            shown += capsys.readouterr().err
    shown += capsys.readouterr().err
    assert "\n" not in shown and not shown.split("\r")[-2].strip()


def test_long_work_shows_progress_even_while_it_reports_none(monkeypatch, capsys):
    monkeypatch.setattr(console, "LOG_PERIOD", 0.001)
    shown = ""
    with console.attached():
        console.progress("learning")(0.6)
        while shown.count(" s, learning: 60%\n") < 2:
            time.sleep(0.001)
            shown += capsys.readouterr().err
    assert "\r" not in shown


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("--help", {"numpy", "yaml", "tqdm"}),
        (
            "plan model.json scene.yaml --start 1 1 --goal 9 9 -o r.csv",
            {"scipy", "sklearn", "rosbags", "jinja2"},
        ),
        (
            "train scene.yaml --method online -o m.json",
            {"sklearn", "rosbags", "jinja2", "matplotlib", "rclpy"},
        ),
    ],
)
def test_a_command_imports_only_what_it_needs(mmp, line, unneeded):
    command = [sys.executable, "-X", "importtime", "-m", "mmp_planner_ros", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {entry.split()[-1].partition(".")[0] for entry in log.splitlines()}
    assert "argparse" in imported and not imported & unneeded
