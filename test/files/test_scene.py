import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal
from PIL import Image

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files.maps import save_map
from mmp_planner_ros.files.scene import load_scene, load_terrain, save_scene
from mmp_planner_ros.grids import Geometry, Grid, Pose

GEOMETRY = Geometry((2, 3), 0.5, Pose(1, 2, 0))
PLACE = "resolution: 0.5\norigin: [1, 2, 0]\n"


@pytest.fixture
def scene(tmp_path):
    """Writes a scene file beside an image, a map, layers and paths, each marked at the top left."""
    pixels = np.zeros((2, 3, 4), np.uint8)
    pixels[..., 3] = [[255, 255, 255], [255, 255, 0]]
    pixels[0, 0, :3] = 10, 20, 30
    Image.fromarray(pixels).save(tmp_path / "above.png")
    save_map(tmp_path / "map.yaml", GEOMETRY, np.array([[0, 0, -1], [100, 0, 0]]))
    np.savez_compressed(
        tmp_path / "layers.npz", elevation=[[0, 0, np.inf], [7, 0, 0]], wet=np.ones((2, 3), bool)
    )
    np.savez(tmp_path / "turned.npz", mud=np.ones((3, 2)))
    np.savez(tmp_path / "cube.npz", rgb=np.ones((2, 3, 3)))
    np.savez(tmp_path / "pickled.npz", mud=np.full((2, 3), None))
    np.savez(tmp_path / "red.npz", red=np.ones((2, 3)))
    (tmp_path / "train.csv").write_text("path_id,x,y\na,1,2\na,2,3\n")

    def write(text):
        (tmp_path / "scene.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "scene.yaml"

    return write


def test_an_image_a_map_and_layers_line_up(scene):
    path = scene("\ufeffMap: map.yaml\r\noverhead: above.png\r\nLAYERS: layers.npz\r\npaths: train.csv\r\n")
    loaded = load_scene(path)
    top_left = {
        name: layer[loaded.grid.geometry.index([1.2, 2.7])] for name, layer in loaded.grid.layers.items()
    }
    assert top_left == {"occupancy": 100, "red": 10, "green": 20, "blue": 30, "elevation": 7, "wet": 1}
    assert all(np.isnan(loaded.grid.layers[name][0, 2]) for name in ("occupancy", "red", "elevation"))
    assert [(each.name, each.points.tolist()) for each in loaded.demonstrations()] == [
        ("a", [[1, 2], [2, 3]])
    ]


def test_a_map_is_a_scene_and_flags_replace_what_a_scene_names(scene, tmp_path):
    assert load_scene(tmp_path / "map.yaml").paths == {}
    path = scene(PLACE + "overhead: above.png\npaths: absent.csv")
    assert load_terrain(path).geometry == GEOMETRY
    loaded = load_scene(path, paths=tmp_path / "train.csv", map=tmp_path / "map.yaml")
    assert (list(loaded.paths), "occupancy" in loaded.grid.layers) == (["a"], True)


def test_a_photograph_is_turned_as_viewers_show_it(scene, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # taken with the camera on its side
    Image.new("RGB", (2, 3)).save(tmp_path / "photo.jpg", exif=exif)
    assert load_terrain(scene(PLACE + "overhead: photo.jpg")).geometry == GEOMETRY


def test_a_setting_of_the_users_own_is_a_warning(scene, caplog):
    load_scene(scene("map: map.yaml\nsite: depot"))
    assert '"site" is ignored' in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected a YAML file of `key: value` lines"),
        ("Depot, second floor\nmap: map.yaml", "line 2: this is not valid YAML"),
        (PLACE, "needs at least one of overhead, map, layers"),
        ("overhead: above.png", '"resolution" is missing'),
        (
            "map: map.yaml\npath: train.csv",
            'line 2: "path" is not a setting of a scene; did you mean "paths"?',
        ),
        ("map: map.yaml\nresolution: 0.25", "differs from the map's 0.5"),
        ("map: map.yaml\norigin: [0, 0, 0]", "differs from the map's [1.0, 2.0, 0.0]"),
        ("map: [map.yaml]", "must be a single value"),
        ("map: scene.yaml", '"image" is missing'),
        ("map: map.yaml\nlayers: turned.npz", 'has 2 × 3 cells in "mud", but "occupancy" has 3 × 2'),
        (PLACE + "layers: cube.npz", 'layer "rgb" must be numbers indexed [y, x]'),
        (PLACE + "layers: pickled.npz", "not object"),
        (PLACE + "layers: above.png", "not an intact archive"),
        (PLACE + "layers: red.npz\noverhead: above.png", 'a layer "red", which the scene already has'),
        (PLACE + "overhead: .", "not a file"),
    ],
)
def test_a_fault_is_named(scene, text, cause):
    with pytest.raises(MmpError) as caught:
        load_scene(scene(text))
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("red", "file"), [(255, "overhead.png"), (0.5, "layers.npz"), (np.nan, "layers.npz")]
)
def test_colour_is_saved_as_an_image_where_that_loses_nothing(tmp_path, red, file):
    layers = {"red": np.full((2, 3), red), "green": np.eye(2, 3), "blue": np.zeros((2, 3))}
    loaded = load_terrain(save_scene(tmp_path, Grid(GEOMETRY, layers)))
    assert {each.name for each in tmp_path.iterdir()} == {"scene.yaml", file}
    assert_array_equal([loaded.layers[name] for name in layers], list(layers.values()))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    layer=arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements={"allow_infinity": False}),
    name=st.sampled_from(["elevation", "file", "a b/c", "höhe.npy"]),
    resolution=st.floats(0.001, 1000),
    origin=st.tuples(*[st.floats(-1e7, 1e7)] * 3),
)
def test_whatever_is_saved_reads_back(tmp_path_factory, layer, name, resolution, origin):
    grid = Grid(Geometry(layer.shape, resolution, Pose(*origin)), {name: layer})
    loaded = load_terrain(save_scene(tmp_path_factory.getbasetemp() / "saved", grid))
    assert loaded.geometry == grid.geometry
    assert_array_equal(loaded.layers[name], layer)
