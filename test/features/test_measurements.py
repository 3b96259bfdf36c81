import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from mmp_planner_ros import Demonstration, Geometry, Grid, train
from mmp_planner_ros.features.measurements import why_no_measurement
from mmp_planner_ros.features.spec import FeatureSpec

GEOMETRY = Geometry((80, 120), 0.1)
ROUTE = np.array([[1.0, 4.0], [11.0, 4.0]])
ROWS, COLS = np.indices(GEOMETRY.shape)


def field(seed):
    """Smooth, from 0 to 1."""
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=GEOMETRY.shape), 5)
    return (noise - noise.min()) / np.ptp(noise)


def patches(count):
    seeds = np.random.default_rng(0).random((count, 2)) * GEOMETRY.shape
    return np.hypot(ROWS[..., None] - seeds[:, 0], COLS[..., None] - seeds[:, 1]).argmin(axis=-1)


GROUND = field(0)
BUSHES = np.maximum(field(1) - 0.6, 0) * 4
RGB = sum((255 * field(seed)).astype(np.uint32) << shift for seed, shift in enumerate((16, 8, 0)))


@pytest.mark.parametrize(
    ("name", "layer", "datum", "kind"),
    [
        ("elevation_min", GROUND - 0.01, 0, "height"),
        ("maxZ", GROUND + BUSHES, 0, "height"),
        ("zmax", 3 * field(2), 0, "height"),
        ("upper_bound", GROUND + 0.1, 0, "height"),
        ("max_height", GROUND + 5 + BUSHES, 5, "height"),
        ("hoehe", GROUND + 0.05 * field(2), 0, "height"),
        ("roof", GROUND + 2.5, 0, "height"),
        ("canopy", 300 + 3 * field(2), 300, "height"),
        ("sensor_x_at_lowest_scan", COLS / 10, 0, "position"),
        ("last_update_time", COLS / 10, 0, "time"),
        ("t", 1.75e9 + 10 * COLS, 0, "time"),
        ("nanoseconds", 1.75e18 + 1e10 * COLS, 0, "time"),
        ("plane_id", patches(3), 0, "id"),
        ("regions", patches(60), 0, "id"),
        ("texture", RGB.view(np.float32), 0, "colour"),
        ("paint", (RGB | 0xFF000000).view(np.float32), 0, "colour"),
        ("albedo", RGB, 0, "colour"),
    ],
)
def test_what_says_where_or_when_is_no_feature(name, layer, datum, kind):
    grid = Grid(GEOMETRY, {"elevation": GROUND + datum, name: layer})
    assert kind in why_no_measurement(name, grid)
    assert FeatureSpec().grown(grid, ROUTE).layers == ("elevation",)


@pytest.mark.parametrize("datum", [0, 300])
@pytest.mark.parametrize(
    ("name", "layer"),
    [
        ("height_above_ground", GROUND),
        ("vegetation_height", BUSHES),
        ("elevation_variance", 0.01 * field(2)),
        ("normal_z", 1 - 0.1 * field(2)),
        ("traversability", field(2)),
        ("wetness", 100 - 40 * GROUND),
        ("cost", (100 * field(2)).round()),
        ("grades", COLS // 2),
        ("intensity", np.random.default_rng(0).integers(0, 60_000, GEOMETRY.shape)),
        ("vibration", 1e9 * field(2)),
        ("dust", 1e-9 * field(2)),
        ("color_r", 255 * field(2)),
        ("class_id", patches(60)),
        ("bogs", np.where(ROWS == 3, -3e38, 0)),
    ],
)
def test_a_measurement_is_kept_in_any_unit(name, layer, datum):
    assert why_no_measurement(name, Grid(GEOMETRY, {"elevation": GROUND + datum, name: layer})) is None


@pytest.mark.parametrize("name", ["z_mean", "height", "Elevation", "elevation_inpainted", "dem"])
def test_the_ground_under_another_name_gives_its_shape_and_not_its_height(name):
    grid, usual = (Grid(GEOMETRY, {key: GROUND + 40}) for key in (name, "elevation"))
    spec = FeatureSpec().grown(grid, ROUTE)
    assert spec == FeatureSpec().grown(usual, ROUTE)
    np.testing.assert_array_equal(spec.apply(grid).values, spec.apply(usual).values)


def test_a_model_costs_the_same_terrain_the_same_five_metres_up():
    mound = 0.5 * np.exp(-(np.hypot(ROWS - 40, COLS - 60) ** 2) / 100) + 0.02 * GROUND
    low, high = (
        Grid(
            GEOMETRY, {"elevation": mound + up, "elevation_max": mound + up + 0.01, "top": mound + up + 0.02}
        )
        for up in (0, 5)
    )
    model = train([Demonstration([(1, 4), (6, 6.5), (11, 4)], low)], "online")
    np.testing.assert_allclose(model.costmap(high).cost, model.costmap(low).cost, rtol=0.01)


def test_a_model_that_has_such_a_layer_keeps_it():
    grid = Grid(GEOMETRY, {"elevation": GROUND, "elevation_max": GROUND})
    assert "elevation_max" in FeatureSpec(("elevation", "elevation_max")).grown(grid, ROUTE).names
