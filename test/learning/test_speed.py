"""Speed, learned from generated drives whose rule is known."""

from dataclasses import replace

import numpy as np
import pytest
from timed_trips import ALONG, HALL, slow_zone, timed

from mmp_planner_ros import Demonstration, Geometry, Grid, train
from mmp_planner_ros.demonstrations.polyline import resample
from mmp_planner_ros.files.model_file import model_from_json, model_to_json
from mmp_planner_ros.generated.world import smooth_noise
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.grids.resample import placed
from mmp_planner_ros.learning.online import step

METHODS = pytest.mark.parametrize("method", ["online", "auto"])


def speeds(model, grid, points):
    return model.speed_of(model.recipe.apply(grid))[grid.geometry.index(points)]


def steady(points):
    return np.ones(len(points))


@METHODS
def test_a_slow_zone_belongs_to_its_site_and_the_ends_of_trips_are_not_slow(method):
    trips = [timed(HALL, route, slow_zone) for route in (ALONG, np.add(ALONG[::-1], (0, 0.2)))]
    model = model_from_json(model_to_json(train(trips, method)))
    spots = np.array([(x, 3.0) for x in (2, 6, 13.1, 15, 16.9, 24, 28)] + [(15, 4.2)])
    np.testing.assert_allclose(speeds(model, HALL, spots), slow_zone(spots), atol=0.05)

    pose = Pose(-7, 12, 0.6)
    remapped = Grid(placed(HALL.geometry, pose), HALL.layers)
    np.testing.assert_allclose(speeds(model, remapped, pose.apply(spots)), slow_zone(spots), atol=0.05)
    assert speeds(replace(model, locations=()), HALL, spots).min() > 0.9


def test_a_wait_and_one_slow_pass_among_others_are_not_preferences():
    waited = timed(HALL, ALONG, lambda at: np.where(abs(at[:, 0] - 10) < 0.03, 0.0, 1.0))
    waited = replace(waited, stamps=waited.stamps + 3 * (waited.points[:, 0] > 10.01))
    assert speeds(train([waited], "online"), HALL, resample(ALONG, 0.5)).min() > 0.9
    passes = [
        timed(HALL, ALONG + np.array([0, n / 20]), rule) for n, rule in enumerate([steady] * 2 + [slow_zone])
    ]
    model = train(passes, "online")
    assert speeds(model, HALL, resample(ALONG, 0.5)).min() > 0.9
    for _ in range(3):  # but the teacher may change their mind
        model = step(model, passes[-1]).model
    assert speeds(model, HALL, (15, 3)) < 0.4


def field(seed):
    """Heights that are rough in patches, and the speed of a teacher who slows on those."""
    random, geometry = np.random.default_rng(seed), Geometry((160, 160), 0.25)
    rough = smooth_noise(random, geometry.shape, 16)
    rough = rough > np.percentile(rough, 65)
    heights = smooth_noise(random, geometry.shape, 40) / 4 + rough * random.normal(0, 0.04, rough.shape)
    return Grid(geometry, {"elevation": heights}), lambda at: np.where(rough[geometry.index(at)], 0.5, 1.5)


@METHODS
def test_slowing_on_rough_terrain_carries_over_to_another_world(method):
    (grid, rule), (other, others_rule) = field(0), field(1)
    model = train([timed(grid, [(2, y), (38, 40 - y)], rule) for y in range(4, 40, 6)], method)
    spots = np.random.default_rng(0).uniform(2, 38, (2000, 2))
    learned, wanted = speeds(model, other, spots), others_rule(spots)
    ring = 1.5 * np.array(
        [(np.cos(turn), np.sin(turn)) for turn in range(13)]
    )  # the teacher brakes within it
    clear = (wanted > 1) & (others_rule(spots[:, None] + ring) > 1).all(axis=1)
    rough, smooth = learned[wanted < 1].mean(), learned[clear].mean()
    print(f"{rough:.2f} m/s on rough terrain, and {smooth:.2f} m/s well away from it")
    assert abs(rough - 0.5) < 0.1 and abs(smooth - 1.5) < 0.15


def test_terrain_unlike_any_driven_gets_the_teachers_slow_speed():
    mud = np.zeros((60, 300))
    mud[:, 130:170], mud[45:, :50], mud[45:, 250:] = 1, 5, np.nan
    grid = Grid(Geometry(mud.shape, 0.1), {"mud": mud})
    model = train([timed(grid, ALONG, slow_zone)], "online")
    np.testing.assert_allclose(
        speeds(model, grid, [(2, 5.5), (28, 5.5), (8, 5.5)]), [0.35, 0.35, 1], atol=0.06
    )


def test_speed_outlasts_a_new_layer():
    model = train([timed(HALL, ALONG, slow_zone)], "online")
    richer = Grid(HALL.geometry, {**HALL.layers, "class": np.indices(HALL.geometry.shape)[1] // 150})
    model = step(model, timed(richer, ALONG[::-1], slow_zone)).model
    np.testing.assert_allclose(speeds(model, richer, [(6, 3), (15, 3), (24, 3)]), [1, 0.35, 1], atol=0.06)


@pytest.mark.parametrize("tick", [None, 0, 1e-6, -1, 100, np.nan])
def test_stamps_that_are_no_drive_teach_no_speed(tick):
    points = resample(ALONG, 0.1)
    stamps = None if tick is None else 1e9 + tick * np.arange(len(points))
    model = train([Demonstration(points, HALL, stamps=stamps)], "online")
    assert model.steps == 1 and model.speed is None
