import base64
import json
import math
import pickle
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from changed_maps import cluttered, error, moved, scanned
from real_data import DATA, needs_real_data

from mmp_planner_ros.files.maps import load_map
from mmp_planner_ros.grids import OCCUPANCY, Geometry, Grid, Pose
from mmp_planner_ros.grids.resample import placed
from mmp_planner_ros.grids.site import Match, Site

TURNED = Pose(7.3, -4.1, 2.2)


def as_map(occupancy, resolution=0.05):
    return Grid(Geometry(occupancy.shape, resolution, Pose(-3, 2)), {OCCUPANCY: occupancy})


def hall(rows=200, cols=320):
    return np.pad(np.zeros((rows - 4, cols - 4), np.float32), 2, constant_values=100)


def building(seed, wall=100):
    """24 × 16 m with partitions. All have the same outer walls."""
    rng, occupancy = np.random.default_rng(seed), hall(320, 480)
    for index in range(16):
        row, col, length = rng.integers(20, 300), rng.integers(20, 460), rng.integers(60, 160)
        rows, cols = (3, length) if index % 2 else (length, 3)
        occupancy[row : row + rows, col : col + cols] = 100
    return as_map(occupancy * wall / 100)


def racks():
    """Eight equal aisles, the same when turned by half a circle."""
    occupancy = hall(300, 490)
    for col in range(55, 450, 60):
        occupancy[50:250, col : col + 20] = 100
    return as_map(occupancy)


def part(grid, rows, cols):
    return grid.crop((slice(*rows), slice(*cols)))


def shifted(grid, pose):
    return Grid(placed(grid.geometry, pose), grid.layers)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("resolution", [0.03, 0.05, 0.1])
def test_a_turned_and_cluttered_map_is_registered(seed, resolution):
    rng, grid = np.random.default_rng(seed), building(seed, wall=65)
    pose = Pose(*rng.uniform(-50, 50, 2), rng.uniform(-3, 3))
    now = moved(cluttered(grid, rng, 6), pose, resolution)
    assert error(grid, now, Site.of(cluttered(grid, rng, 6)).locate(now).pose, pose) < 0.06


@pytest.mark.parametrize("pose", [Pose(0.05), Pose(0, -0.05), Pose(yaw=math.radians(0.5))])
@pytest.mark.parametrize("grid", [building(0), racks(), as_map(hall())])
def test_a_slight_move_is_measured(grid, pose):
    now = shifted(grid, pose)
    assert error(grid, now, Site.of(grid).locate(now).pose, pose) < 0.015


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("grid", [building(0), racks(), as_map(hall(120, 200)), as_map(hall(50, 500))])
def test_an_unmoved_map_is_exactly_where_it_was_whatever_its_pallets(grid, seed):
    rng = np.random.default_rng(seed)
    now = cluttered(grid, rng, 4)
    for site in (Site.of(grid), Site.of(cluttered(grid, rng, 4))):
        assert site.locate(now) == Match(Pose())
        assert site.locate(shifted(now, TURNED), TURNED) == Match(TURNED)


def test_a_stale_guess_gives_way_to_the_identity():
    site = Site.of(building(0))
    assert site.locate(building(0), TURNED).pose == site.locate(building(0), Pose(0.05)).pose == Pose()


def test_a_shift_by_one_aisle_is_not_taken_for_no_shift():
    assert Site.of(racks()).locate(shifted(racks(), Pose(3.0))).pose != Pose()


@pytest.mark.parametrize("grid", [racks(), part(racks(), (20, 200), (100, 300)), as_map(hall())])
def test_a_moved_map_that_fits_in_two_ways_is_refused(grid):
    whole = grid if grid.geometry.shape == hall().shape else racks()
    match = Site.of(whole).locate(moved(grid, TURNED))
    assert match.pose is None and match.plausible and "repeats" in match.reason


@pytest.mark.parametrize("seed", range(1, 5))
def test_another_building_with_the_same_outer_walls_is_refused(seed):
    match = Site.of(building(0)).locate(building(seed))
    assert match.pose is None and not match.plausible and "another place" in match.reason


@pytest.mark.parametrize("pose", [Pose(), TURNED])
def test_a_part_is_found_in_the_whole_and_the_whole_round_a_part(pose):
    whole = building(1)
    for piece in (part(whole, (60, 260), (150, 350)), scanned(whole, np.random.default_rng(0), 8)):
        for first, second in ((whole, piece), (piece, whole)):
            now = moved(second, pose)
            assert error(first, now, Site.of(first).locate(now).pose, pose) < 0.1


def test_another_aisle_of_an_unmoved_map_is_not_taken_for_this_one():
    first, second = (part(racks(), (0, 200), (col, col + 170)) for col in (0, 300))
    middle = part(racks(), (0, 200), (60, 230))
    assert Site.of(middle).locate(second)[::2] == (None, True)
    assert Site.of(first).locate(middle).pose == Pose()


def test_crowded_maps_with_coarse_cells_are_told_apart():
    rng = np.random.default_rng(0)
    first, second = (as_map(100.0 * (rng.random((60, 80)) < 0.2), 1.0) for _ in range(2))
    assert Site.of(first).locate(first).pose == Pose()
    assert Site.of(first).locate(second).pose is None


def test_walls_with_a_fringe_of_unknown_are_registered():
    now = moved(building(0), TURNED)
    occupancy = now.layers[OCCUPANCY]
    fringe = (cv2.dilate((occupancy == 100).astype(np.uint8), np.ones((3, 3))) > 0) & (occupancy == 0)
    now = Grid(now.geometry, {OCCUPANCY: np.where(fringe, np.nan, occupancy)})
    assert error(building(0), now, Site.of(building(0)).locate(now).pose, TURNED) < 0.05


def test_a_site_grows_with_what_it_is_shown():
    whole = building(2)
    site = Site.of(part(whole, (0, 320), (0, 240)))
    far_end = moved(part(whole, (0, 320), (260, 480)), TURNED)
    assert site.locate(far_end).pose is None
    grown = site.including(moved(whole, TURNED), TURNED)
    assert error(whole, far_end, grown.locate(far_end).pose, TURNED) < 0.05
    assert grown.including(far_end, TURNED) is grown
    assert site.locate(far_end).pose is None


def test_newer_walls_replace_older_and_unknown_cells_erase_nothing():
    site = Site.of(building(0)).including(building(1), Pose())
    assert site.to_json() == Site.of(building(1)).to_json()
    assert site.including(as_map(np.full((400, 600), np.nan)), Pose()) is site


def test_a_map_far_away_does_not_blur_the_site():
    site = Site.of(building(0))
    assert site.including(shifted(building(1), Pose(5e5, 4e6)), Pose()) is site


def test_open_floor_is_accepted_in_place_and_an_unknown_map_is_not():
    floor, unknown = as_map(np.zeros((100, 100))), as_map(np.full((100, 100), np.nan))
    assert Site.of(floor).locate(floor).pose == Pose()
    for first, second in ((building(0), unknown), (unknown, building(0)), (building(0), terrain(0))):
        match = Site.of(first).locate(second)
        assert match.pose is None and match.plausible and "too little" in match.reason


def test_layers_beside_the_occupancy_do_not_count():
    grid, rng = building(0), np.random.default_rng(0)
    first, second = (Grid(grid.geometry, {**grid.layers, "red": rng.random((320, 480))}) for _ in range(2))
    assert Site.of(first).locate(second).pose == Pose()


def field(seed, size=3):
    smooth = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(200, 240)), (0, 0), size)
    return smooth / smooth.std()


def terrain(seed, **layers):
    layers = layers or {"elevation": 0.3 * field(seed, 10), "red": 120 + 30 * field(seed + 100)}
    return Grid(Geometry((200, 240), 0.25, Pose(5, -8)), layers)


def test_terrain_is_known_through_noise_exposure_datum_and_other_layers():
    rng, (height, red) = np.random.default_rng(0), terrain(0).layers.values()
    height, red = height + 40 + rng.normal(0, 0.05, red.shape), 0.6 * red + rng.normal(0, 10, red.shape)
    site = Site.of(terrain(0))
    for layers in ({"elevation": height}, {"red": red}, {"elevation": height, "red": red, "new": field(9)}):
        assert site.locate(terrain(0, **layers)).pose == Pose()
    assert site.locate(shifted(terrain(0), TURNED), TURNED).pose == TURNED


@pytest.mark.parametrize(
    "make",
    [
        terrain,
        lambda seed: terrain(0, elevation=0.1 * field(seed) + np.linspace(0, 8, 240)),
        lambda seed: terrain(0, classes=np.digitize(field(seed, 6), [-0.5, 0.5])),
    ],
)
def test_other_terrain_at_the_same_coordinates_is_refused(make):
    site = Site.of(make(0))
    assert site.locate(make(0)).pose == Pose()
    assert [site.locate(make(seed))[::2] for seed in range(1, 6)] == [(None, False)] * 5


def test_terrain_is_known_with_cars_parked_on_it():
    rng, height = np.random.default_rng(0), terrain(0).layers["elevation"].copy()
    for row, col in rng.integers(0, 190, (12, 2)):
        height[row : row + 8, col : col + 18] += 1.5
    height[rng.random(height.shape) < 0.4] = np.nan
    assert Site.of(terrain(0)).locate(terrain(0, elevation=height)).pose == Pose()
    assert Site.of(terrain(1)).locate(terrain(0, elevation=height)).pose is None


@pytest.mark.parametrize("noise", [0, 0.05])
def test_featureless_terrain_agrees_only_with_its_like(noise):
    rng = np.random.default_rng(0)
    first, second = (terrain(0, elevation=rng.normal(datum, noise, (200, 240))) for datum in (0, 3))
    assert Site.of(first).locate(second).pose == Pose()
    assert Site.of(first).locate(terrain(0)).pose is None


def test_terrain_out_of_view_is_plausible_until_it_is_included():
    left, right = part(terrain(0), (0, 200), (0, 100)), part(terrain(0), (0, 200), (140, 240))
    site = Site.of(left)
    assert site.locate(right)[::2] == (None, True)
    grown = site.including(terrain(0), Pose())
    assert grown.locate(right).pose == Pose()
    assert grown.including(right, Pose()) is grown


@pytest.mark.parametrize("grid", [building(0), terrain(0), terrain(0, red=np.full((200, 240), np.nan))])
def test_a_site_survives_json_and_pickling(grid):
    site = Site.of(grid)
    entry = json.loads(json.dumps(site.to_json()))
    assert entry == Site.of(grid).to_json()
    for copy in (Site.from_json(entry), pickle.loads(pickle.dumps(site))):
        assert copy.to_json() == entry
        assert copy.locate(grid) == site.locate(grid)


@pytest.mark.parametrize("grid", [building(0), terrain(0)])
def test_a_damaged_entry_is_refused(grid):
    entry = Site.of(grid).to_json()
    oversize = base64.b64encode(zlib.compress(bytes(20_000_000))).decode()
    damaged = [None, [], "walls", *({k: v for k, v in entry.items() if k != key} for key in entry)]
    for key, value in entry.items():
        damaged += [{**entry, key: bad} for bad in (None, -1, math.nan, "?", str(value)[:40], [1], oversize)]
    for bad in damaged:
        with pytest.raises(ValueError, match="damaged"):
            Site.from_json(bad)


def test_threads_get_one_answer_and_it_is_kept():
    site, grid = Site.of(building(0)), moved(building(0), TURNED)
    with ThreadPoolExecutor(3) as pool:
        (match,) = set(pool.map(site.locate, [grid] * 3))
    assert site.locate(grid) is site.locate(grid)
    assert site.locate(grid, match.pose) == match


@needs_real_data
@pytest.mark.parametrize(("name", "other"), [("intel", "csail"), ("csail", "intel")])
def test_a_real_building_mapped_again_is_registered(name, other):
    grid = load_map(DATA / "buildings" / name / "map.yaml")
    again, elsewhere = (load_map(DATA / "sites" / each / "remapped" / "map.yaml") for each in (name, other))
    site = Site.of(grid)
    assert error(grid, again, site.locate(again).pose, Pose(4.2, -2.7, math.radians(7))) < 0.1
    assert site.locate(elsewhere)[::2] == (None, False)
