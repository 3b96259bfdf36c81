import numpy as np
import pytest
from lessons import walled

from mmp_planner_ros import Demonstration, Grid, MmpError, Model, train
from mmp_planner_ros.learning.online import step

ROOMS = walled(60, 120, (0, 60, 80, 82))


def shown(points, grid=ROOMS):
    return step(Model.untrained(), Demonstration(np.array(points, float), grid))


@pytest.mark.parametrize(
    ("points", "reason", "ends"),
    [
        ([[1, 3], [11, 3]], "runs through an obstacle", [1, 8]),
        ([[-4, 3], [6, 3]], "is off the grid", [0.1, 6]),
    ],
)
def test_the_usable_part_trains(points, reason, ends):
    outcome = shown(points)
    assert outcome.verdict.outcome == "trimmed"
    assert reason in outcome.verdict.reason
    assert outcome.teacher[[0, -1], 0] == pytest.approx(ends, abs=0.11)
    assert outcome.model.steps == 1


@pytest.mark.parametrize(
    ("points", "reason"),
    [
        ([[1, 3]], "only one point"),
        ([[1, 3], [1, 3]], "only"),
        ([[50, 50], [60, 60]], "off the grid"),
        ([[8.1, 1], [8.1, 5]], "obstacle"),
        ([[1, 1], [5, 1], [5, 5], [1, 1.1]], "ends where it began"),
    ],
)
def test_an_unusable_route_is_rejected_with_its_reason(points, reason):
    outcome = shown(points)
    assert (outcome.verdict.outcome, outcome.model.steps) == ("rejected", 0)
    assert reason in outcome.verdict.reason


def test_a_teacher_closer_to_a_wall_than_the_robots_radius_still_teaches():
    assert shown([[1, 0.25], [7, 0.25]]).verdict.outcome == "used"


def test_ground_with_no_data_teaches_nothing():
    blank = Grid(ROOMS.geometry, {"mud": np.full((60, 120), np.nan)})
    assert "no data" in shown([[1, 3], [7, 3]], blank).verdict.reason


@pytest.mark.parametrize("method", ["online", None])
def test_training_says_why_nothing_was_learned(method):
    with pytest.raises(MmpError, match="for 1 of 1: it is off the grid"):
        train([Demonstration(np.array([[50, 50], [60, 60]]), ROOMS)], method)
    with pytest.raises(MmpError, match="no demonstration"):
        train([], method)
    with pytest.raises(MmpError, match='no option "speed"'):
        train([], method, speed=2)
