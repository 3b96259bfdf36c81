import numpy as np
import pytest
from timed_trips import ALONG, HALL, slow_zone, timed

from mmp_planner_ros import Demonstration, evaluate, train
from mmp_planner_ros.evaluation.report.page import render_report


def test_speed_is_scored_where_a_route_has_times_and_drawn_in_the_report():
    taught = timed(HALL, ALONG, slow_zone)
    model = train([taught], "online")
    slower = timed(HALL, ALONG[::-1] - [[0, 0], [-18, 0]], lambda at: np.full(len(at), 0.6))
    result = evaluate(model, [taught, slower, Demonstration(ALONG, HALL)])
    errors = [route.speed_error for route in result.routes]
    assert errors == [pytest.approx(0, abs=0.04), pytest.approx(0.4, abs=0.02), None]
    assert "Learned speed" in render_report(model, "model", {"hall": result})
