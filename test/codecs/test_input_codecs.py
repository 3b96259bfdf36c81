import dataclasses
import math
from array import array

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmp_planner_ros.bags.bag import typestore
from mmp_planner_ros.codecs.grids import decode_grid
from mmp_planner_ros.codecs.poses import decode_odometry, decode_path, decode_tf
from mmp_planner_ros.codecs.topics import has_goal, is_planner_output
from mmp_planner_ros.demo.recording import Messages
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.grids import Geometry, Grid, Pose

make = Messages()
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def grid(shape=(2, 3), names=("a", "b"), seed=0, yaw=0.0):
    random = np.random.default_rng(seed)
    layers = {name: np.where(random.random(shape) < 0.2, np.nan, random.normal(size=shape)) for name in names}
    return Grid(Geometry(shape, 0.5, Pose(-3.5, 7.0, yaw)), layers, "odom")


def raw_grid_map(layers, start=(0, 0), centre=(0.0, 0.0)):
    """3 × 2 cells of a metre, with each layer's data just as given."""
    geometry = Geometry((2, 3), 1.0, Pose(centre[0] - 1.5, centre[1] - 1))
    message = make.grid_map(1.0, Grid(geometry, {name: np.zeros((2, 3)) for name in layers}), start)
    for stored, data in zip(message.data, layers.values()):
        stored.data = np.asarray(data, np.float32)
    return message


@pytest.mark.parametrize(("start", "order"), [((0, 0), [5, 4, 3, 2, 1, 0]), ((1, 0), [3, 5, 4, 0, 2, 1])])
def test_a_grid_map_is_column_major_and_runs_backwards(start, order):
    decoded, _ = decode_grid(raw_grid_map({"a": range(6)}, start))
    assert decoded.layers["a"].ravel().tolist() == order
    assert decoded.geometry == Geometry((2, 3), 1.0, Pose(-1.5, -1))


@pytest.mark.parametrize(("start", "centre"), [((1, 0), (-1, 0)), ((2, 1), (-2, -1))])
def test_a_rock_keeps_its_place_as_the_ring_buffer_turns(start, centre):
    # As the map moves toward −x and −y its start indices grow, and no stored value moves: element (2, 1)
    # is the rock at (−1, −0.5) throughout.
    decoded, _ = decode_grid(raw_grid_map({"rock": [0, 0, 0, 0, 0, 1]}, start, centre))
    assert decoded.geometry.to_metres(np.argwhere(decoded.layers["rock"])).tolist() == [[-1, -0.5]]


def test_a_row_major_layer_is_the_same_ground():
    message = raw_grid_map({"a": [0, 3, 1, 4, 2, 5]})
    message.data[0].layout.dim.reverse()
    assert decode_grid(message)[0].layers["a"].ravel().tolist() == [5, 4, 3, 2, 1, 0]


def test_colour_is_unpacked_with_or_without_alpha():
    bits = np.array([0x102030, 0xFFFF8001, 0x7FC00000, 0, 0, 0], np.uint32)
    layers = decode_grid(raw_grid_map({"color": bits.view(np.float32)}))[0].layers
    pixels = np.stack([layers[name].ravel()[::-1] for name in ("red", "green", "blue")], axis=1)
    np.testing.assert_array_equal(pixels[:4], [(16, 32, 48), (255, 128, 1), (np.nan,) * 3, (0, 0, 0)])


def test_a_cell_without_its_basic_layer_has_no_data_at_all():
    message = raw_grid_map({"elevation": [np.nan, 1, 1, 1, 1, 1], "stale": [7, 7, 7, 7, 7, np.inf]})
    message.basic_layers = ["elevation"]
    np.testing.assert_array_equal(decode_grid(message)[0].layers["stale"], [[np.nan, 7, 7], [7, 7, np.nan]])
    assert message.data[1].data[0] == 7


def test_occupancy_is_0_to_100_with_nan_for_unknown_and_its_yaw_is_ignored_as_in_nav2():
    message = make.occupancy_grid(2.5, grid(names=["occupancy"], yaw=0.3))
    message.data, message.header.frame_id = array("b", [-1, 0, 50, 100, 127, -128]), "/map"
    decoded, stamp = decode_grid(message)
    np.testing.assert_array_equal(decoded.layers["occupancy"], [[np.nan, 0, 50], [100, 100, np.nan]])
    assert (decoded.frame, stamp, decoded.geometry.origin) == ("map", 2.5, pytest.approx((-3.5, 7, 0)))


@seeded
@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 999), st.permutations("abc"))
def test_grids_survive_the_round_trip(rows, cols, seed, names):
    sent = grid((rows, cols), names, seed)
    for message in (make.feature_grid(1, sent), make.grid_map(1, sent, (seed % cols, seed // 9 % rows))):
        received, _ = decode_grid(message)
        assert (received.geometry, received.frame) == (sent.geometry, "odom")
        np.testing.assert_equal(received.layers, sent.layers)


def test_poses_keep_their_frames_and_stamps():
    odometry = decode_odometry(make.odometry(3.25, Pose(1, 2, 0.5), "/odom", ""))
    assert odometry[:3] == ("odom", "base_link", 3.25)
    assert odometry.pose.flattened() == pytest.approx((1, 2, 0.5))
    message = make.path(4.0, [(0, 1), (2, 3)], "/odom")
    message.header = make.header("", 0)
    path = decode_path(message)
    assert (path.frame, path.points.tolist(), path.latest) == ("odom", [[0, 1, 0], [2, 3, 0]], 4)


def test_a_bad_transform_does_not_spoil_the_good_one_beside_it():
    message = make.tf(1, ("odom", "wheel", Pose(math.nan)), ("/odom", "/base_link", Pose(1)))
    assert [transform[:2] for transform in decode_tf(message)] == [("odom", "base_link")]
    with pytest.raises(MmpError, match=r'"odom" to "wheel".*not a place'):
        decode_tf(make.tf(1, ("odom", "wheel", Pose(math.nan))))


SAMPLES = {
    "FeatureGrid": (decode_grid, lambda: make.feature_grid(1, grid())),
    "GridMap": (decode_grid, lambda: make.grid_map(1, grid(names=("a", "color")))),
    "OccupancyGrid": (decode_grid, lambda: make.occupancy_grid(1, grid(names=["occupancy"]))),
    "Odometry": (decode_odometry, lambda: make.odometry(1, Pose(1.0, 2.0, 3.0))),
    "TFMessage": (decode_tf, lambda: make.tf(1, ("map", "odom", Pose(1.0, 2.0, 3.0)))),
    "Path": (decode_path, lambda: make.path(1, [(0.0, 0.0), (1.0, 1.0)])),
}


@pytest.mark.parametrize(
    ("kind", "spoil", "cause"),
    [
        ("FeatureGrid", lambda m: setattr(m, "data", m.data[1:]), "11 values.*2 × 2 × 3"),
        ("FeatureGrid", lambda m: setattr(m, "layers", ["a", "a"]), "name of its own"),
        ("FeatureGrid", lambda m: setattr(m, "layers", []), "no layers"),
        ("FeatureGrid", lambda m: setattr(m.info, "resolution", 0.0), "resolution"),
        ("FeatureGrid", lambda m: setattr(m.info, "width", 2**32 - 1), "too many cells"),
        ("OccupancyGrid", lambda m: setattr(m.info, "height", 0), "empty"),
        ("OccupancyGrid", lambda m: setattr(m.info.origin.orientation, "x", 5.0), "tilted"),
        ("GridMap", lambda m: m.data.pop(), "names 2 layers and has data for 1"),
        ("GridMap", lambda m: setattr(m, "outer_start_index", 3), "start indices"),
        ("GridMap", lambda m: setattr(m.info, "length_x", 2.0), 'layer "a" is laid out as'),
        ("Odometry", lambda m: setattr(m.pose.pose.orientation, "w", math.nan), "not a rotation"),
        ("Path", lambda m: m.poses.clear(), "no poses"),
        ("Path", lambda m: setattr(m.poses[0].pose.position, "x", math.inf), "not a number"),
    ],
)
def test_a_malformed_message_is_refused_with_its_cause(kind, spoil, cause):
    decode, sample = SAMPLES[kind]
    spoil(message := sample())
    with pytest.raises(MmpError, match=cause):
        decode(message)


@pytest.mark.parametrize("kind", SAMPLES)
def test_rclpys_messages_decode_as_rosbags_do(kind):
    serialization = pytest.importorskip("rclpy.serialization", reason="ROS is not sourced")
    decode, sample = SAMPLES[kind]
    stored = sample()
    package = pytest.importorskip(stored.__msgtype__.rpartition("/")[0].replace("/", "."))
    data = bytes(typestore().serialize_cdr(stored, stored.__msgtype__))
    live = serialization.deserialize_message(data, getattr(package, kind))
    assert repr(decode(live)) == repr(decode(stored))


def fields_of(message):
    """Each (owner, name) in a message, however deep."""
    for name in (field.name for field in dataclasses.fields(message) if field.name != "__msgtype__"):
        value = getattr(message, name)
        if not dataclasses.is_dataclass(value):
            yield message, name
        for part in value if isinstance(value, list) else [value]:
            yield from fields_of(part) if dataclasses.is_dataclass(part) else ()


def others_like(value):
    if isinstance(value, list | np.ndarray):
        return st.integers(0, len(value)).map(lambda keep: value[:keep])
    return {str: st.text(max_size=3), int: st.integers(0, 2**32 - 1)}.get(type(value), st.floats())


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.filterwarnings("error")
@seeded
@given(data=st.data())
def test_any_values_in_the_fields_decode_to_finite_numbers_or_are_refused(kind, data):
    decode, sample = SAMPLES[kind]
    fields = list(fields_of(message := sample()))
    for index in data.draw(st.lists(st.integers(0, len(fields) - 1), min_size=1, max_size=3)):
        setattr(*fields[index], data.draw(others_like(getattr(*fields[index]))))
    try:
        decoded = decode(message)
    except MmpError as error:
        assert str(error)
        return
    numbers = {
        decode_grid: lambda: decoded[0].geometry.corners,
        decode_odometry: lambda: decoded.pose,
        decode_tf: lambda: [transform.pose for transform in decoded],
        decode_path: lambda: decoded.points,
    }
    assert np.isfinite(numbers[decode]()).all()


def test_planners_outputs_are_told_from_perception():
    outputs = "/global_costmap/costmap /a/local_costmap/voxels /mmp/grid /a/mmp/feature /keepout_filter_mask"
    inputs = "/map /a/map /map_server/map /octomap_server/projected_map /elevation_mapping/elevation_map"
    assert all(map(is_planner_output, outputs.split()))
    assert not any(map(is_planner_output, inputs.split()))


def test_goal_statuses_are_numbered_differently_in_ros1():
    ros1 = Messages(ros1=True)
    for status, in_ros2, in_ros1 in [(1, True, True), (2, True, False), (3, True, False), (4, False, False)]:
        new = make.make("action_msgs/GoalStatusArray", [make.make("action_msgs/GoalStatus", None, status)])
        old = [ros1.make("actionlib_msgs/GoalStatus", None, status, "")]
        assert has_goal(new) == in_ros2
        assert has_goal(ros1.make("actionlib_msgs/GoalStatusArray", ros1.header("", 0), old)) == in_ros1
