"""What the learner does by itself when teaching lulls, and what it tells."""

import queue
import time

import pytest

from mmp_planner_ros import read_demonstrations, train
from mmp_planner_ros.bags.topics import BagOptions
from mmp_planner_ros.costs.model import Model
from mmp_planner_ros.demonstrations.demonstration import Demonstration
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files.model_file import model_to_json, save_model
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.generated.warehouse import down_the_aisle, warehouse
from mmp_planner_ros.nodes import learner
from mmp_planner_ros.store import folder
from mmp_planner_ros.store.history import History
from mmp_planner_ros.store.reader import GRIDS
from mmp_planner_ros.store.store import Store
from mmp_planner_ros.store.trips import state_of

SITE = warehouse()


def by_aisle(aisle, start=(3, 6), goal=(27, 6)):
    return Demonstration(down_the_aisle(aisle, start, goal), SITE, intent="trip")


class Operator:
    """`told` has the number, the state and whether it was revised, of each verdict."""

    def __init__(self, path, auto_refit, method=None):
        self.told, self.history = [], History(Store(path), method=method)
        self.learner = learner.Learner(self.history, self, auto_refit)

    def on_verdict(self, verdict, number=0, slack=0.0, revised=False):
        self.told.append((number, state_of(verdict), revised))

    def on_model(self, *_):
        pass

    on_step = on_model

    def ask(self, action):
        answers = queue.Queue()
        self.learner.request(action, lambda *answer: answers.put(answer))
        return answers.get(timeout=100)

    def settled(self, refitted=False):
        """What is told from now until the last model has been reviewed."""
        history, deadline = self.history, time.monotonic() + 60
        while not self.ask(
            lambda: history.reviewed is history.model and not (refitted and history.wants_refit)
        )[1]:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        told, self.told = self.told, []
        return told


@pytest.fixture(autouse=True)
def short_lulls(monkeypatch):
    monkeypatch.setattr(learner, "LULL", 0.05)
    monkeypatch.setattr(learner, "RETRY", 0.05)


@pytest.mark.parametrize("auto_refit", [True, False])
def test_an_overruled_trip_is_told_once_and_again_when_it_is_restored(tmp_path, auto_refit):
    operator = Operator(tmp_path, auto_refit)
    operator.learner.submit(by_aisle(0))
    assert operator.settled(auto_refit) == [(1, "followed", False)]
    assert operator.history.model.method == ("auto" if auto_refit else "online")
    operator.learner.submit(by_aisle(2))
    assert operator.settled(auto_refit) == [(2, "followed", False), (1, "conflicting", True)]
    operator.learner.close()

    operator = Operator(tmp_path, auto_refit)
    assert operator.settled(auto_refit) == []
    heading, first, second = operator.learner.snapshot.describe().splitlines()
    assert heading == "2 trips are kept: 1 followed, 1 conflicting; the last change was trip 2"
    assert first.startswith(f"1: {time.strftime('%Y-')}") and "conflicts with trip 2" in first
    assert second.endswith("(3.0, 6.0) to (27.0, 6.0), followed")
    assert operator.ask(operator.learner.undo) == (True, "undid trip 2")
    assert operator.settled(auto_refit) == [(1, "followed", True)]
    operator.learner.close()


def test_a_refit_that_loses_a_lesson_says_so_and_stays_undone(tmp_path):
    operator = Operator(tmp_path, False, "batch")
    operator.learner.submit(by_aisle(0))
    operator.settled()
    assert operator.ask(operator.learner.refit)[0]
    assert operator.settled(refitted=True) == [(1, "not followed", True)]
    operator.learner.close()
    operator = Operator(tmp_path, True, "batch")
    operator.settled()
    assert operator.ask(operator.learner.undo) == (True, "undid the refit")
    assert operator.settled() == [(1, "followed", True)]
    assert operator.history.model.method == "online"
    operator.learner.close()


def test_what_the_disk_does_not_take_is_not_called_done(tmp_path, monkeypatch):
    def full(path, content):
        raise MmpError(f"cannot write {path}: No space left on device")

    operator = Operator(tmp_path, False)
    operator.learner.submit(by_aisle(0))
    operator.settled()
    monkeypatch.setattr(folder, "write_atomically", full)
    success, message = operator.ask(operator.history.forget)
    assert not success and "only in memory" in message
    for aisle in 2, 3:
        operator.learner.submit(by_aisle(aisle))
    operator.learner.close()
    assert operator.learner.unsaved.startswith("2 trips could not be saved")


def test_two_stores_in_use_train_one_model_that_follows_both(tmp_path):
    first, second = History(Store(tmp_path / "a")), History(Store(tmp_path / "b"))
    first.learn(by_aisle(0))
    second.learn(by_aisle(3, (27, 10), (3, 10)))
    second.learn(by_aisle(0))
    second.learn(by_aisle(1))
    second.undo()
    files = sorted(tmp_path.rglob("*"))
    GRIDS.clear()
    trips, verdicts = [trip for name in "ab" for trip in read_demonstrations(tmp_path / name)], []
    assert len({trip.grid for trip in trips}) == 1
    assert train(trips, on_verdict=verdicts.append).steps == 2
    assert [verdict.followed for verdict in verdicts] == [True] * 3
    assert sorted(tmp_path.rglob("*")) == files


def test_a_store_as_a_source_leaves_out_layers_and_tells_of_damage(tmp_path):
    history, warnings = History(Store(tmp_path)), []
    with pytest.raises(MmpError, match="keeps no trip"):
        [*read_demonstrations(tmp_path)]
    for lesson in planted_world(1, (24, 32), layers=3).demonstrations(3):
        history.learn(lesson)
    (tmp_path / "demonstrations/000002.npz").write_bytes(b"")
    left_out, *rest = lesson.grid.layers
    options = BagOptions(ignored_layers=(left_out,))
    first, third = read_demonstrations(tmp_path, options=options, on_warning=warnings.append)
    assert first.grid is third.grid and [*first.grid.layers] == rest
    assert 0 < first.date < third.date
    assert len(warnings) == 1 and "000002.npz is damaged" in warnings[0]


@pytest.mark.parametrize("knows_layers", [True, False])
def test_a_loaded_model_is_reviewed_and_kept(tmp_path, knows_layers):
    other = train([by_aisle(1)], "online") if knows_layers else Model.untrained()
    save_model(other, tmp_path / "other.json")
    operator = Operator(tmp_path / "store", True)
    operator.learner.submit(by_aisle(0))
    operator.settled(refitted=True)
    assert operator.ask(lambda: operator.history.load(str(tmp_path / "other.json")))[0]
    assert operator.settled() == [(1, "not followed", True)]
    operator.learner.close()
    assert model_to_json(operator.history.model) == model_to_json(other)
