from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

from mmp_planner_ros import Demonstration
from mmp_planner_ros.costs.model import Model
from mmp_planner_ros.costs.terms.forest import Forest
from mmp_planner_ros.demonstrations.polyline import points_at, resample
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files.model_file import model_from_json, model_to_json
from mmp_planner_ros.generated.landscape import landscape
from mmp_planner_ros.generated.world import World, smooth_noise
from mmp_planner_ros.grids import Geometry, Grid, Pose
from mmp_planner_ros.grids.region import Region
from mmp_planner_ros.learning.online import step
from mmp_planner_ros.learning.priors.priors import Constraint, Priors
from mmp_planner_ros.learning.priors.terrains import Described, Sampled
from mmp_planner_ros.learning.train import METHODS, train

ROAD, GRASS, SAND, WATER = range(4)
TERRAINS = {
    name: Described({"labels": label}) for label, name in enumerate(("road", "grass", "sand", "water"))
}
EVERY_CLASS = Grid(Geometry((8, 8), 0.5), {"labels": np.arange(64).reshape(8, 8) % 4})


def park(seed=0, costs=(3, 1, 2)):
    """Three classes of ground, and a teacher who likes grass best."""
    labels = np.digitize(smooth_noise(np.random.default_rng(seed), (16, 20), 3), [-0.4, 0.4])
    return World(Grid(Geometry((16, 20), 0.5), {"labels": labels}), np.float32(costs)[labels])


def rules(*triples):
    return [Constraint(*triple, "{} >= {} * {}".format(*triple)) for triple in triples]


def class_costs(model, grid):
    cost = replace(model, locations=()).costmap(grid).cost  # constraints are on the terrain itself
    return [cost[grid.layers["labels"] == label].mean() for label in np.unique(grid.layers["labels"])]


@pytest.fixture(params=METHODS)
def method(request):
    if request.param == "qp":
        pytest.importorskip("clarabel", reason="the quadratic program needs the extra [qp]")
    return request.param


def test_a_constraint_overrules_the_teacher(method):
    world, priors = park(), Priors(terrains=TERRAINS, constraints=rules(("grass", 2, "road")))
    free, bound = (train(world.demonstrations(6), method, priors=given) for given in (None, priors))
    assert class_costs(free, world.grid)[GRASS] < class_costs(free, world.grid)[ROAD]
    road, grass, _ = class_costs(bound, world.grid)
    assert grass >= 1.999 * road
    assert priors.report(bound) == [f"grass >= 2 * road: grass is {grass / road:.2f} × road"]


@pytest.mark.parametrize("method", ["auto", "online"])
def test_location_terms_do_not_undo_a_constraint(method):
    priors, verdicts = Priors(terrains=TERRAINS, constraints=rules(("grass", 4, "road"))), []
    labels = np.full((40, 60), ROAD)
    labels[10:30, 20:40] = GRASS
    across = Demonstration(
        [(2, 5), (13, 5)], Grid(Geometry((40, 60), 0.25), {"labels": labels}), intent="trip"
    )
    train([across], method, priors=priors, on_verdict=verdicts.append)
    assert not verdicts[0].followed and "priors make expensive" in verdicts[0].reason


def test_a_poor_region_is_kept_out_of_even_where_the_teacher_went(method):
    world, verdicts = park(), []
    trip = world.demonstrations(1)[0]
    region = Region.disc(points_at(trip.points, np.array([0.5]))[0], 1.5)
    model = train(
        world.demonstrations(4), method, priors=Priors(poor_regions=[region]), on_verdict=verdicts.append
    )
    route = resample(model.costmap(world.grid).navigator().route(*trip.points[[0, -1]]), 0.1)
    assert region.mask(world.grid.geometry)[world.grid.geometry.index(route)].mean() < 0.02
    assert not verdicts[0].followed and "poor region" in verdicts[0].reason


def test_a_constraint_prices_a_class_never_seen(method):
    priors = Priors(terrains=TERRAINS, constraints=rules(("water", 30, "grass")))
    model = train(park().demonstrations(4), method, priors=priors)
    costs = class_costs(model, EVERY_CLASS)
    assert costs[WATER] >= 29.9 * costs[GRASS]
    assert priors.report(model)[0].endswith("no ground like water has been seen")


@pytest.mark.parametrize("seed", range(8))
def test_constraints_and_positivity_hold_after_every_online_step(seed):
    random = np.random.default_rng(seed)
    order, ratios = random.permutation(3), random.uniform(0.5, 4, 2)
    names = [list(TERRAINS)[label] for label in order]
    priors = Priors(terrains=TERRAINS, constraints=rules(*zip(names, ratios, names[1:])))
    world, model = park(seed), Model.untrained()
    for demonstration in world.demonstrations(8, seed):
        model = step(model, demonstration, priors).model
        costs = np.array(class_costs(model, world.grid))[order]
        assert costs.min() > 0
        assert (costs[:-1] >= 0.9999 * ratios * costs[1:]).all()
    assert model.steps == 8


def spot(world, true_cost):
    """The middle of the largest stretch of ground with this cost."""
    depth = distance_transform_edt(np.pad(np.isclose(world.true_cost, true_cost, rtol=0.1), 1))[1:-1, 1:-1]
    point = world.grid.geometry.to_metres(np.unravel_index(depth.argmax(), depth.shape))
    return Sampled(world.grid, [Region(point[None])])


@pytest.fixture(scope="module")
def picture():
    """A teacher on roads, who never shows that water is worse than lawn, and priors that say so."""
    world = landscape(10, (200, 280))
    terrains = {"lawn": spot(world, 5), "water": spot(world, 40)}
    return world.demonstrations(6, distance=25), Priors(
        terrains=terrains, constraints=rules(("water", 4, "lawn"))
    )


@pytest.mark.parametrize("method", [name for name in METHODS if name != "qp"])
def test_spots_in_one_picture_constrain_such_ground_in_another(method, picture):
    demonstrations, priors = picture
    unseen = landscape(11, (200, 280))
    cost = train(demonstrations, method, priors=priors).costmap(unseen.grid).cost
    road, lawn, water = (np.median(cost[np.isclose(unseen.true_cost, true, rtol=0.1)]) for true in (1, 5, 40))
    assert water > 2.5 * lawn
    assert lawn > road


def test_a_constraint_on_spots_holds_after_every_online_step_and_the_model_does_not_grow(picture):
    (demonstrations, priors), model = picture, Model.untrained()
    for demonstration in demonstrations:
        model = model_from_json(model_to_json(step(model, demonstration, priors).model))
        lawn, water = (model.terrain_cost(each.samples(model)).mean() for each in priors.terrains.values())
        assert water >= 3.999 * lawn
        assert sum(isinstance(term, Forest) for _, term in model.factor.terms) == 1


def test_a_layer_names_its_ground_and_what_goes_with_it():
    world = park()
    labels = world.grid.layers["labels"]
    layers = {"road": labels == ROAD, "grass": 255.0 * (labels == GRASS), "green": 200.0 * (labels == GRASS)}
    world = replace(world, grid=Grid(world.grid.geometry, layers))
    priors = Priors(constraints=rules(("grass", 2, "road")))
    cost = train(world.demonstrations(6), "batch", priors=priors).costmap(world.grid).cost
    assert cost[labels == GRASS].mean() >= 1.999 * cost[labels == ROAD].mean()


def test_projection_leaves_a_model_that_obeys_alone_and_meets_an_equality():
    model = train(park().demonstrations(4), "batch")
    assert (
        Priors(terrains=TERRAINS, constraints=rules(("road", 1, "grass"))).project(model).bias == model.bias
    )
    exactly = Priors(terrains=TERRAINS, constraints=rules(("grass", 2, "road"), ("road", 0.5, "grass")))
    road, grass, _ = class_costs(exactly.project(model), park().grid)
    assert grass == pytest.approx(2 * road)


def test_only_the_contradictory_constraints_are_named():
    with pytest.raises(MmpError) as raised:
        Priors(constraints=rules(("a", 2, "b"), ("d", 9, "a"), ("b", 2, "c"), ("c", 0.3, "a")))
    assert str(raised.value) == (
        'contradictory constraints: "a >= 2 * b" and "b >= 2 * c" and "c >= 0.3 * a" cannot hold'
    )


def test_terrains_that_look_the_same_are_named(method):
    priors = Priors(terrains=TERRAINS | {"lawn": TERRAINS["grass"]}, constraints=rules(("lawn", 2, "grass")))
    with pytest.raises(MmpError, match=r'"lawn >= 2 \* grass" cannot hold'):
        train(park().demonstrations(2), method, priors=priors)


@pytest.mark.parametrize(
    "priors",
    [Priors(weights={"mud": 1}), Priors(constraints=rules(("mud", 2, "labels=0")))],
    ids=["weight", "rule"],
)
def test_an_unknown_feature_is_named_beside_those_there_are(method, priors):
    with pytest.raises(MmpError, match=r'no feature "mud"\. There are: labels=0, labels=1, labels=2'):
        train(park().demonstrations(2), method, priors=priors)


def test_prior_weights_price_a_class_never_seen(method):
    model = train(park().demonstrations(4), method, priors=Priors(weights={"labels=3": 20}))
    costs = class_costs(model, EVERY_CLASS)
    assert costs[WATER] > 2 * max(costs[:WATER])


def test_prior_weights_are_relative_to_ground_that_costs_one():
    priors = Priors(weights={"labels=1": 2, "labels=2": -0.5})
    costs = class_costs(
        train(park().demonstrations(2), "batch", priors=priors, regularisation=1e4), park().grid
    )
    assert np.divide(costs, costs[ROAD]) == pytest.approx([1, 3, 0.5], rel=0.01)


def test_a_poor_region_makes_terrain_like_it_more_expensive():
    labels = np.zeros((21, 30))
    labels[:8, 5:25], labels[13:, 5:25] = GRASS, SAND  # the same on either side of the road
    world = World(Grid(Geometry(labels.shape, 0.5), {"labels": labels}), np.float32(1 + (labels > 0)))
    demonstration = replace(world.demonstrations(1)[0], points=np.array([[0.25, 5.25], [14.75, 5.25]]))
    for poor, other, y in ((GRASS, SAND, (0, 3.9)), (SAND, GRASS, (6.6, 11))):
        priors = Priors(
            poor_regions=[Region(np.array([[2.6, y[0]], [12.4, y[0]], [12.4, y[1]], [2.6, y[1]]]))]
        )
        costs = class_costs(train([demonstration], "batch", priors=priors), world.grid)
        assert costs[poor] > 1.1 * costs[other]


def test_a_region_follows_a_turned_grid():
    geometry = Geometry((4, 6), 1.0, Pose(10, 0, np.pi / 2))
    assert np.argwhere(Region.disc((8.5, 4.5), 0.1).mask(geometry)).tolist() == [[1, 4]]
    assert not Region.disc((1e8, 0), 5).mask(geometry).any()
    assert Region.disc((0, 0), 1e4).mask(geometry).all()
