import json
import signal

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from mmp_planner_ros.msg import FeatureGrid
from mmp_planner_ros.srv import Forget, ModelFile
from nav_msgs.msg import Path
from robot import ROUTES, WORLD, points, says
from std_msgs.msg import String

from mmp_planner_ros.cli import main
from mmp_planner_ros.demo.session import values
from mmp_planner_ros.demonstrations.polyline import separation
from mmp_planner_ros.files.model_file import load_model
from mmp_planner_ros.files.priors_file import load_priors
from mmp_planner_ros.files.scene import load_scene, save_scene
from mmp_planner_ros.learning.train import train


def started(session, **parameters):
    trainer = session.start("trainer", auto_refit=False, **parameters)
    session.show(WORLD.grid)
    return trainer


def test_it_learns_what_mmp_train_does_and_shows_each_step(session, tmp_path):
    scene = save_scene(tmp_path / "scene", WORLD.grid, {str(at): route for at, route in enumerate(ROUTES)})
    assert not main(["train", str(scene), "--method", "online", "-o", str(tmp_path / "model.json")])
    shown = [session.listen(Path, f"mmp/{name}_route") for name in ("teacher", "old", "new")]
    started(session)
    for route in load_scene(scene).paths.values():
        session.send(route)
    live, offline = session.model(len(ROUTES)), load_model(tmp_path / "model.json")
    assert live.recipe == offline.recipe
    np.testing.assert_allclose([*live.weights, live.bias], [*offline.weights, offline.bias], rtol=1e-9)
    session.wait(lambda: len(session.reports) == len(ROUTES), "every report")
    assert [(each.number, each.saved) for each in session.reports] == [(n, True) for n in range(1, 9)]
    goal = ROUTES[-1][-1]
    session.wait(
        lambda: all(each and np.allclose(points(each[0])[-1], goal, atol=0.3) for each in shown), "routes"
    )
    assert separation(points(shown[0][0]), ROUTES[-1]) < 0.6
    assert session.call("trainer/undo").success
    session.wait(lambda: not any(each[0].poses for each in shown), "the undone trip's routes to go")


def test_services_change_the_model_and_a_restart_keeps_it(session, tmp_path):
    trainer, texts = started(session, refit_method="batch"), []
    for steps, route in enumerate(ROUTES[:3], 1):
        session.teach(route)
        session.model(steps)
        texts.append(session.models[-1].data)

    def changes_to(text, service, *kind, **request):
        assert session.call(f"trainer/{service}", *kind, **request).success
        session.wait(lambda: session.models[-1].data == text, f"the model after {service}")

    saved = str(tmp_path / "saved.json")
    assert session.call("trainer/save", ModelFile, path=saved).success
    changes_to(texts[1], "undo")
    changes_to(texts[0], "forget", Forget, number=2)
    changes_to(texts[2], "load", ModelFile, path=saved)
    assert session.call("trainer/reset").success
    session.model(0)
    changes_to(texts[2], "undo")
    assert "no such file" in session.call("trainer/load", ModelFile, path="absent.json").message.lower()
    assert [line[:3] for line in session.call("trainer/list").message.splitlines()[1:]] == ["1: "]

    assert session.call("trainer/pause").success
    assert session.teach(ROUTES[3]).reason == "the trainer is paused"
    assert session.call("trainer/resume").success
    assert session.teach(ROUTES[3]).number == 4
    assert session.call("trainer/refit").success
    session.wait(lambda: json.loads(session.models[-1].data)["method"] == "batch", "the refit")
    refitted = session.models.pop().data

    assert trainer.stop(signal.SIGTERM) == 0
    session.start("trainer")
    assert session.wait(lambda: session.models, "the stored model")[0].data == refitted
    assert session.teach(ROUTES[4]).model_steps == 3


def test_bad_input_gets_a_reason_and_the_node_carries_on(session):
    session.start("trainer", grid_topics=["features", "chatter"])
    says(session, "trainer", f"no grid: nothing publishes on {session.namespace}/features")
    session.publish("chatter", String(), listeners=0)
    session.show(WORLD.grid)
    assert session.teach(ROUTES[0]).outcome == "used"
    broken = FeatureGrid(layers=["mud"], data=[1.0])
    broken.info.width, broken.info.height, broken.info.resolution = 3, 3, 1.0
    session.publish("features", broken)
    assert "chatter: its type is std_msgs/msg/String" in says(session, "trainer", "has 1 values").message
    for route in np.empty((0, 2)), ROUTES[0][:1], ROUTES[0] * np.nan, ROUTES[0] + 900:
        report = session.teach(route)
        assert (report.outcome, report.number, report.saved) == ("rejected", 0, False)
        assert report.reason
    assert session.teach(ROUTES[1]).model_steps == 2


def test_a_burst_of_500_paths_gives_500_verdicts(session):
    session.start("trainer")
    session.show(WORLD.grid.crop((slice(0, 20), slice(0, 20))))
    for at in range(500):
        session.send(np.array([(-2.5, 2.5), (1.5, 2.5 + at / 125)]))
    session.wait(lambda: len(session.reports) == 500, "every verdict", patience=600)
    assert [report.number for report in session.reports] == [*range(1, 501)]


def test_a_store_that_cannot_be_written_is_a_diagnostic(session, tmp_path):
    (tmp_path / "file").touch()
    trainer = started(session, store=str(tmp_path / "file" / "store"), use_sim_time=True)
    report = session.teach(ROUTES[0])
    assert (report.outcome, report.saved) == ("used", False)
    status = says(session, "trainer", "cannot write")
    assert status.level == status.ERROR
    assert "nothing has come on /clock" in status.message
    assert trainer.stop() == 1
    assert "1 trip could not be saved" in trainer.output


def test_a_priors_file_bears_on_the_model(session, tmp_path):
    (tmp_path / "priors.yaml").write_text("weights: {temperature: 5}\n")
    started(session, priors=str(tmp_path / "priors.yaml"))
    session.teach(ROUTES[0])
    lesson, priors = WORLD.demonstrations(1), load_priors(tmp_path / "priors.yaml")
    np.testing.assert_allclose(session.model(1).weights, train(lesson, "online", priors=priors).weights)
    assert not np.allclose(session.model(1).weights, train(lesson, "online").weights)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"priors": "absent.yaml"}, "absent.yaml: no such file"),
        ({"robot_radius": -1.0}, "robot_radius"),
        ({"grid_topics": ["global_costmap/costmap"]}, "a planner's output"),
    ],
)
def test_it_does_not_start_with_a_bad_parameter(session, parameters, cause):
    trainer = session.start("trainer", **parameters)
    assert trainer.wait(100) == 1
    assert cause in trainer.output


def test_both_nodes_follow_a_lifecycle_manager(session):
    def change(*labels):
        calls = [(node, Transition(label=label)) for label in labels for node in ("trainer", "costmap")]
        return [session.call(f"{node}/change_state", ChangeState, transition=t).success for node, t in calls]

    started(session, autostart=False)
    session.start("costmap", autostart=False)
    assert session.call("trainer/get_state", GetState).current_state.label == "unconfigured"
    assert not session.call("trainer/change_state", ChangeState, transition=Transition(id=3)).success
    assert all(change("configure"))
    assert session.call("trainer/undo").message == "the trainer is not active"
    assert not session.models
    assert all(change("activate"))
    session.teach(ROUTES[0])
    session.costmap(1)
    assert all(change("deactivate", "activate", "deactivate", "cleanup", "configure", "activate"))
    assert values(session.status("trainer", values))["kept"] == "1"
    session.teach(ROUTES[1])
    session.costmap(2)
    assert all(change("shutdown"))


def test_ctrl_c_during_a_refit_ends_it_cleanly(session):
    trainer = started(session)
    for route in ROUTES:
        session.send(route)
    session.model(len(ROUTES))
    assert session.call("trainer/refit").success
    assert trainer.stop() == 0
