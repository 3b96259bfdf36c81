"""Accuracy on a small real sample must not fall back. docs/accuracy.md has the full figures."""

import numpy as np
import pytest
from real_data import DATA

from mmp_planner_ros import evaluate, load_scene, read_demonstrations, train

pytestmark = pytest.mark.skipif(not (DATA / "sites").exists(), reason="no real data: set MMP_DATA")


def routes(folder, split):
    return load_scene(DATA / folder / "scene.yaml", paths=DATA / folder / f"{split}.csv").demonstrations()


def error(model, demonstrations):
    return np.mean([route.errors.learned for route in evaluate(model, demonstrations).routes])


def followed(model, demonstrations):
    return np.mean([route.followed for route in evaluate(model, demonstrations).routes])


def test_walkers_on_three_campus_scenes():
    scenes = [f"campus/{name}" for name in ("bookstore_2", "deathCircle_1", "hyang_6")]
    assert np.mean([error(train(routes(scene, "train")), routes(scene, "test")) for scene in scenes]) < 1.1


def test_a_driver_who_keeps_left_in_one_building():
    model = train(read_demonstrations(DATA / "buildings/seattle/drive"))
    assert error(model, routes("buildings/seattle", "test")) < 0.13


@pytest.mark.parametrize("method", ["auto", "online"])
def test_a_tour_of_one_site(method):
    site = "sites/warehouse"
    model = train(read_demonstrations(DATA / site / "drive"), method)
    assert followed(model, routes(site, "train")) == 1
    assert min(followed(model, routes(site, kind)) for kind in ("changed", "unchanged")) >= 0.85


@pytest.mark.parametrize("method", ["auto", "online"])
def test_one_or_two_routes_are_no_worse_than_none(method):
    given, test = (routes("campus/bookstore_0", split) for split in ("train", "test"))
    results = [evaluate(train(given[at : at + 1 + at % 2], method), test).held_out for at in range(8)]
    assert np.mean([each.learned / each.untrained for each in results]) < 1.05
