import hashlib
import json
import shutil
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files.model_file import model_to_json
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.store import folder, store
from mmp_planner_ros.store.history import History
from mmp_planner_ros.store.reader import GRIDS
from mmp_planner_ros.store.store import Store

SAMPLE = Path(__file__).with_name("samples") / "store-1"
LESSONS = planted_world(1, (24, 32), resolution=0.5, origin=Pose(3, -2, 0.4), layers=3).demonstrations(4)


def taught(path, lessons=LESSONS):
    history = History(Store(path))
    for lesson in lessons:
        assert history.learn(lesson)[0]
    return history


def closed(history):
    history.store.folder.close()
    return history.revision


def test_a_demonstration_comes_back_exactly(tmp_path):
    points, kept = LESSONS[0].points, Store(tmp_path)
    given = replace(LESSONS[0], name="trip 1", intent="trip", site="attic", date=12.5, stamps=points[:, 0])
    given = replace(given, abandoned=points + 1, obstacles=points[:2])
    kept.add_demonstration(given)
    kept.folder.close()
    GRIDS.clear()
    found = Store(tmp_path).demonstration(1)
    assert found.grid is not given.grid
    np.testing.assert_equal(vars(found.grid), vars(given.grid))
    for name in {field.name for field in fields(given)} - {"grid"}:
        np.testing.assert_equal(getattr(found, name), getattr(given, name))


def test_a_grid_is_stored_once_and_until_its_last_trip_goes(tmp_path):
    grid = LESSONS[0].grid
    other = replace(grid, layers={name: layer + 1 for name, layer in grid.layers.items()})
    closed(
        taught(
            tmp_path, [*LESSONS[:2], replace(LESSONS[2], grid=replace(grid)), replace(LESSONS[3], grid=other)]
        )
    )
    GRIDS.clear()
    history = History(Store(tmp_path))
    assert len({trip.grid for trip in history.store.demonstrations([1, 2, 3, 4])}) == 2
    counts = []
    for _ in range(5):
        counts.append(len([*tmp_path.glob("grids/*")]))
        history.store.roll_back()
    assert counts == [2, 1, 1, 1, 0]


def test_what_is_written_for_a_trip_does_not_grow(tmp_path):
    history, random = taught(tmp_path, LESSONS[:1]), np.random.default_rng(0)
    long_taught = history.model.taught.including(*random.uniform(0, 50, (2000, 2, 2)))
    history.model = replace(history.model, taught=long_taught)
    history.store.commit(replace(history.revision, numbers=(1, *range(100, 2100))))
    history.learn(LESSONS[1])
    before = {*history.store.folder.sizes}
    history.learn(LESSONS[2])
    written = sum(size for name, size in history.store.folder.sizes.items() if name not in before)
    assert b"corners" not in history.store.folder.read(f"models/{history.revision.model}.json")
    assert written < 0.1 * len(model_to_json(history.model))
    assert model_to_json(history.store.model(history.revision.model)) == model_to_json(history.model)


def test_the_sample_of_version_1_is_still_read(tmp_path):
    history = History(Store(shutil.copytree(SAMPLE, tmp_path / "store")))
    assert (history.revision.numbers, history.model.steps, history.store.damage) == ((1, 2), 2, [])
    assert [lesson.name for lesson in history.store.demonstrations([1, 2])] == ["trip 1", "trip 2"]
    assert not history.wants_refit
    assert all(
        file.read_bytes() == (SAMPLE / file.parent.name / file.name).read_bytes()
        for file in tmp_path.glob("*/*/*")
    )
    assert history.learn(LESSONS[2])[0] == 3 and history.wants_refit
    closed(history)
    history = History(Store(tmp_path / "store"))
    history.undo()
    assert not history.wants_refit
    history.undo()
    assert (history.model.steps, history.store.damage) == (1, [])


def test_the_sample_of_version_2_is_still_read(tmp_path):
    history = History(Store(shutil.copytree(SAMPLE.with_name("store-2"), tmp_path / "store")))
    assert (history.revision.numbers, history.model.steps, history.store.damage) == ((1, 2), 2, [])
    first, second = history.store.demonstrations([1, 2])
    assert first.grid is second.grid and (second.intent, second.site) == ("trip", "attic")


def test_two_trainers_cannot_share_a_store(tmp_path):
    first = Store(tmp_path)
    with pytest.raises(MmpError, match="another trainer"):
        Store(tmp_path)
    first.folder.close()
    Store(tmp_path)


def test_a_store_of_another_version_is_refused_and_left_alone(tmp_path):
    closed(taught(tmp_path, LESSONS[:1]))
    line = json.dumps({"version": 3}).encode()
    (tmp_path / "revisions/00000009.json").write_bytes(
        line + b"\n" + hashlib.sha256(line).hexdigest()[:16].encode()
    )
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(MmpError, match="format version 3"):
        Store(tmp_path)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "harm", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"1", b"2")]
)
@pytest.mark.parametrize("files", ["models/*", "revisions/00000005.json", "revisions/*", "[mr]*/*"])
def test_damaged_models_and_revisions_are_set_aside_and_learned_again(tmp_path, files, harm):
    before = closed(taught(tmp_path))
    damaged = {file.relative_to(tmp_path): harm(file.read_bytes()) for file in tmp_path.glob(files)}
    for name, content in damaged.items():
        (tmp_path / name).write_bytes(content)
    history = History(Store(tmp_path))
    assert (history.revision.model, history.revision.numbers) == (before.model, before.numbers)
    assert "set aside" in history.store.damage[0]
    aside = min(tmp_path.glob("set-aside/*"))
    assert {name: (aside / name).read_bytes() for name in damaged} == damaged
    closed(history)
    assert not History(Store(tmp_path)).store.damage


@pytest.mark.parametrize("section", ["demonstrations", "grids"])
def test_any_damage_to_a_demonstration_is_found_or_harmless(tmp_path, section):
    closed(taught(tmp_path / "good", LESSONS[:1]))
    (file,) = tmp_path.glob(f"good/{section}/*")
    content, random = file.read_bytes(), np.random.default_rng(0)
    for at in [*random.integers(len(content), size=15), *range(-180, 0, 5), *range(0, 40, 3)]:
        copy, harmed = shutil.copytree(tmp_path / "good", tmp_path / "copy"), bytearray(content)
        harmed[at] ^= int(random.integers(1, 256))
        (copy / section / file.name).write_bytes(harmed)
        GRIDS.clear()
        kept = Store(copy)
        if found := kept.demonstration(1):
            np.testing.assert_equal(found.grid.layers, LESSONS[0].grid.layers)
            np.testing.assert_equal(found.points, LESSONS[0].points)
        kept.folder.close()
        assert found or (kept.damage and next(copy.glob(f"set-aside/*/{section}/*")).read_bytes() == harmed)
        shutil.rmtree(copy)


def test_a_power_cut_after_any_write_leaves_the_state_before_or_after(tmp_path, monkeypatch):
    history, copies, states = History(Store(tmp_path / "store")), [], []
    monkeypatch.setattr(store, "UNDO_DEPTH", 2)

    def copying(change):
        def changed(*arguments):
            change(*arguments)
            copies.append((len(states), shutil.copytree(tmp_path / "store", tmp_path / str(len(copies)))))

        return changed

    with monkeypatch.context() as patch:
        patch.setattr(folder, "write_atomically", copying(folder.write_atomically))
        patch.setattr(folder.Folder, "_remove", copying(folder.Folder._remove))
        learn = [lambda lesson=lesson: history.learn(lesson) for lesson in LESSONS]
        for change in [*learn[:3], history.undo, learn[3], lambda: history.forget(1), history.reset, *learn]:
            states.append(history.revision.model)
            change()
        states.append(history.revision.model)
    assert len(copies) > 30
    for after, copy in copies:
        reopened = History(Store(copy))
        assert closed(reopened).model in states[after - 1 : after + 1]
        assert not reopened.store.damage


def test_a_full_disk_is_reported_and_caught_up_with(tmp_path, monkeypatch):
    history = taught(tmp_path, LESSONS[:1])

    def full(path, content):
        raise MmpError(f"cannot write {path}: No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(folder, "write_atomically", full)
        assert [history.learn(lesson)[0] for lesson in LESSONS[1:]] == [2, 3, 4]
        history.forget(2)
        assert "No space left" in history.store.folder.fault
        patch.setattr(store, "MAX_UNSAVED_BYTES", 1000)
        assert "No space left" in history.learn(LESSONS[0])[1].verdict.reason
    before = closed(history)
    assert History(Store(tmp_path)).revision == before


def test_a_store_that_cannot_be_made_works_in_memory(tmp_path):
    (tmp_path / "file").touch()
    history = taught(tmp_path / "file" / "store")
    assert history.model.steps == 4
    assert "cannot write" in history.store.folder.fault


def test_disk_use_is_bounded_and_other_files_are_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "UNDO_DEPTH", 2)
    monkeypatch.setattr(store, "MAX_KEPT", 8)
    (tmp_path / "models").mkdir()
    (tmp_path / "models/mine.json").touch()
    history = taught(tmp_path, LESSONS * 2)
    assert "the limit is 8" in history.learn(LESSONS[0])[1].verdict.reason
    assert [len([*tmp_path.glob(f"{name}/*")]) for name in ("demonstrations", "revisions", "models")] == [
        8,
        3,
        5,
    ]
    assert (tmp_path / "models/mine.json").exists()
