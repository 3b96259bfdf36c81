import numpy as np
import pytest

from mmp_planner_ros import Geometry, Grid, MmpError
from mmp_planner_ros.features.spec import FeatureSpec
from mmp_planner_ros.generated.landscape import landscape

ROUTE = np.array([[0.5, 0.5], [2.5, 1.5]])


def features_of(resolution=0.1, **layers):
    grid = Grid(Geometry(next(iter(layers.values())).shape, resolution), layers)
    features = FeatureSpec().grown(grid, ROUTE).apply(grid)
    return features, dict(zip(features.names, features.values))


def ramp(resolution, grade=0.2):
    return np.tile(grade * np.arange(0, 6, resolution), (round(4 / resolution), 1))


@pytest.mark.parametrize("resolution", [0.05, 0.1, 0.2])
def test_slope_is_metric_and_height_is_no_feature(resolution):
    _, low = features_of(resolution, elevation=ramp(resolution))
    _, high = features_of(resolution, elevation=ramp(resolution) + 300, upper_bound=ramp(resolution) + 301)
    middle = round(2 / resolution), round(3 / resolution)
    assert low["slope@0.4m"][middle] == pytest.approx(np.arctan(0.2), rel=0.01)
    assert low["step@0.1m"][middle] == pytest.approx(0, abs=1e-4)
    assert high.keys() == low.keys()
    assert all(np.allclose(high[name], low[name], atol=1e-3) for name in low)


def test_a_kerb_is_a_step_and_gravel_is_rough():
    height = np.zeros((40, 60))
    height[:, 30:] = 0.12
    height[:, :12] += np.random.default_rng(0).normal(0, 0.02, (40, 12))
    _, found = features_of(elevation=height)
    assert found["step@0.1m"][20, 30] > 0.05 > 100 * found["step@0.1m"][20, 45]
    assert found["roughness@0.1m"][20, 5] > 0.005 > 100 * found["roughness@0.1m"][20, 45]


def test_a_gap_amid_data_is_a_hole_and_one_at_the_edge_is_unseen():
    height = ramp(0.1)
    height[20:24, 20:24] = np.nan
    height[:, 50:] = np.inf
    features, found = features_of(elevation=height)
    assert (features.missing == ~np.isfinite(height)).all()
    assert np.argwhere(features.holes).tolist() == np.argwhere(np.isnan(height)).tolist()
    assert found["slope@0.1m"][19, 22] == pytest.approx(0.2, abs=0.15)


def test_classes_are_one_hot_and_the_recipe_grows_with_them():
    first = Grid(Geometry((2, 3), 1), {"terrain_class": [[7, 7, 2], [2, 2, 2]]})
    second = Grid(first.geometry, {"terrain_class": [[7, 5, 2], [2, 2, 2]]})
    recipe = FeatureSpec().grown(first, ROUTE)
    assert recipe.names == ("terrain_class=2", "terrain_class=7")
    assert recipe.apply(first).values[:, 0].tolist() == [[0, 0, 1], [1, 1, 0]]
    assert recipe.apply(second).missing[0].tolist() == [False, True, False]
    assert recipe.grown(second, ROUTE).classes == {"terrain_class": (2, 5, 7)}


def test_layers_are_matched_by_name_and_a_missing_one_is_named():
    geometry, a, b = Geometry((2, 3), 1), np.zeros((2, 3)), np.ones((2, 3))
    recipe = FeatureSpec().grown(Grid(geometry, {"a": a, "b": b, "blank": a * np.nan}), ROUTE)
    assert recipe.apply(Grid(geometry, {"b": b, "a": a})).values[:, 0, 0].tolist() == [0, 1]
    with pytest.raises(MmpError, match=r'no layer "b".*It has: a, c'):
        recipe.apply(Grid(geometry, {"a": a, "c": b}))


def test_imagery_changes_little_with_exposure():
    layers = landscape(0, (120, 160)).grid.layers
    day, _ = features_of(0.25, **layers)
    dusk, _ = features_of(0.25, **{name: 0.7 * layer for name, layer in layers.items()})
    change = np.abs(day.values - dusk.values).mean(axis=(1, 2)) / day.values.std(axis=(1, 2))
    assert change.max() < 0.25


@pytest.mark.parametrize("mark", [np.nan, -np.inf, 3e38])
def test_features_for_one_use_are_the_same_and_leave_the_grid_alone(mark):
    a, b = np.random.default_rng(0).random((2, 30, 40), np.float32)
    a[11, 17] = mark
    grid = Grid(Geometry((30, 40), 0.1), {"a": a, "b": b}).crop((slice(2, 25), slice(3, 37)))
    recipe, weights, window = FeatureSpec(("a", "b")), np.array([2.0, -3.0]), (slice(5, 20), slice(9, 30))
    stacked, listed = (recipe.apply(grid, once=once).crop(window) for once in (False, True))
    assert np.argwhere(listed.missing).tolist() == np.argwhere(stacked.missing).tolist() == [[4, 5]]
    np.testing.assert_array_equal(listed.at(np.arange(300)), stacked.at(np.arange(300)))
    np.testing.assert_allclose(listed.weighted_sum(weights), stacked.weighted_sum(weights), atol=1e-6)
    np.testing.assert_equal(a[11, 17], np.float32(mark))
