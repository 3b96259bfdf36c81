import numpy as np
import pytest
from every_term import model_with_every_term
from numpy.testing import assert_allclose

from mmp_planner_ros import evaluate
from mmp_planner_ros.evaluation.report import breakdown
from mmp_planner_ros.evaluation.report.page import render_report
from mmp_planner_ros.evaluation.report.view import View


def test_the_terms_are_the_same_when_taken_apart_in_thinned_strips(monkeypatch):
    model, demonstrations = model_with_every_term()
    grid = demonstrations[0].grid
    monkeypatch.setattr(breakdown, "SAMPLES", 200)
    monkeypatch.setattr(breakdown, "STRIP", 250)
    shares = breakdown.breakdown(model, grid, [each.points for each in demonstrations]).shares
    for name, whole in model.contributions(model.recipe.apply(grid)).items():
        assert_allclose(shares[name], whole[::3, ::3], atol=0.02)


def test_arrows_point_the_cheaper_way_in_the_world():
    model, demonstrations = model_with_every_term()
    tile = breakdown.breakdown(model, demonstrations[0].grid, [each.points for each in demonstrations])
    points, headings = breakdown.easy_ways(tile, spacing=1.0)
    geometry = tile.grid.geometry
    drift = tile.costmap.drift[geometry.index(points)] @ geometry.origin.rotation.T
    assert len(points) > 10
    assert_allclose((drift * headings).sum(axis=1), -np.linalg.norm(drift, axis=1), rtol=1e-5)
    page = render_report(model, "model.json", {"site": evaluate(model, demonstrations)})
    assert "arrows show the cheaper heading" in page and "location" in page


@pytest.mark.parametrize(
    "route", [[[1, 1], [3, 2]], [[0, 0], [100, 50]], [[90, 40], [150, 45]], [[5, 5], [5, 5]]]
)
def test_a_close_up_holds_its_route(route):
    view = View.round(np.array([[0.0, 0.0], [100.0, 50.0]])).close_up(np.array(route, float), aspect=1.5)
    inside = (route - np.array([view.left, view.bottom])) / (view.width, view.height)
    assert view.aspect == 1.5 and ((inside > 0) & (inside < 1)).all()
