import queue
import re
import threading
from itertools import count

import numpy as np
import pytest

from mmp_planner_ros.demonstrations.demonstration import Demonstration
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.features.inflation import Inflation
from mmp_planner_ros.files.model_file import model_to_json, save_model
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.learning.train import train
from mmp_planner_ros.nodes import backlog
from mmp_planner_ros.nodes.learner import Learner
from mmp_planner_ros.store import store
from mmp_planner_ros.store.history import History
from mmp_planner_ros.store.store import Store

WORLD = planted_world(2, (40, 90), layers=4)
LESSONS = WORLD.demonstrations(6, distance=6)
A, B, C, D, E, F = LESSONS


@pytest.fixture
def taught(tmp_path):
    """Makes a history in a store of its own. "refit" among the lessons is a refit at that point."""
    folders = count()

    def make(*lessons, **options):
        history = History(Store(tmp_path / str(next(folders))), method="batch", **options)
        for lesson in lessons:
            if lesson == "refit":
                refit(history)
            else:
                assert history.learn(lesson)[0]
        return history

    return make


def refit(history, asked=True):
    fitted = history.fit(history.store.demonstrations(history.revision.numbers))
    history.adopt(fitted.model, history.revision, asked=asked)


def text(history):
    """Without the trips' names, which are their numbers."""
    return re.sub(r"trip \d+", "", model_to_json(history.model))


def restarted(history):
    history.store.folder.close()
    return History(Store(history.store.folder.path), method="batch")


def test_it_learns_what_online_training_does_across_a_restart(taught):
    history = restarted(taught(A, B, C))
    for lesson in D, E, F:
        history.learn(lesson)
    assert text(history) == text(taught(*LESSONS))
    np.testing.assert_allclose(history.model.weights, train(LESSONS, "online").weights, rtol=1e-6)


def test_a_rejected_demonstration_changes_nothing(taught):
    history = taught(A)
    before = history.revision
    number, step = history.learn(Demonstration(A.points + 500, A.grid))
    assert (number, step.verdict.outcome, history.revision) == (0, "rejected", before)


def test_every_change_is_undone_exactly_even_after_a_restart(taught, tmp_path):
    save_model(taught(F).model, tmp_path / "other.json")
    history, states = taught(), []
    for change in (
        *(lambda lesson=lesson: history.learn(lesson) for lesson in (A, B, C)),
        lambda: refit(history),
        lambda: history.learn(D),
        lambda: history.forget(4),
        lambda: history.load(str(tmp_path / "other.json")),
        history.reset,
    ):
        states.append((text(history), history.revision))
        change()
    for state in reversed(states):
        history = restarted(history)
        history.undo()
        assert (text(history), history.revision) == state
    with pytest.raises(MmpError, match="nothing to undo"):
        history.undo()


def test_undo_goes_on_through_the_demonstrations_when_the_revisions_run_out(taught, monkeypatch):
    monkeypatch.setattr(store, "UNDO_DEPTH", 1)
    history = taught(A, B, C, D)
    for _ in range(3):
        history.undo()
    assert text(history) == text(taught(A))


@pytest.mark.parametrize(
    ("lessons", "number", "rest"),
    [
        ((A, B, C), 2, (A, C)),
        ((A, B, C), 0, (A, B)),
        ((A, B, "refit", C, D), 3, (A, B, "refit", D)),
        ((A, B, C, "refit", D), 2, (A, C, "refit", D)),
        ((A, "refit", B), 1, (B,)),
    ],
)
def test_forgetting_equals_never_having_seen(taught, lessons, number, rest):
    history = restarted(taught(*lessons))
    history.forget(number)
    assert text(history) == text(taught(*rest))
    with pytest.raises(MmpError, match="no trip has the number 9"):
        history.forget(9)


def test_undo_takes_back_the_last_trip_through_automatic_refits(taught):
    history, before = taught(), []
    for lesson in A, B, C:
        before.append(text(history))
        history.learn(lesson)
        assert history.wants_refit
        refit(history, asked=False)
        assert not history.wants_refit
    history = restarted(history)
    history.fit = None  # an undo reads the earlier model, and trains nothing
    for number in 3, 2, 1:
        assert (history.undo(), text(history)) == (f"undid trip {number}", before.pop())


def test_a_loaded_model_is_never_refitted_unasked(taught, tmp_path):
    save_model(taught(F).model, tmp_path / "other.json")
    assert not taught(A, first=taught(F).model).wants_refit
    history = taught(A)
    history.load(str(tmp_path / "other.json"))
    history.learn(B)
    assert not restarted(history).wants_refit
    history = taught(A, "refit", B, first=taught(F).model)
    assert history.wants_refit


def test_nav2s_inflation_is_taken_up_and_outlasts_a_restart(taught):
    wide, history = Inflation(0.5, 1.0, 2.0, None), taught()
    history.use_inflation(wide)
    assert history.model.recipe.inflation == wide
    history.learn(A)
    refit(history := restarted(history))
    assert (history.model.recipe.inflation, history.wants_refit) == (wide, False)
    history.use_inflation(Inflation())
    assert history.wants_refit


def test_a_reset_leaves_a_whole_store_behind(taught):
    history = taught(A, B)
    before, copy = text(history), history.reset().rpartition(" ")[2]
    assert (history.model.steps, history.revision.numbers) == (0, ())
    assert text(History(Store(copy))) == before


def test_a_first_model_serves_only_an_empty_store(taught):
    first, history = taught(F).model, taught(A, B)
    assert text(taught(A, first=first)) == text(taught(F, A))
    history.store.folder.close()
    assert History(Store(history.store.folder.path), first=first).model.steps == 2


class Operator:
    """Drives a learner, and hears what it announces."""

    def __init__(self, history):
        self.models, self.verdicts = queue.Queue(), []
        self.learner = Learner(history, self)

    def on_model(self, model):
        self.models.put(model)

    def on_verdict(self, verdict, number=0, slack=0.0, revised=False):
        self.verdicts += [verdict] * (not revised)

    def on_step(self, step, frame):
        pass

    def ask(self, action):
        answers = queue.Queue()
        self.learner.request(action, lambda *answer: answers.put(answer))
        return answers.get(timeout=100)


def with_held_refit(history):
    """A refit that has been asked for, and ends only once the event is set."""
    fit, release, operator = history.fit, threading.Event(), Operator(history)
    history.fit = lambda *arguments: release.wait(100) and fit(*arguments)
    assert operator.ask(operator.learner.refit)[0]
    return operator, release


def test_what_is_taught_during_a_refit_is_learned_on_top_of_it(taught):
    history = taught(A, B)
    operator, release = with_held_refit(history)
    for lesson in C, D, E:
        operator.learner.submit(lesson)
    assert operator.ask(history.undo) == (True, "undid trip 5")
    assert operator.ask(operator.learner.refit)[1].startswith("a refit is under way")
    release.set()
    *_, swapped = (operator.models.get(timeout=100) for _ in range(5))
    operator.learner.close()
    assert swapped is history.model
    assert text(restarted(history)) == text(taught(A, B, "refit", C, D))


def test_undoing_what_a_refit_is_using_cancels_it(taught):
    history = taught(A, B)
    operator, release = with_held_refit(history)
    assert operator.ask(history.undo)[1].endswith("cancelled the refit")
    release.set()
    operator.learner.close()
    assert text(history) == text(taught(A))


def test_past_the_queues_limit_each_demonstration_still_gets_a_verdict(taught, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_QUEUED", 3)
    operator, busy = Operator(taught()), threading.Event()
    operator.learner.request(lambda: str(busy.wait(100)), lambda *_: None)
    for lesson in LESSONS:
        operator.learner.submit(lesson)
    busy.set()
    operator.learner.close()
    assert [verdict.outcome == "rejected" for verdict in operator.verdicts] == [False] * 3 + [True] * 3
    assert "the limit is 3" in operator.verdicts[-1].reason


def test_a_refit_that_would_take_too_much_memory_is_refused(taught, monkeypatch):
    monkeypatch.setattr("mmp_planner_ros.store.history.MAX_REFIT_BYTES", 1.5 * WORLD.grid.nbytes)
    taught(A, B, C, "refit")  # a shared grid counts once
    monkeypatch.setattr("mmp_planner_ros.store.history.MAX_REFIT_BYTES", 1000)
    with pytest.raises(MmpError, match="to refit on"):
        taught(A, B, "refit")


def test_save_replaces_a_model_and_no_other_file(taught, tmp_path):
    history, notes = taught(F), tmp_path / "notes.json"
    notes.write_text('{"keep": "me"}')
    with pytest.raises(MmpError, match="exists and is not a model"):
        history.save(str(notes))
    assert notes.read_text() == '{"keep": "me"}'

    save_model(taught().model, tmp_path / "model.json")
    history.save(str(tmp_path / "model.json"))
    assert (tmp_path / "model.json").read_text() == model_to_json(history.model)
