"""The README and docs/ are true: their examples run, and their flags, limits and links exist.

Each page is followed from top to bottom in a folder of its own, which starts with the files of `site`.
Python blocks and the `mmp` lines of shell blocks are run. A YAML block that begins with a comment such as
`# priors.yaml` is saved under that name and read, and a CSV block is read.
"""

import inspect
import json
import re
import shlex
import shutil
from dataclasses import astuple
from pathlib import Path

import aerial_images
import numpy as np
import pytest
import yaml

import mmp_planner_ros
from mmp_planner_ros import Geometry, Grid, limits, load_scene, save_scene
from mmp_planner_ros.cli import arguments, main
from mmp_planner_ros.demo.recording import Event, Messages, tour, write_bag
from mmp_planner_ros.features.inflation import Inflation
from mmp_planner_ros.files.maps import save_map
from mmp_planner_ros.files.paths import read_pairs, read_paths, write_paths
from mmp_planner_ros.files.priors_file import load_priors
from mmp_planner_ros.generated.world import World
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.grids.pixels import encode_image
from mmp_planner_ros.planning.navigate import Navigator
from mmp_planner_ros.store.history import History
from mmp_planner_ros.store.store import Store

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
COMMANDS = arguments.parser()._subparsers._group_actions[0].choices
FLAGS = {name: set(command._option_string_actions) for name, command in COMMANDS.items()}
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def spans(text):
    """The inline code, and the lines of shell blocks."""
    shell = [line for kind, body in BLOCK.findall(text) if kind == "sh" for line in body.splitlines()]
    return re.findall(r"`([^`]+)`", BLOCK.sub("", text)) + [line.strip() for line in shell]


def drive(world, seed):
    messages = Messages()
    yield Event(100, "/map", messages.occupancy_grid(100, world.grid))
    for tick, (x, y) in enumerate(tour(world, 50, seed)[::2].tolist()):
        stamp = 100 + tick / 10
        yield Event(stamp, "/odom", messages.odometry(stamp, Pose(x, y), "map"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A room of 20 m by 12 m with a pillar, as a map, a scene, routes, two bags, two stores and a model."""
    folder, geometry = tmp_path_factory.mktemp("site"), Geometry((48, 80), 0.25)
    occupancy, cost = np.zeros(geometry.shape), np.ones(geometry.shape)
    occupancy[28:34, 36:42], cost[24:38, 32:46] = 100, np.inf
    world = World(Grid(geometry, {"occupancy": occupancy}), cost)
    save_map(folder / "map.yaml", geometry, occupancy)
    save_scene(folder, world.grid, dict(zip("abc", world.routes(3))))
    write_paths(folder / "test.csv", dict(zip("def", world.routes(3, seed=1))))
    (folder / "pairs.csv").write_text("path_id,start_x,start_y,goal_x,goal_y\n0,2,1.5,18,7\n")
    (folder / "overhead.png").write_bytes(encode_image(np.zeros((48, 80, 3), np.uint8)))
    for seed, name in enumerate(["drive", "another_drive"]):
        write_bag(folder / name, drive(world, seed))
    aerial_images.write_example(folder)
    assert main(["train", f"{folder}/scene.yaml", "--method", "online", "-o", f"{folder}/model.json"]) == 0
    shutil.copy(folder / "model.json", folder / "in_service.json")
    for name, trip in zip(["robot_a", "robot_b"], world.demonstrations(2)):
        history = History(Store(folder / name))
        history.learn(trip)
        history.store.folder.close()
    return folder


def follow(text):
    namespace = {}
    for kind, body in BLOCK.findall(text):
        body = inspect.cleandoc("\n" + body) + "\n"
        if kind == "python":
            exec(body, namespace)
        elif kind == "sh":
            for line in re.findall(
                r"^(?:ros2 run mmp_planner_ros )?mmp (.*)", body.replace("\\\n", ""), re.M
            ):
                assert main(shlex.split(line, comments=True)) == 0, line
        elif kind == "csv":
            Path("example.csv").write_text(body, encoding="utf-8")
            assert (read_pairs if "goal_x" in body else read_paths)("example.csv")
        elif kind == "yaml":
            keys = set(yaml.safe_load(body))
            if named := re.match(r"# (\w+\.yaml)\n", body):
                Path(named[1]).write_text(body, encoding="utf-8")
                (load_scene if keys & {"image", "overhead", "map", "layers"} else load_priors)(named[1])


@pytest.mark.parametrize("page", [name for name in PAGES if name != "first-route.md"])
def test_the_examples_run(page, site, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(site, tmp_path / "site"))
    follow(read(PAGES[page]))


def test_the_first_route_needs_no_other_file_and_beats_the_shortest_path(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    follow(read("first-route.md"))
    capsys.readouterr()
    main(["eval", "model.json", "new_park/scene.yaml", "--json"])
    errors = json.loads(capsys.readouterr().out)["held_out"]
    assert errors["learned"] < errors["shortest"] / 3


@each_page
def test_the_commands_and_flags_that_it_mentions_exist(page):
    ours = set().union(*FLAGS.values())
    others = {"--include-hidden-topics", "--clock", "--write"}  # of ros2 bag, and of the benchmarks
    for span in spans(read(page)):
        flags = set(re.findall(r"(?<!\S)--?[a-z][\w-]*", span))
        if command := re.match(r"mmp ([a-z]+)", span):
            assert flags <= FLAGS[command[1]], span
        elif span.startswith("--"):
            assert flags <= ours | others, span
        for method in re.findall(r"--method ([a-z]+)", span):
            assert method in arguments.METHODS, span
        for target in re.findall(r"^make ([\w-]+)", span):
            assert f"\n{target}:" in (ROOT / "Makefile").read_text(), span
        for file in re.findall(r"(?<![\w/])(?:benchmarks|config|launch|scripts|test)/[\w/]+\.[\w.]+", span):
            assert (ROOT / file).exists(), span


@each_page
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", read(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(target)), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                link
            )


def test_the_reference_has_every_flag_and_the_true_defaults():
    text = read("cli.md")
    assert set().union(*FLAGS.values()) - set(re.findall(r"--?[a-z][\w-]*", text)) == {"-h", "--help"}
    assert all(f"\n## {command}\n" in text for command in COMMANDS)
    for option in arguments.METHOD_OPTIONS:
        methods = re.search(rf"^\| `{option.flag}\b[^|]*\|([^|]*)", text, re.MULTILINE)[1]
        assert tuple(re.findall(r"\w+", methods)) == option.methods
    robot = "`robot_radius` {:g}, `inflation_radius` {:g} and `cost_scaling_factor` {:g}"
    assert robot.format(*astuple(Inflation())) in text
    assert f"{inspect.signature(Navigator).parameters['tolerance'].default} by default" in text


def test_the_python_page_has_every_public_name_with_keywords_that_it_takes():
    text = read("python.md")
    assert [name for name in mmp_planner_ros.__all__ if not re.search(rf"\b{name}\b", text)] == []
    signatures = re.findall(r"`(\w+)\(([\w=, ]+)\)`", text)
    assert len(signatures) > 5
    for name, listed in signatures:
        takes = inspect.signature(getattr(mmp_planner_ros, name)).parameters
        assert set(re.findall(r"\w+", listed)) <= set(takes), name


def test_the_limits_are_all_stated_and_true():
    units = {"": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9}
    rows = re.findall(r"\| ([\d,.]+) ?(\w*) \| `(MAX_\w+)` \|", read("limits.md"))
    stated = {name: round(float(amount.replace(",", "")) * units[unit]) for amount, unit, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
