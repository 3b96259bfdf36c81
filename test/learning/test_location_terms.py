"""Plan the way that was driven: lessons that no feature shows."""

from dataclasses import replace

import numpy as np
import pytest
from lessons import driven, planned, walled

from mmp_planner_ros import Demonstration, Geometry, Grid, MmpError, train
from mmp_planner_ros.demonstrations.polyline import points_at, resample, separation
from mmp_planner_ros.files.model_file import model_from_json, model_to_json
from mmp_planner_ros.generated.warehouse import AISLES, down_the_aisle, warehouse
from mmp_planner_ros.generated.world import smooth_noise
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.grids.resample import placed
from mmp_planner_ros.grids.resample import resample as regridded
from mmp_planner_ros.learning.online import step

SITE = warehouse()
WEST, EAST = (3.0, 6.0), (27.0, 6.0)
SHORT_CUT, DETOUR = down_the_aisle(1, WEST, EAST), down_the_aisle(2, WEST, EAST)


@pytest.fixture(params=["auto", "online"])
def method(request):
    return request.param


def trips(*routes, grid=SITE, intent="trip", **fields):
    wobbled = driven(grid, routes, 1, 0.03)
    return [
        replace(each, name=f"trip {number}", intent=intent, **fields)
        for number, each in enumerate(wobbled, 1)
    ]


def taught(demonstrations, method):
    verdicts = []
    return model_from_json(model_to_json(train(demonstrations, method, on_verdict=verdicts.append))), verdicts


def follows(model, route, grid=SITE):
    return separation(planned(model, grid, route), route) < 0.5


def aisle(model, start, goal):
    return int(
        np.abs(
            points_at(planned(model, SITE, [start, goal]), np.array([0.5]))[0, 1] - np.array(AISLES)
        ).argmin()
    )


@pytest.mark.parametrize("intent", ["trip", "route"])
def test_one_trip_changes_the_aisle_for_trips_like_it_and_for_no_others(method, intent):
    model, (verdict,) = taught(trips(DETOUR, intent=intent), method)
    assert verdict.followed and verdict.distance < 0.3 and follows(model, DETOUR)
    assert aisle(model, (2, 7), (28, 6.5)) == 2
    assert [aisle(model, (3, y), (27, y)) for y in (2, 14)] == [0, 3]
    assert follows(model, np.array([(3.0, 2.0), (3.0, 14.0)]))


def test_the_newer_trip_wins_and_names_those_that_it_overrules(method):
    model, verdicts = taught(trips(*[SHORT_CUT] * 5, DETOUR), method)
    assert follows(model, DETOUR) and verdicts[-1].followed
    if method == "online":
        assert verdicts[-1].reason == "it overrules trip 5, trip 4, trip 3 and 2 more"
    else:
        assert all(not each.followed and "conflicts with trip 6" in each.reason for each in verdicts[:-1])


def test_a_rule_taught_and_later_reversed_ends_reversed(method):
    model, _ = taught(trips(DETOUR, DETOUR, DETOUR, SHORT_CUT), method)
    assert follows(model, SHORT_CUT)


def test_a_one_way_aisle_is_learned(method):
    model, _ = taught(trips(SHORT_CUT[::-1], DETOUR), method)
    assert (aisle(model, WEST, EAST), aisle(model, EAST, WEST)) == (2, 1)


def test_a_drive_that_never_stops_teaches_a_detour_that_it_repeats(method):
    once, (verdict,) = taught(trips(DETOUR, intent="stretch"), method)
    assert follows(once, SHORT_CUT) and "once it is driven 2 times" in verdict.reason
    assert follows(taught(trips(DETOUR, DETOUR, intent="stretch"), method)[0], DETOUR)


def test_a_visit_does_not_forbid_a_short_cut_that_was_also_driven(method):
    model, verdicts = taught(trips(DETOUR, SHORT_CUT, DETOUR, intent="stretch"), method)
    assert follows(model, SHORT_CUT) and "conflicts with trip 2" in verdicts[-1].reason


def test_a_correction_round_one_pillar_leaves_the_others_alone(method):
    hall = walled(80, 400, *((38, 45, col, col + 6) for col in (80, 240)), (0, 9, 150, 170))
    round_it = np.array([(2, 3.9), (8.3, 5.4), (14, 3.9)])
    model, _ = taught(trips(round_it, round_it, grid=hall), method)
    assert planned(model, hall, round_it)[:, 1].max() > 5
    for ends in [(18, 3.9), (30, 3.9)], [(30, 3.9), (18, 3.9)]:
        assert planned(model, hall, ends)[:, 1].max() < 4


def test_passes_along_a_wall_are_followed_across_an_open_floor(method):
    floor, way = walled(150, 300, (60, 70, 200, 215)), np.array([(2, 8), (2.2, 1.3), (27.8, 1.3), (28, 8)])
    assert separation(planned(train(driven(floor, [way], 6), method), floor, way), way) < 0.6


def test_one_route_teaches_a_detour_on_open_terrain(method):
    grid = Grid(Geometry((80, 160), 0.25), {"noise": smooth_noise(np.random.default_rng(0), (80, 160), 3)})
    bulge = np.array([(5, 8), (14, 12.5), (24, 12.5), (33, 8)])
    assert separation(planned(train([Demonstration(bulge, grid)], method), grid, bulge), bulge) < 0.6


def test_the_whims_of_a_crowd_are_set_aside():
    grid, random = Grid(Geometry((160, 160), 0.25), {"flat": np.ones((160, 160))}), np.random.default_rng(0)
    walks = [[(3, y), (20, y + random.choice([-2.5, 2.5])), (37, y)] for y in random.uniform(5, 35, 12)]
    model, verdicts = taught([Demonstration(resample(np.array(walk), 0.5), grid) for walk in walks], "auto")
    assert np.ptp(model.costmap(grid).cost) == 0
    assert any("set aside as an outlier" in each.reason for each in verdicts)


def test_lessons_follow_a_moved_map_and_teaching_goes_on_there(method):
    move = Pose(4.3, -2.1, 0.15)
    turned = Grid(placed(SITE.geometry, move), SITE.layers)
    moved = regridded(turned, Geometry((240, 360), 0.1, Pose(0, -4)))
    model, _ = taught(trips(DETOUR), method)
    assert follows(model, move.apply(DETOUR), moved) and not model.site_problem(moved)
    southern = down_the_aisle(0, (27, 5), (3, 5))
    both, _ = taught(trips(DETOUR) + trips(move.apply(southern), grid=moved), method)
    assert len(both.locations) == 1 and follows(both, DETOUR) and follows(both, southern)


def test_on_another_map_no_location_term_applies_and_the_model_says_so():
    model, other = train(trips(DETOUR)), walled(160, 300, (30, 120, 100, 130), (60, 70, 180, 280))
    assert np.ptp(model.costmap(other).cost) == 0
    assert model.site_problem(other).startswith("no location term applies")


def test_identical_floors_are_told_apart_by_name(method):
    southern = down_the_aisle(0, WEST, EAST)
    model, _ = taught(trips(DETOUR, site="ground") + trips(southern, site="first"), method)
    assert follows(model.at("ground"), DETOUR) and follows(model.at("first"), southern)
    assert follows(model, SHORT_CUT) and '"first" and "ground"' in model.site_problem(SITE)
    with pytest.raises(MmpError, match='no site "second"'):
        model.at("second")


def test_lessons_taught_in_crops_apply_to_the_whole_map_and_to_parts_of_it():
    floor = walled(260, 400, (10, 20, 20, 30), (80, 90, 120, 140), (110, 112, 0, 300), (0, 110, 170, 172))
    desks = np.array([[2.0, 5.0], [6.0, 7.0], [10.0, 7.0], [14.0, 5.0]])
    model = train([each.cropped() for each in trips(desks, [(20, 20), (35, 20)], grid=floor)])
    assert follows(model, desks, floor) and follows(model, desks, floor.crop((slice(0, 130), slice(0, 190))))
    assert model.contributions(model.recipe.apply(floor))["location"][50, 80] > 0


def test_a_lesson_holds_where_a_new_layer_has_seen_nothing_yet():
    layers = {**SITE.layers, "dust": smooth_noise(np.random.default_rng(0), SITE.geometry.shape, 5)}
    outcome = step(train(trips(DETOUR)), trips(DETOUR, grid=Grid(SITE.geometry, layers))[0])
    unseen = Grid(SITE.geometry, {**layers, "dust": np.full(SITE.geometry.shape, np.nan)})
    assert outcome.verdict.followed and follows(outcome.model, DETOUR, unseen)


def test_a_route_that_is_given_again_is_the_newest(method):
    short_cut, detour = trips(SHORT_CUT, DETOUR, intent="route")
    assert follows(taught([short_cut, detour, short_cut], method)[0], SHORT_CUT)


def test_a_route_given_twice_counts_once():
    model, verdicts = taught(trips(DETOUR, intent="stretch") * 2, "auto")
    assert model.steps == 1 and "counts once" in verdicts[1].reason and not verdicts[1].followed


@pytest.mark.parametrize(
    "corners", [[(3, 6), (3, 10), (26, 10), (26, 6)], [(2.5, 2), (5.5, 2), (5.5, 9), (2.5, 12)]]
)
def test_one_trip_with_a_keyboards_square_corners_is_followed(method, corners):
    model, (verdict,) = taught([Demonstration(resample(np.array(corners), 0.1), SITE, intent="trip")], method)
    assert verdict.followed and verdict.distance < 0.2
    assert follows(model, down_the_aisle(3, (3, 14), (27, 14)))
