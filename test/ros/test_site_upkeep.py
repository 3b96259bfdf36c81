"""The trainer node on a site whose rules and map change."""

from dataclasses import replace

import numpy as np
from mmp_planner_ros.msg import Report
from mmp_planner_ros.srv import ModelFile
from nav_msgs.msg import Path
from robot import says
from visualization_msgs.msg import Marker, MarkerArray

from mmp_planner_ros import Model, save_model
from mmp_planner_ros.demo.session import values
from mmp_planner_ros.generated.warehouse import down_the_aisle, warehouse
from mmp_planner_ros.grids import Geometry, Pose
from mmp_planner_ros.grids.resample import placed, resample

SITE = warehouse()
START, GOAL = (3, 6), (27, 6)


def test_verdicts_are_revised_and_trips_are_drawn_where_the_site_lies(session):
    def drawn():
        lines = [each for each in views[0].markers if each.type == Marker.LINE_STRIP] if views else []
        return {(each.id, each.ns): (each.points[0].x, each.points[0].y) for each in lines}

    views, reports = session.listen(MarkerArray, "mmp/trips"), session.listen(Report, "mmp/report", 10)
    session.start("trainer", site="attic", ignored_layers=["noi*"])
    session.show(replace(SITE, layers={**SITE.layers, "noise": SITE.layers["occupancy"]}))
    for aisle in 0, 2:
        assert session.teach(down_the_aisle(aisle, START, GOAL)).followed
    (revised,) = session.wait(lambda: [each for each in reports if each.revised], "a revised verdict")
    assert (revised.number, revised.state, revised.followed) == (1, Report.CONFLICTING, False)
    assert "conflicts with trip 2" in revised.reason and revised.distance > 2
    session.status("trainer", lambda status: values(status)["refit"] == "finished on 2 trips")
    model = session.model(2)
    assert (model.method, model.recipe.layers, model.locations[0].name) == ("auto", ("occupancy",), "attic")
    session.wait(lambda: drawn() == {(1, "conflicting"): START, (2, "followed"): START}, "both trips")

    pose = Pose(3, 1, 0.15)
    session.show(resample(replace(SITE, geometry=placed(SITE.geometry, pose)), Geometry((230, 360), 0.1)))
    session.wait(lambda: np.allclose(drawn()[2, "followed"], pose.apply(START), atol=0.1), "moved trips")

    blocks = 100.0 * (np.random.default_rng(0).random((16, 30)) > 0.8)
    session.show(replace(SITE, layers={"occupancy": blocks.repeat(10, 0).repeat(10, 1)}))
    says(session, "trainer", "no location term applies")
    session.wait(lambda: not drawn(), "no trip")


def test_the_new_plan_is_withdrawn_once_the_model_no_longer_gives_it(session, tmp_path):
    shown = session.listen(Path, "mmp/new_route")
    session.start("trainer", auto_refit=False)
    session.show(SITE)
    assert session.teach(down_the_aisle(0, START, GOAL)).followed
    session.wait(lambda: shown and shown[0].poses, "the new plan")
    save_model(Model.untrained(), tmp_path / "untrained.json")
    assert session.call("trainer/load", ModelFile, path=str(tmp_path / "untrained.json")).success
    session.wait(lambda: not shown[0].poses, "the new plan to go")
