"""A released model must give the same costs for ever: its features are part of the format."""

from pathlib import Path

import numpy as np
import pytest

from mmp_planner_ros import Geometry, Grid, MmpError, load_model
from mmp_planner_ros.files.model_file import VERSION, model_from_json

SAMPLES = Path(__file__).with_name("samples")
PROBES = [2, 11, 17, 21], [3, 25, 9, 18]


def ground():
    y, x = np.mgrid[0:24, 0:32] / 4
    waves = [np.sin(x * (1 + n / 3) + n) * np.cos(y * (2 - n / 4)) for n in range(6)]
    layers = {name: 120 + 60 * wave for name, wave in zip(("red", "green", "blue"), waves)}
    layers |= {
        "elevation": waves[3] / 5,
        "mud": waves[4],
        "class": (waves[5] > 0.1) * 3,
        "occupancy": 100 * (x == 0),
    }
    return Grid(Geometry((24, 32), 0.25), layers)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_model_of_each_format_version_gives_the_costs_that_it_gave(version):
    costmap = load_model(SAMPLES / f"model-{version}.json").costmap(ground())
    found = np.column_stack([costmap.cost[PROBES], costmap.drift[PROBES]])
    assert found == pytest.approx(np.loadtxt(SAMPLES / f"model-{version}.costs"), rel=2e-3, abs=1e-4)


def test_a_model_from_a_later_release_is_refused_by_its_version():
    text = (SAMPLES / "model-1.json").read_text().replace('"version": 1', f'"version": {VERSION + 1}')
    with pytest.raises(MmpError, match=f"format version {VERSION + 1}"):
        model_from_json(text)
