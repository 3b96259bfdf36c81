import numpy as np
import pytest

from mmp_planner_ros import Demonstration, Geometry, Grid, MmpError, Model, evaluate, train
from mmp_planner_ros.evaluation.evaluate import WORST, overall
from mmp_planner_ros.generated.planted import planted_world


def room():
    """10 m by 6 m, with a sealed cupboard round (8.5, 4.5)."""
    occupancy = np.zeros((60, 100))
    occupancy[35:55, 75:95] = 100
    occupancy[37:53, 77:93] = 0
    return Grid(Geometry((60, 100), 0.1), {"occupancy": occupancy})


def test_the_error_is_the_modified_hausdorff_distance():
    # A tent 4 m wide and 1.5 m high lies, on average, half its height from its base.
    tent = Demonstration([[1, 1], [3, 2.5], [5, 1]], room())
    assert evaluate(Model.untrained(), [tent]).held_out == pytest.approx([0.75] * 3, abs=0.02)


def test_taught_routes_are_never_averaged_with_held_out_ones():
    world = planted_world(0, (64, 64))
    taught, unseen = world.demonstrations(16, seed=1), planted_world(1, (64, 64)).demonstrations(8, seed=2)
    model = train(taught, "online")
    renamed = [Demonstration(each.points.round(2), each.grid, "new") for each in taught]
    mixed = evaluate(model, renamed + unseen)
    assert [route.held_out for route in mixed.routes] == [False] * 16 + [True] * 8
    assert mixed.held_out == evaluate(model, unseen).held_out
    assert mixed.held_out.learned < mixed.held_out.shortest
    assert evaluate(model, taught).held_out is None
    worst = sorted(mixed.routes, key=lambda route: -route.errors.learned)[:WORST]
    assert [route for route, _ in mixed.worst] == worst


def test_a_route_with_no_plan_still_counts_and_a_single_point_does_not():
    grid = room()
    easy = Demonstration([[1, 1], [5, 1]], grid, "easy")
    sealed = Demonstration([[2.5, 4.5], [8.5, 4.5]], grid, "sealed")
    result = evaluate(Model.untrained(), [easy, sealed, Demonstration([[2, 2]], grid, "point")])
    assert [route.name for route in result.failures] == ["sealed"]
    assert [verdict.name for verdict in result.left_out] == ["point"]
    assert result.held_out.learned == pytest.approx((0 + 3) / 2, abs=0.02)  # on average 3 m from its start
    assert result.worst[0][0].name == "sealed"
    with pytest.raises(MmpError, match=r"no route could be planned over .*; for sealed"):
        evaluate(Model.untrained(), [sealed])


def test_the_shortest_path_hugs_walls_that_the_untrained_model_keeps_off():
    wide = Demonstration([[7, 5.5], [6.8, 2.8], [9.8, 2.8]], room())
    errors = evaluate(Model.untrained(), [wide]).held_out
    assert errors.learned == errors.untrained < errors.shortest


def test_each_source_weighs_the_same():
    flat, tent = Demonstration([[1, 1], [5, 1]], room()), Demonstration([[1, 1], [3, 2.5], [5, 1]], room())
    results = [evaluate(Model.untrained(), routes) for routes in ([flat] * 3, [tent])]
    count, errors = overall(results, held_out=True)
    assert (count, errors.learned) == (4, pytest.approx(0.375, abs=0.01))
