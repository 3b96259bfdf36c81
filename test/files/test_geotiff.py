"""GeoTIFFs as scenes, and routes in latitude and longitude."""

import sys

import aerial_images as field
import numpy as np
import pytest
from aerial_images import CORNER, FRAME, degrees, route
from PIL import Image
from real_data import DATA, needs_real_data

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files.paths import read_pairs, read_paths, write_paths
from mmp_planner_ros.files.scene import load_scene, load_terrain
from mmp_planner_ros.grids.earth import to_metres
from mmp_planner_ros.sources import read_demonstrations


def at(grid, layer, points):
    return grid.layers[layer][grid.geometry.index(to_metres(degrees(np.array(points)), grid.frame))]


@pytest.mark.parametrize(
    ("options", "frame"),
    [
        ({}, FRAME),
        ({"crs": "EPSG:3857"}, FRAME),
        ({"crs": "EPSG:4326"}, FRAME),
        ({"crs": "EPSG:3006"}, "epsg_3006"),  # a national grid, with northing first
        ({"crs": "+proj=tmerc +lon_0=13 +lat_0=60 +datum=WGS84 +units=us-ft"}, FRAME),
        ({"turn": 8}, FRAME),
        ({"metres": 0.04}, FRAME),
    ],
)
def test_any_crs_gives_the_same_field_in_true_metres(tmp_path, options, frame):
    grid = load_terrain(field.write(tmp_path / "a.tif", **options))
    assert grid.frame == frame and grid.geometry.resolution == pytest.approx(0.25, abs=0.02)
    assert (at(grid, "red", route()) > 140).all() and (
        at(grid, "red", route(10, 50) + np.array([0, 2.2])) < 60
    ).all()
    area = np.count_nonzero(grid.layers["red"][:, :] > 95) * grid.geometry.resolution**2
    assert area == pytest.approx(3 * 60, rel=0.05)


def test_pixels_in_utm_are_kept_exactly(tmp_path):
    grid = load_terrain(field.write(tmp_path / "a.TIF"))
    y, x = (np.indices((160, 240)) + 0.5) / 4
    assert grid.geometry.origin == (*CORNER, 0)
    np.testing.assert_allclose([*grid.layers.values()], field.colours(x, y), atol=1e-3)


def test_no_data_by_value_and_by_alpha(tmp_path):
    def marked(x, y):
        return np.where(x < 10, 0, field.colours(x, y) * np.array([1, 1, 0], np.uint8)[:, None, None])

    def clear(x, y):
        return np.concatenate([field.colours(x, y), np.where(x < 10, 0, 255).astype(np.uint8)[None]])

    for paint, options in (marked, {"nodata": 0}), (clear, {"photometric": "RGB", "alpha": "YES"}):
        grid = load_terrain(field.write(tmp_path / "a.tif", paint, **options))
        for layer in grid.layers:  # blue is 0 everywhere in the first, and is data all the same
            assert np.isnan(at(grid, layer, [(9.7, 5), (10.3, 5)])).tolist() == [True, False]


@pytest.mark.parametrize("nodata", [-9999, None])
def test_an_orthophoto_and_a_coarser_elevation_model_make_one_scene(tmp_path, nodata):
    field.write(tmp_path / "ortho.tif")
    holed = lambda x, y: np.where(x > 50, np.float32(-9999), field.heights(x, y))  # noqa: E731
    field.write(tmp_path / "dem.tif", holed, "EPSG:4326", metres=1.0, nodata=nodata)
    (tmp_path / "site.yaml").write_text("overhead: ortho.tif\nelevation: dem.tif\n")
    for scene in (
        load_scene(tmp_path),
        load_scene(tmp_path / "site.yaml"),
        load_scene(tmp_path / "ortho.tif", map=tmp_path / "dem.tif"),
    ):
        assert set(scene.grid.layers) == {"red", "green", "blue", "elevation"}
        assert scene.grid.geometry.resolution == 0.25 and np.nanmin(scene.grid.layers["elevation"]) > 99
        np.testing.assert_allclose(
            at(scene.grid, "elevation", [(20, 20), (55, 20)]), [103, np.nan], atol=0.05
        )


def test_heights_in_feet_become_metres(tmp_path):
    feet = "+proj=tmerc +lon_0=13 +lat_0=60 +datum=WGS84 +units=ft"
    grid = load_terrain(field.write(tmp_path / "a.tif", lambda x, y: field.heights(x, y) / 0.3048, feet))
    assert at(grid, "elevation", [(20, 20)]) == pytest.approx(103, abs=0.05)


def test_tiles_are_joined(tmp_path):
    field.write(tmp_path / "west.tif", box=((0, 0), (30, 40)))
    field.write(tmp_path / "east.tif", box=((30, 0), (60, 40)))
    whole = load_terrain(field.write(tmp_path.with_suffix(".tif")))
    np.testing.assert_allclose(load_terrain(tmp_path).layers["red"], whole.layers["red"], atol=1e-3)


def test_a_huge_image_is_read_round_each_route(tmp_path):
    write_paths(tmp_path / "a.gpx", {"west": CORNER + route(), "east": CORNER + route() + (4000, 0)}, FRAME)
    found = list(read_demonstrations(field.write_huge(tmp_path / "a.tif"), paths=tmp_path / "a.gpx"))
    assert [each.name for each in found] == ["west", "east"]
    for each in found:
        assert max(each.grid.geometry.shape) < 1000
        assert (each.grid.layers["red"][each.grid.geometry.index(each.points)] == 150).all()
    with pytest.raises(MmpError, match="too many cells to read"):
        load_terrain(tmp_path / "a.tif")


def test_files_that_are_not_geotiffs_are_named(tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "plain.tif")
    with pytest.raises(MmpError, match=r"plain\.tif: this TIFF does not say where it lies"):
        load_terrain(tmp_path / "plain.tif")
    (tmp_path / "cut.tif").write_bytes(field.write(tmp_path / "a.tif").read_bytes()[:3000])
    with pytest.raises(MmpError, match=r"cut\.tif: this is not an intact GeoTIFF"):
        load_terrain(tmp_path / "cut.tif")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    field.write(tmp_path / "a.tif")
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(MmpError, match="pip install rasterio"):
        load_terrain(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("latitude,longitude", "{0},{1}"),
        ("Lon (deg);Lat (deg);speed", "{1};{0};1"),
        ("%time,field.status.status,field.latitude,field.longitude,field.altitude", "1,0,{0},{1},9"),
        ("path_id,x,y,gps_lat,gps_lng,lat_std", "a,1,2,{0},{1},0.1"),
        ("X,Y", "{1},{0}"),  # as QGIS writes them
        ("", "{0},{1}"),
    ],
)
def test_tables_of_latitude_and_longitude(tmp_path, header, row):
    (tmp_path / "a.csv").write_text("\n".join([header, *(row.format(*each) for each in degrees(route()))]))
    (found,) = read_paths(tmp_path / "a.csv", FRAME).values()
    np.testing.assert_allclose(found, CORNER + route(), atol=1e-3, rtol=0)


def test_rows_with_no_fix_are_dropped_and_degrees_need_a_geotiff(tmp_path):
    rows = [f"{latitude},{longitude}" for latitude, longitude in degrees(route())]
    (tmp_path / "a.csv").write_text("\n".join(["lat,lon", "0,0", "nan,nan", *rows]))
    assert len(read_paths(tmp_path / "a.csv", FRAME)["a"]) == len(rows)
    with pytest.raises(MmpError, match=r"a\.csv: latitude and longitude need .* a GeoTIFF"):
        read_paths(tmp_path / "a.csv")


def test_pairs_in_degrees(tmp_path):
    ends = ",".join(map(str, degrees(route(points=2)).ravel()))
    (tmp_path / "a.csv").write_text(f"path_id,start_lat,start_lon,goal_lat,goal_lon\nhome,{ends}\n")
    np.testing.assert_allclose(
        read_pairs(tmp_path / "a.csv", FRAME)["home"], CORNER + route(points=2), atol=1e-3, rtol=0
    )


def test_gpx_reads_back_with_its_names(tmp_path):
    routes = {"<gate> & yard": CORNER + route(), "Åby": CORNER + route(50, 10)}
    write_paths(tmp_path / "a.GPX", routes, FRAME)
    found = read_paths(tmp_path / "a.GPX", FRAME)
    assert list(found) == list(routes)
    np.testing.assert_allclose(found["Åby"], routes["Åby"], atol=2e-3, rtol=0)


def test_a_round_walk_is_cut_into_legs_that_go_somewhere(tmp_path):
    write_paths(
        tmp_path / "a.gpx", {"walk": CORNER + np.vstack([route(), np.linspace((55, 10), (5, 10), 50)])}, FRAME
    )
    legs = load_scene(field.write(tmp_path / "a.tif"), tmp_path / "a.gpx").paths
    assert list(legs) == ["walk 1", "walk 2"]
    np.testing.assert_allclose(legs["walk 2"][[0, -1]] - CORNER, [(55, 10), (5, 10)], atol=0.6)


def test_gpx_segments_and_routes_are_kept_apart(tmp_path):
    points = "".join(f'<P lat="{lat}" lon="{lon}"/>' for lat, lon in degrees(route()))
    segment = f"<trkseg>{points.replace('<P', '<trkpt')}</trkseg>"
    body = (
        f"<trk><name>run</name>{segment}<trkseg/>{segment}</trk><rte>{points.replace('<P', '<rtept')}</rte>"
    )
    (tmp_path / "a.gpx").write_text(
        f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">{body}</gpx>'
    )
    assert list(read_paths(tmp_path / "a.gpx", FRAME)) == ["run", "run 3", "a"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("<gpx><trk>", "not valid GPX"), ('<gpx><wpt lat="1" lon="2"/></gpx>', "only waypoints")],
)
def test_bad_gpx_is_named(tmp_path, text, cause):
    (tmp_path / "a.gpx").write_text(text)
    with pytest.raises(MmpError, match=cause):
        read_paths(tmp_path / "a.gpx", FRAME)


@needs_real_data
def test_a_drone_survey_has_its_true_size():
    grid = load_terrain(DATA / "outdoor/brighton_beach")
    assert np.multiply(grid.geometry.shape, grid.geometry.resolution).tolist() == [98.0, 107.5]
    assert {
        name: round(float(np.isnan(layer).mean()), 1) for name, layer in grid.layers.items()
    } == dict.fromkeys(("red", "green", "blue", "elevation"), 0.6)
