import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files.model_file import model_to_json, save_model
from mmp_planner_ros.files.priors_file import load_priors
from mmp_planner_ros.files.scene import save_scene
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.learning.train import train

WORLD = planted_world(0, (20, 24))
FULL = """\
weights: {mud: 2e3, grip: -0.5}
poor_regions:
  - {at: [1, 2], radius: 0.5}
  - polygon: [[0, 0], [1, 0], [1, 1]]
scene: scene.yaml
terrains:
  bog: {mud: 0.002}
  tall grass: {at: [1.5, 4]}
  road: [{at: [5, 1], radius: 0.3}, {at: [5, 2]}]
constraints:
  - Tall grass costs at least twice road.
  - bog >= 3 * road
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_scene(tmp_path_factory.mktemp("priors"), WORLD.grid).parent


def load(folder, text):
    (folder / "priors.yaml").write_text(text, encoding="utf-8")
    return load_priors(folder / "priors.yaml")


def test_a_file_with_every_kind_trains(folder):
    priors = load(folder, FULL)
    assert priors.weights == {"mud": 2000, "grip": -0.5}
    assert [region.corners.mean(axis=0).round(2).tolist() for region in priors.poor_regions] == [
        [1, 2],
        [0.67, 0.33],
    ]
    report = priors.report(train(WORLD.demonstrations(3), "batch", priors=priors))
    assert (np.array([float(line.split(" is ")[1].split()[0]) for line in report]) >= [2, 3]).all()


def test_an_earlier_model_is_found_beside_the_file(folder):
    model = train(WORLD.demonstrations(2), "online")
    save_model(model, folder / "earlier.json")
    assert model_to_json(load(folder, "start: earlier.json").start) == model_to_json(model)
    with pytest.raises(MmpError, match="not both"):
        load(folder, "start: earlier.json\nweights: {mud: 1}")


@pytest.mark.parametrize(
    ("text", "ratio"),
    [
        ("grass >= 2 * road", 2),
        ("grass>=2.5*road", 2.5),
        ("grass ≥ 2 × road", 2),
        ("grass >= 2x road", 2),
        ("grass >= 2 road", 2),
        ("grass >= road * 2", 2),
        ("grass >= road*2", 2),
        ("grass >= road", 1),
        ("road <= 0.25 * grass", 4),
        ("grass costs at least twice what road does", 2),
        ("grass  Costs At Least three times as much as road", 3),
        ("grass costs at least 1.5 times road", 1.5),
        ("grass costs at least as much as road", 1),
        ("road costs at most half grass", 2),
    ],
)
def test_a_constraint_reads_as_it_is_said(folder, text, ratio):
    (rule,) = load(folder, f"constraints:\n  - {text}").constraints
    assert (rule.costlier, rule.ratio, rule.cheaper) == ("grass", ratio, "road")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("constraint: [a >= b]", '"constraint" is not a kind of prior knowledge'),
        ("constraints:\n- a > b", 'line 2: write "grass costs at least twice road"'),
        ("constraints:\n- a >= b >= c", "line 2: write"),
        ("constraints:\n- a >= 1,5 * b", "line 2: .*decimal point"),
        ("constraints:\n- a >= -2 * b", "line 2: a ratio must be from"),
        ("constraints:\n- a >= b + 3", 'line 2: "b \\+ 3" is not among the terrains'),
        ("constraints:\n- a >= 3", "line 2: .*two terrains"),
        ("constraints: [a >= 2 * b, b >= a]", 'contradictory constraints: "a >= 2 \\* b" and "b >= a"'),
        ("weights: {mud: 0,5}", 'line 1: "5" has no value'),
        ("weights:\n  mud: 1\n  mud: 2", 'line 3: "mud" is given twice'),
        ("weights: {mud: .nan}", "expected a number"),
        ("weights: [mud]", "expected `name: value`"),
        ("terrains: {road: 3}", "a terrain is a spot"),
        ("terrains: {road: {at: [1, 2]}}", 'needs "scene"'),
        (
            "scene: scene.yaml\nterrains: {road: {at: [100, 2]}}",
            "line 2: it is outside the scene, which spans x 0.0 to 6.0",
        ),
        ("scene: absent.yaml", "absent.yaml: no such file"),
        ("poor_regions: [{at: [1, 2]}]", "a region is"),
        ("poor_regions: [{at: [1,5, 2], radius: 1}]", "a point is two numbers"),
        ("poor_regions: [{polygon: [[0, 0], [1, 1]]}]", "three corners"),
        ("constraints: [" + "a >= b, " * 101 + "]", "too many entries"),
    ],
)
def test_a_mistake_is_named(folder, text, message):
    with pytest.raises(MmpError, match=message):
        load(folder, text)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.integers(0, len(FULL)), st.integers(0, 8), st.text("[]{}:,-*&>= \n.e019at", max_size=4))
def test_a_damaged_file_loads_or_gives_one_line(folder, at, lost, typed):
    try:
        assert len(load(folder, FULL[:at] + typed + FULL[at + lost :]).poor_regions) <= 3
    except MmpError as error:
        assert len(str(error).splitlines()) == 1
