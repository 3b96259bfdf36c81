"""Every format of bag reads alike, and of a damaged one the intact part is read."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from recordings import (
    FLOOR,
    WORLD,
    assert_same,
    metres,
    only,
    read,
    rolling,
)

from mmp_planner_ros import save_scene
from mmp_planner_ros.bags.report import inspect_bag
from mmp_planner_ros.demo.recording import Messages
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.grids import Grid


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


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


def test_a_renamed_file_is_no_loss(bag):
    drive = bag(rolling())
    (drive / "drive.mcap").rename(drive / "hall.mcap")
    demonstrations, warnings = read(drive)
    assert metres(demonstrations) == 36 and not warnings


@pytest.mark.parametrize(
    "sabotage",
    ["sys.modules['rosbags'] = None", "import importlib.metadata as m; m.version = lambda name: '0.9.23'"],
    ids=["absent", "old"],
)
def test_without_a_fit_rosbags_only_bags_fail_with_what_to_install(bag, tmp_path, sabotage):
    def mmp(*arguments):
        code = f"import sys; {sabotage}; from mmp_planner_ros.cli import main; sys.exit(main())"
        return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)

    failed = mmp("extract", bag(rolling()), "-o", tmp_path / "paths.csv")
    assert failed.returncode == 1 and failed.stderr.count("\n") == 1
    assert 'pip install "rosbags>=' in failed.stderr
    assert mmp("inspect", save_scene(tmp_path, WORLD.grid)).returncode == 0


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
