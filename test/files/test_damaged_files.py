"""However a file is damaged, its reader gives something usable or one line that names it.

MMP_FUZZ multiplies the number of trials.
"""

import json
import os
import random
import re

import numpy as np
import pytest
from every_term import model_with_every_term

from mmp_planner_ros import load_model, load_scene, save_model
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files.maps import save_map
from mmp_planner_ros.files.paths import read_pairs
from mmp_planner_ros.files.scene import save_scene
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids.pixels import encode_image

TRIALS = 150 * int(os.environ.get("MMP_FUZZ", "1"))
TOKENS = rb'''0 -1 1e999 1e-999 nan ~ [] {} [[ " ' , ; : # * &a *a !!set "\0" "\ud800"'''
ODD_VALUES = [None, True, -1, 0, 2**70, 1e30, -1e30, 1e-30, 0.5, "", "x", [], [[]], {}, {"x": 1}, [1e30] * 3]


def damaged(content, chance):
    """A few bytes or words changed, lost or repeated."""
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(content) + 1)
        word = re.compile(rb"[\w.]*").match(content, at).end()
        content = chance.choice(
            [
                content[:at],
                content[:at] + chance.randbytes(1) + content[at + 1 :],
                content[:at] + content[at + chance.randint(1, 12) :],
                content[:at] + content[chance.randint(0, at) :],
                content[:at] + chance.choice([*TOKENS.split(), b"\n", b"\r", b"\0", b"\t"]) + content[word:],
            ]
        )
    return content


def with_an_odd_value(node, chance):
    """A JSON document with one value, at any depth, replaced or removed."""
    if not node or not isinstance(node, dict | list) or chance.random() < 0.15:
        return chance.choice(ODD_VALUES)
    node = node.copy()
    key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if chance.random() < 0.1:
        del node[key]
    else:
        node[key] = with_an_odd_value(node[key], chance)
    return node


def count_refusals(file, versions, read):
    refusals = 0
    for content in versions:
        file.write_bytes(content)
        try:
            read()
        except MmpError as error:
            assert str(error).startswith(os.sep) and "\n" not in str(error)
            refusals += 1
    return refusals


@pytest.mark.parametrize(
    "name", ["scene.yaml", "map.yaml", "map.pgm", "above.png", "layers.npz", "train.csv", "pairs.csv"]
)
def test_a_damaged_scene(tmp_path, name):
    world = planted_world(0, (6, 8), layers=2)
    scene = save_scene(tmp_path, world.grid, dict(zip("ab", world.routes(2))))
    save_map(tmp_path / "map.yaml", world.grid.geometry, world.true_cost)
    (tmp_path / "above.png").write_bytes(encode_image(np.arange(144, dtype=np.uint8).reshape(6, 8, 3)))
    (tmp_path / "pairs.csv").write_text("path_id;start_x;start_y;goal_x;goal_y\n0;1,5;2;3;4\n1;5;6;7;8,25\n")
    scene.write_text(scene.read_text() + "map: map.yaml\noverhead: above.png\n")

    def read():
        loaded = load_scene(scene)
        assert not any(np.isinf(layer).any() for layer in loaded.grid.layers.values())
        for points in (*loaded.paths.values(), *read_pairs(tmp_path / "pairs.csv").values()):
            assert points.shape[1] == 2 and np.isfinite(points).all()

    read()
    content, chance = (tmp_path / name).read_bytes(), random.Random(name)
    assert (
        count_refusals(tmp_path / name, (damaged(content, chance) for _ in range(TRIALS)), read) > TRIALS / 10
    )


@pytest.mark.filterwarnings("error")
def test_a_damaged_model_is_refused_or_still_gives_positive_finite_costs(tmp_path):
    model, (first, *_) = model_with_every_term()
    file = tmp_path / "model.json"
    save_model(model, file)

    def read():
        model = load_model(file)
        if set(model.recipe.layers) <= set(first.grid.layers):
            costmap = model.costmap(first.grid)
            assert np.isfinite(costmap.cost).all() and costmap.cost.min() > 0
            assert 0 < costmap.cheap <= costmap.neutral <= costmap.dear < np.inf
            costmap.navigator()  # which checks costs and drift as the plugin does

    read()
    content, chance = file.read_bytes(), random.Random(0)
    whole = json.loads(content)

    def versions():
        for _ in range(TRIALS // 2):
            yield damaged(content, chance)
            yield json.dumps(with_an_odd_value(whole, chance)).encode()
            factor = {**whole["factor"], "terms": with_an_odd_value(whole["factor"]["terms"], chance)}
            yield json.dumps({**whole, "factor": factor}).encode()

    assert count_refusals(file, versions(), read) > TRIALS / 2
