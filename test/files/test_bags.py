"""Recordings as they come off robots, read as `mmp train` and `mmp inspect` read them."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from mmp_planner_ros.cli import main
from mmp_planner_ros.demo.recording import Event, Messages, rolling_drive, tour, write_bag
from mmp_planner_ros.demonstrations.polyline import length
from mmp_planner_ros.errors import MissingLayerError, MmpError
from mmp_planner_ros.files.bag_report import inspect_bag
from mmp_planner_ros.files.bag_topics import BagOptions
from mmp_planner_ros.files.maps import save_map
from mmp_planner_ros.files.model_file import model_to_json
from mmp_planner_ros.files.paths import write_paths
from mmp_planner_ros.files.sources import read_demonstrations
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids import Grid, Pose, memory
from mmp_planner_ros.learning.training import train

DATA = Path(os.environ.get("MMP_DATA", Path(__file__).parents[3] / "shared" / "data"))
real_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real data is absent: set MMP_DATA")
make = Messages()
WORLD = planted_world(0, (60, 400), resolution=0.1, origin=Pose(-2, -3), layers=2)
FLOOR = Grid(WORLD.grid.geometry, {"occupancy": np.zeros((60, 400))})
WINDOW = (40, 50)


def rolling(ground=WORLD.grid, **options):
    """36 m along x, from 100 s on."""
    return list(rolling_drive(ground, np.array([(0.0, 0.0), (36.0, 0.0)]), WINDOW, **options))


def only(topic, events):
    return [event for event in events if event.topic == topic]


def odometry(topic="/odom", frame="map", y=0.0, start=100.0):
    stamps = start + np.arange(361) / 10
    return [Event(t, topic, make.odometry(t, Pose(t - start, y), frame)) for t in stamps.tolist()]


def floor(topic="/map", grid=FLOOR, time=100.0):
    return [Event(time, topic, make.occupancy_grid(time, grid))]


def renamed(prefix, events):
    return [event._replace(topic=prefix + event.topic) for event in events]


@pytest.fixture
def bag(tmp_path):
    def write(*streams, name="drive", **options):
        events = sorted((event for stream in streams for event in stream), key=lambda event: event.time)
        return write_bag(tmp_path / name, events, **options)

    return write


def read(path, **options):
    """The demonstrations, and the warnings."""
    warnings = []
    return list(read_demonstrations(path, on_warning=warnings.append, **options)), " ".join(warnings)


def metres(demonstrations):
    return round(sum(length(demonstration.points) for demonstration in demonstrations))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    demonstrations, _ = read(write_bag(tmp_path_factory.mktemp("reference") / "drive", rolling()))
    assert metres(demonstrations) == 36
    return demonstrations


def assert_same(found, expected):
    assert len(found) == len(expected)
    for one, other in zip(found, expected):
        np.testing.assert_array_equal(one.points, other.points)
        np.testing.assert_equal(one.grid.layers, other.grid.layers)


# What is learned


@pytest.mark.parametrize("method", [None, "online"])
def test_a_drive_under_a_wrapped_rolling_grid_map_teaches_costs_that_hold_in_an_unseen_world(bag, method):
    taught, unseen = planted_world(1, (200, 240)), planted_world(2)
    drive = bag(rolling_drive(taught.grid, tour(taught, 1000, seed=1), (48, 64), speed=2))
    navigator = train(read_demonstrations(drive), method).costmap(unseen.grid).navigator()
    assert np.mean([unseen.regret(navigator.route(*ends)) for ends in unseen.pairs(20)]) <= 0.03


def test_poses_in_odom_with_slashes_and_a_footprint_land_on_the_map(bag):
    odom = Pose(3, -2, 0.5)
    links = [(t, odom.inverse().compose(Pose(t - 100, 1))) for t in (100 + np.arange(361) / 10).tolist()]
    tf = [
        Event(t, "/tf", make.tf(t, ("/map", "/odom", odom), ("/odom", "/base_footprint", p)))
        for t, p in links
    ]
    demonstrations, _ = read(bag(floor(), tf))
    assert metres(demonstrations) == 36
    np.testing.assert_allclose(np.vstack([d.points for d in demonstrations])[:, 1], 1)


def test_a_looped_replay_teaches_each_lap_on_its_own_ground(bag, reference):
    second_lap = [event._replace(time=event.time + 200) for event in rolling(start=0)]
    demonstrations, _ = read(bag(rolling(), second_lap))
    assert_same(demonstrations, reference * 2)
    assert train(demonstrations, "online").steps == 2 * len(reference)


def test_nav2s_and_our_own_outputs_are_neither_demonstrations_nor_features(bag, reference):
    elsewhere = make.path(101, [(5.0, 2.5), (30.0, 2.5)], "odom")
    plans = [Event(101, topic, elsewhere) for topic in ("/plan", "/mmp/new_route", "/mmp/teacher_route")]
    drive = bag(rolling(), plans, floor("/global_costmap/costmap"), floor("/mmp/grid"))
    assert_same(read(drive)[0], reference)
    with pytest.raises(MmpError, match="planner's output"):
        read(drive, options=BagOptions(grids=("/global_costmap/costmap",)))


def status(time, code):
    goal_id = make.make("unique_identifier_msgs/UUID", np.zeros(16, np.uint8))
    goal = make.make("action_msgs/GoalInfo", goal_id, make.header("", time).stamp)
    statuses = make.make("action_msgs/GoalStatusArray", [make.make("action_msgs/GoalStatus", goal, code)])
    return Event(time, "/navigate_to_pose/_action/status", statuses)


@pytest.mark.parametrize(
    "signs",
    [
        [status(110, 2), status(126, 4)],
        [Event(time, "/cmd_vel_nav", make.twist(float(time < 125))) for time in range(110, 136)],
        [Event(110, "/plan", make.path(110, [(10.0, 0.0), (26.2, 0.0)]))],
    ],
    ids=["status", "cmd_vel_nav", "plan"],
)
def test_stretches_where_nav2_drives_are_left_out(bag, signs):
    verdicts = []
    demonstrations, _ = read(bag(floor(), odometry(), signs), on_verdict=verdicts.append)
    assert [d.points[[0, -1], 0].round().tolist() for d in demonstrations] == [[0, 10], [26, 36]]
    assert [verdict.reason for verdict in verdicts] == ["Nav2 was driving"]


def test_of_patchy_elevation_far_above_the_datum_only_the_shape_counts(bag):
    x, y = WORLD.grid.geometry.to_metres(np.stack(np.indices((60, 400)), axis=-1)).transpose(2, 0, 1)
    heights = np.where((abs(y) < 0.6) & (np.hypot(x - 18, y - 0.3) > 0.2), 0.2 * np.sin(x) + y * y, np.nan)
    assert np.isnan(heights).mean() == pytest.approx(0.81, abs=0.01)
    low, high = (Grid(WORLD.grid.geometry, {"elevation": heights + datum}) for datum in (0, 300))
    model = train(read(bag(rolling(high)))[0], "online")
    assert "elevation" not in model.recipe.names
    assert all(any(kind in name for name in model.recipe.names) for kind in ("slope", "step", "rough"))
    cost, neutral = model.costmap(high).cost, model.costmap(high).neutral
    np.testing.assert_allclose(cost, model.costmap(low).cost, rtol=0.02)
    assert cost[np.isnan(heights)].min() >= 0.999 * neutral > cost.min()
    assert cost[high.geometry.index((18, 0.3))] > 2 * neutral  # a hole in sensed ground may be a drop


def with_layers(names, since):
    """The rolling drive, with these layers in this order from a time on."""
    later = rolling(Grid(WORLD.grid.geometry, {name: WORLD.grid.layers[name] for name in names}))
    return [new if new.time >= since else old for old, new in zip(rolling(), later)]


def test_layers_are_matched_by_name_and_a_missing_one_is_named(bag, reference):
    model = train(reference, "online")
    swapped, _ = read(bag(with_layers(["vibration", "mud"], since=110)))
    assert model_to_json(train(swapped, "online")) == model_to_json(model)
    lacking, warnings = read(bag(with_layers(["vibration"], since=130), name="lacking"))
    assert 'lacks layer "mud" in 13 of 73 messages' in warnings
    with pytest.raises(MissingLayerError, match='"mud"'):
        model.costmap(lacking[-1].grid)


def test_each_recorded_path_is_used_trimmed_or_rejected_with_a_reason(bag):
    walled = Grid(FLOOR.geometry, {"occupancy": np.tile(100 * (np.arange(400) // 3 == 100), (60, 1))})
    routes = [[(0, 0), (9, 1)], [(5, 0), (5, 9)], [(20, 0), (30, 0)], [(3, 1)], [(70, 0), (80, 0)]]
    paths = [Event(101 + n, "/demonstration", make.path(0, np.array(r, float))) for n, r in enumerate(routes)]
    verdicts = inspect_bag(bag(floor(grid=walled), paths)).verdicts
    assert [verdict.outcome for verdict in verdicts] == ["used", "trimmed", "trimmed", "rejected", "rejected"]
    for verdict, cause in zip(verdicts[1:], ["off the grid", "obstacle", "one point", "off the grid"]):
        assert cause in verdict.reason


def test_extracted_routes_can_be_edited_and_laid_back_over_ground_since_forgotten(
    bag, reference, tmp_path, monkeypatch
):
    monkeypatch.setattr(memory, "FORGET_AFTER", 16.0)
    write_paths(tmp_path / "edited.csv", {"first": reference[0].points, "last": reference[2].points})
    demonstrations, _ = read(bag(only("/grid_map", rolling())), paths=tmp_path / "edited.csv")
    assert [demonstration.name for demonstration in demonstrations] == ["first", "last"]
    for found in demonstrations:
        truth = WORLD.grid.layers["mud"][WORLD.grid.geometry.index(found.points + 0.01)]
        np.testing.assert_array_equal(
            found.grid.layers["mud"][found.grid.geometry.index(found.points + 0.01)], truth
        )


# Formats and damage


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *(("mcap", mode) for mode in ("file", "message", "storage")),
        *(("sqlite3", mode) for mode in (None, "file", "message")),
        *(("ros1", mode) for mode in (None, "bz2", "lz4")),
    ],
)
def test_every_format_reads_alike_with_or_without_metadata(bag, reference, storage, compression):
    ros1 = storage == "ros1"
    name = "a drive #1?.bag" if ros1 else "drive"
    drive = bag(rolling(messages=Messages(ros1)), name=name, storage=storage, compression=compression)
    assert_same(read(drive)[0], reference)
    if not ros1:
        assert_same(read(drive / "metadata.yaml")[0], reference)
        (drive / "metadata.yaml").unlink()
        drive = drive.rename(drive.with_name("100% #1?"))
        for source in (drive, next(drive.iterdir())):
            demonstrations, warnings = read(source)
            assert_same(demonstrations, reference)
            assert not warnings


def test_a_humble_bag_needs_no_definitions_and_may_hold_unknown_types(bag, reference):
    drive = bag(rolling(), storage="sqlite3")
    with closing(sqlite3.connect(drive / "drive.db3")) as database:
        database.executescript(
            """DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;
            INSERT INTO topics VALUES (9, '/bump', 'acme/msg/Bump', 'cdr', '', '');
            INSERT INTO messages (topic_id, timestamp, data) VALUES (9, 101000000000, x'0001000007');"""
        )
    demonstrations, warnings = read(drive)
    assert_same(demonstrations, reference)
    assert not warnings


def test_a_split_bag_is_one_drive_and_a_missing_part_is_named(bag, reference, tmp_path):
    events, folder = rolling(), tmp_path / "split"
    folder.mkdir()
    for number in range(11):
        part = bag(events[40 * number : 40 * number + 40], name=f"part{number}")
        next(part.glob("*.mcap")).rename(folder / f"split_{number}.mcap")
    listed = [f"split_{number}.mcap" for number in range(11)]
    (folder / "metadata.yaml").write_text(f"rosbag2_bagfile_information: {{relative_file_paths: {listed}}}")
    assert_same(read(folder)[0], reference)
    (folder / "split_5.mcap").unlink()
    (folder / "split_10.mcap").write_bytes(b"")
    demonstrations, warnings = read(folder)
    assert "split_5.mcap is missing" in warnings and "split_10.mcap is empty" in warnings
    assert metres(demonstrations) == 30


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        ("mcap", None),
        ("mcap", "storage"),
        ("mcap", "file"),
        ("sqlite3", None),
        ("ros1", None),
        ("ros1", "lz4"),
    ],
)
def test_of_a_bag_cut_short_the_intact_part_is_read_and_nothing_is_altered(
    bag, reference, storage, compression
):
    ros1 = storage == "ros1"
    drive = bag(
        rolling(messages=Messages(ros1)),
        name="drive" + ".bag" * ros1,
        storage=storage,
        compression=compression,
    )
    file = drive if ros1 else next(drive.glob("drive.*"))
    os.truncate(file, int(0.7 * file.stat().st_size))
    before = contents(file.parent)
    demonstrations, warnings = read(drive)
    assert 18 <= metres(demonstrations) <= 28
    np.testing.assert_array_equal(demonstrations[0].points[:50], reference[0].points[:50])
    assert "cut short" in warnings and "the rest is lost" in warnings
    assert contents(file.parent) == before


def test_a_corrupt_chunk_in_the_middle_costs_only_its_own_messages(bag):
    noise = Grid(FLOOR.geometry, {f"n{n}": np.random.default_rng(n).random((60, 400)) for n in range(9)})
    file = next(bag(rolling(noise), compression="storage").glob("*.mcap"))
    data = bytearray(file.read_bytes())
    third_chunk = [at for at in range(len(data)) if data.startswith(b"\x28\xb5\x2f\xfd", at)][2]
    data[third_chunk : third_chunk + 64] = bytes(64)
    file.write_bytes(data)
    demonstrations, warnings = read(file)
    assert 27 <= metres(demonstrations) <= 30 and demonstrations[-1].points[-1, 0] > 35.8
    assert "corrupt" in warnings


def test_messages_still_in_sqlites_journal_are_read(bag, reference, tmp_path):
    file = bag(rolling(), storage="sqlite3") / "drive.db3"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages").fetchall()
        database.executescript(
            "DELETE FROM messages; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0"
        )
        database.execute("BEGIN")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        database.execute("COMMIT")
        interrupted = shutil.copytree(file.parent, tmp_path / "interrupted")
    before = contents(interrupted)
    assert_same(read(interrupted)[0], reference)
    assert contents(interrupted) == before


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_any_damage_gives_a_report_or_a_message(bag, storage):
    ros1, random = storage == "ros1", np.random.default_rng(0)
    drive = bag(rolling(messages=Messages(ros1))[:40], name="drive" + ".bag" * ros1, storage=storage)
    file = drive if ros1 else next(drive.glob("drive.*"))
    whole, reports = np.frombuffer(file.read_bytes(), np.uint8), 0
    for _ in range(int(os.environ.get("MMP_FUZZ", 40))):
        data = whole[: random.choice([len(whole), random.integers(1, len(whole))])].copy()
        spots = random.integers(
            min(len(data), random.choice([300, 9000, 10**9])), size=random.choice([1, 8, 200])
        )
        data[spots * random.choice([1, -1])] = random.integers(256, size=len(spots))
        file.write_bytes(data.tobytes())
        try:
            report = inspect_bag(drive)
        except MmpError as error:
            assert file.name in str(error)
        else:
            assert str(report) and json.dumps(report.to_dict(), allow_nan=False)
            reports += 1
    assert reports


def test_a_malformed_message_is_skipped_and_counted(bag):
    events = rolling()
    only("/grid_map", events)[7].message.data.pop()
    demonstrations, warnings = read(bag(events))
    assert metres(demonstrations) == 36
    assert "1 of 73 messages on /grid_map were skipped: the GridMap names 2 layers" in warnings


def test_what_is_no_bag_is_said_to_be_none(tmp_path):
    (tmp_path / "notes.bag").write_text("shopping")
    (tmp_path / "empty").mkdir()
    (tmp_path / "empty" / "scene.yaml").touch()
    causes = {
        "notes.bag": "not an MCAP",
        "empty": "holds no .*mean .*scene.yaml",
        "absent.mcap": "no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(MmpError, match=f"{name}: .*{cause}"):
            read(tmp_path / name)


# Choosing topics


def test_a_map_and_a_rolling_window_are_combined_even_if_the_map_is_recorded_last(bag):
    joined = [Event(100, "/tf_static", make.tf(0, ("map", "odom", Pose())))]
    demonstrations, _ = read(bag(rolling(), joined, floor(time=140), floor("/projected_map")))
    assert metres(demonstrations) == 36
    assert all(sorted(d.grid.layers) == ["mud", "occupancy", "vibration"] for d in demonstrations)


def test_rival_topics_are_named_with_the_option_that_picks_one(bag):
    grids = bag(rolling(), renamed("/raw", only("/grid_map", rolling())))
    with pytest.raises(MmpError, match=r"/grid_map and /raw/grid_map .* --grid"):
        read(grids)
    with pytest.raises(MmpError, match=r"no grid topic /gridmap\. The bag has: /grid_map, /raw/grid_map"):
        read(grids, options=BagOptions(grids=("/gridmap",)))
    assert metres(read(grids, options=BagOptions(grids=("raw/grid_map",)))[0]) == 36
    poses = bag(floor(), odometry("/wheels"), odometry("/fused", y=1), name="poses")
    with pytest.raises(MmpError, match=r"/fused and /wheels.*--odom"):
        read(poses)
    assert read(poses, options=BagOptions(odometry="/fused"))[0][0].points[0, 1] == 1


def transforms(child="base_link", y=0.0):
    return [Event(t, "/tf", make.tf(t, ("map", child, Pose(t - 100, y)))) for t, _, _ in odometry()]


def test_tf_is_preferred_unless_odometry_is_asked_for(bag):
    drive = bag(floor(), transforms(y=2), odometry())
    for options, y in [(BagOptions(), 2), (BagOptions(odometry="/odom"), 0)]:
        assert {*np.vstack([d.points for d in read(drive, options=options)[0]])[:, 1]} == {y}


def test_a_namespace_is_found_by_itself_and_picked_where_there_are_two(bag):
    robot_a, robot_b = renamed("/robot_a", transforms(y=1)), renamed("/robot_b", transforms(y=2))
    assert metres(read(bag(renamed("/robot_a", floor()), robot_a))[0]) == 36
    fleet = bag(floor(), robot_a, robot_b, name="fleet")
    with pytest.raises(MmpError, match="--namespace"):
        read(fleet)
    assert read(fleet, options=BagOptions(namespace="/robot_b"))[0][0].points[0, 1] == 2


def test_an_unusual_base_frame_is_asked_for(bag):
    drive = bag(floor(), transforms("chassis"))
    with pytest.raises(MmpError, match=r"--base-frame.*chassis"):
        read(drive)
    assert metres(read(drive, options=BagOptions(base_frame="/chassis"))[0]) == 36


def test_a_bag_without_a_grid_trains_with_a_map_from_a_file(bag, tmp_path, capsys):
    command = ["train", str(bag(odometry())), "--method", "online", "-o", str(tmp_path / "model.json")]
    assert main(command) != 0
    assert "there is no grid" in (message := capsys.readouterr().err) and "--map" in message
    save_map(tmp_path / "map.yaml", FLOOR.geometry, FLOOR.layers["occupancy"])
    assert main([*command, "--map", str(tmp_path / "map.yaml")]) == 0


# Reports

BLANK = Grid(FLOOR.geometry, {"mud": np.full((60, 400), np.nan)})


@pytest.mark.parametrize(
    ("streams", "cause"),
    [
        (lambda: [floor()], "there are no poses"),
        (
            lambda: [odometry(), floor("/local_costmap/costmap")],
            "no grid (/local_costmap/costmap is a planner's",
        ),
        (lambda: [floor(), odometry(frame="odom")], 'no transform joins "base_link" to "map"'),
        (lambda: [floor(), odometry(y=500)], "no overlap in space"),
        (
            lambda: [only("/grid_map", rolling(start=9000)), odometry(frame="odom", y=50)],
            "not overlap in time",
        ),
        (lambda: [rolling(BLANK)], 'no data in layer "mud": it is all NaN'),
        (lambda: [floor(), odometry()[:10]], "the robot moves only 0.9 m"),
        (
            lambda: [floor(), [e._replace(message=make.odometry(0, Pose(e.time))) for e in odometry()]],
            "same stamp",
        ),
        (lambda: [floor(), odometry(), [status(99, 2)]], "Nav2 was driving"),
        (lambda: [], "no messages"),
    ],
)
def test_a_report_says_why_a_bag_would_teach_nothing(bag, streams, cause):
    report = inspect_bag(bag(*streams()))
    assert report.demonstrations == 0
    assert cause in " ".join(report.problems) and cause in str(report)
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["problems"] == report.problems


def test_a_report_of_a_good_bag_says_what_it_would_teach(bag):
    shares = []
    report = inspect_bag(bag(rolling()), progress=shares.append)
    assert (report.problems, report.warnings, report.demonstrations) == ([], [], 3)
    assert (report.metres, report.poses["metres"], report.seconds) == pytest.approx((36, 36, 36), abs=0.2)
    assert report.features == ["mud", "vibration"]
    assert '/grid_map: 50 × 40 cells of 0.1 m in "odom", moving' in str(report)
    assert shares == sorted(shares) and shares[-1] == 1


@real_data
@pytest.mark.parametrize(
    ("name", "facts"),
    [
        (
            "grid_map_ros1/grid_map.bag",
            ["ROS 1", "40 × 120 cells of 0.03 m", "elevation: 81% NaN", "no poses"],
        ),
        ("grid_map_ros2", ["ROS 2", "elevation: 81% NaN", "red: 81% NaN", "no poses"]),
        ("husky_ros1/test1.bag", ["from odometry", "358.8 m", "no grid", "--map"]),
        ("neato_square", ["neato2_interfaces/msg/Bump", "from TF", "base_footprint", "no grid"]),
        ("neato_teleop", ["no grid", "moves only 1.2 m"]),
    ],
)
def test_real_bags_get_true_reports(name, facts):
    text = str(inspect_bag(DATA / "bags" / name))
    assert [fact for fact in facts if fact not in text] == []


@real_data
def test_a_real_drive_through_a_building_gives_purposeful_pieces_that_share_the_map():
    demonstrations, warnings = read(DATA / "buildings" / "intel" / "drive")
    assert not warnings and len({id(demonstration.grid) for demonstration in demonstrations}) == 1
    assert 8 <= np.median([length(demonstration.points) for demonstration in demonstrations]) <= 15
    occupancy, geometry = demonstrations[0].grid.layers["occupancy"], demonstrations[0].grid.geometry
    assert np.mean(occupancy[geometry.index(np.vstack([d.points for d in demonstrations]))] == 0) > 0.99
