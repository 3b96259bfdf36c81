from dataclasses import replace

import numpy as np
import pytest
from geometry_msgs.msg import Point, PointStamped
from nav2_msgs.msg import Costmap, CostmapFilterInfo
from nav_msgs.msg import OccupancyGrid, Path
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from robot import FLOOR, MAKE, WORLD, live, points, says
from std_msgs.msg import Header, String
from timed_trips import ALONG, HALL, slow_zone, timed

from mmp_planner_ros.codecs.common import decode_geometry
from mmp_planner_ros.demonstrations.demonstration import Demonstration
from mmp_planner_ros.files.model_file import model_to_json, save_model
from mmp_planner_ros.grids import Grid, Pose
from mmp_planner_ros.learning.train import train
from mmp_planner_ros.nodes.managed import LATCHED
from mmp_planner_ros.nodes.messages import encode_path

MODEL = train(WORLD.demonstrations(6), "online")


@pytest.fixture
def model_file(tmp_path):
    save_model(MODEL, tmp_path / "model.json")
    return str(tmp_path / "model.json")


def set_parameter(session, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return session.call("costmap/set_parameters", SetParameters, parameters=parameters).results[0]


def test_a_deployed_model_is_served_in_every_form(session, model_file):
    occupancy = np.zeros((48, 64))
    occupancy[:30, 30], occupancy[-4:, :4] = 100, np.nan
    walls = Grid(FLOOR.geometry, {"occupancy": occupancy})
    session.publish("map", live(MAKE.occupancy_grid(0, walls)), LATCHED, listeners=0)
    frames = MAKE.tf(0, ("map", "odom", Pose(1, 0)), ("map", "site", Pose()))
    session.publish("tf_static", live(frames), LATCHED, listeners=0)
    session.show(Grid(FLOOR.geometry, WORLD.grid.layers, "site"))  # so no output comes before the transforms
    node = session.start("costmap", model=model_file, feature="mud")
    grid, view = (session.listen(OccupancyGrid, f"mmp/{name}") for name in ("grid", "feature"))
    nav2, info = session.listen(Costmap, "mmp/costmap"), session.listen(CostmapFilterInfo, "mmp/filter_info")
    preview = session.listen(Path, "mmp/preview")
    session.wait(
        lambda: grid and -1 in grid[0].data and nav2 and 254 in nav2[0].data and view and info, "outputs"
    )

    expected = MODEL.costmap(Grid(FLOOR.geometry, {**WORLD.grid.layers, **walls.layers}))
    learned = session.costmap(6)
    assert (learned.header.frame_id, decode_geometry(learned.info)) == ("map", FLOOR.geometry)
    np.testing.assert_array_equal(learned.cost, expected.cost.ravel())
    graded, known = np.array(grid[0].data), np.isfinite(occupancy).ravel()
    assert 1 <= graded[known].min() < graded[known].max() <= 98
    assert (np.diff(graded[known][np.argsort(expected.cost.ravel()[known])]) >= 0).all()
    assert (np.array(nav2[0].data) >= expected.nav2_cost.ravel()).all()
    assert (np.array(nav2[0].data) > 252).sum() == (expected.nav2_cost > 252).sum()
    assert (info[0].filter_mask_topic, info[0].multiplier) == (f"{session.namespace}/mmp/grid", 1.0)
    assert np.corrcoef(view[0].data, WORLD.grid.layers["mud"].ravel())[0, 1] > 0.99

    for x, y in (-2.0, 3.0), (10.0, 3.0):
        session.publish("clicked_point", PointStamped(header=Header(frame_id="odom"), point=Point(x=x, y=y)))
    route = points(session.wait(lambda: preview and preview[0].poses and preview, "a preview")[0])
    np.testing.assert_allclose(route, expected.navigator().route((-1, 3), (11, 3)))

    assert "Choose from: " in set_parameter(session, "feature", "lava").reason
    assert not set_parameter(session, "model", "absent.json").successful
    assert "only at start" in set_parameter(session, "reach", 5.0).reason
    assert set_parameter(session, "feature", "occupancy").successful
    session.wait(lambda: set(view[0].data) == {-1, 0, 100}, "the other view")
    assert session.status("costmap", lambda status: status.level == status.OK).message == "serving"
    assert node.stop() == 0


def test_a_bad_model_is_refused_and_the_last_good_one_stays(session):
    session.start("costmap")
    session.show(WORLD.grid)
    says(session, "costmap", "no model")
    session.publish("mmp/model", String(data=model_to_json(MODEL)), LATCHED, listeners=2)
    session.costmap(6)
    richer = Grid(FLOOR.geometry, {**WORLD.grid.layers, "wetness": WORLD.true_cost})
    session.publish(
        "mmp/model", String(data=model_to_json(train([Demonstration(WORLD.routes(1)[0], richer)], "online")))
    )
    assert "the last good one stays" in says(session, "costmap", 'no layer "wetness"').message
    session.publish("mmp/model", String(data="{"))
    says(session, "costmap", "not a model")
    session.costmaps.clear()
    session.show(Grid(FLOOR.geometry, {name: layer[::-1] for name, layer in WORLD.grid.layers.items()}))
    session.costmap(6)


def test_it_says_when_a_model_file_hides_the_trainers_model(session, model_file):
    node = session.start("costmap", model=model_file)
    session.show(WORLD.grid)
    newer = train(WORLD.demonstrations(2), "online")
    session.publish("mmp/model", String(data=model_to_json(newer)), LATCHED, listeners=2)
    session.wait(lambda: "the trainer's new model is not served" in node.output, "the warning")
    assert f"loaded the model {model_file}" in node.output
    session.costmap(6)
    assert set_parameter(session, "model", "").successful
    session.costmap(2)


def test_best_effort_grids_arrive_and_silence_is_explained(session, model_file):
    session.start("costmap", model=model_file)
    perception = session.node.create_publisher(
        type(live(MAKE.grid_map(0, FLOOR))), "grid_map", qos_profile_sensor_data
    )
    says(session, "costmap", "grid_map, whose publisher's QoS is best effort")
    for stamp, scale in enumerate((5, 4, 3, 2, 1), 1):  # each differs, so each is seen to arrive
        layers = {name: scale * layer for name, layer in WORLD.grid.layers.items()}
        message = live(MAKE.grid_map(stamp, Grid(FLOOR.geometry, layers, "odom"), (5, 7)))
        session.costmaps.clear()
        session.wait(lambda sent=message: perception.publish(sent) or session.costmaps, "a costmap")
    expected = MODEL.costmap(WORLD.grid).cost.ravel()
    session.wait(lambda: np.array_equal(session.costmaps[-1].cost, expected), "the last grid's costs")
    session.publish("map", live(MAKE.occupancy_grid(0, FLOOR)))
    message = says(session, "costmap", "stale grid").message
    assert "transform" in message
    session.publish("tf_static", live(MAKE.tf(0, ("map", "odom", Pose()))), qos_profile_sensor_data)
    session.wait(
        lambda: (
            session.publish("tf_static", live(MAKE.tf(0, ("map", "odom", Pose()))))
            or session.costmaps[0].header.frame_id == "map"
        ),
        "the joined costmap",
    )


def test_the_speed_mask_keeps_the_users_limits_and_has_none_without_speed(session):
    session.start("costmap", max_speed=2.0)
    masks = session.listen(OccupancyGrid, "mmp/speed_mask")
    info = session.listen(CostmapFilterInfo, "mmp/speed_filter_info")

    def wait_for(*percentages):
        def shown():
            geometry = decode_geometry(masks[0].info)
            cells = np.reshape(masks[0].data, geometry.shape)[geometry.index([(6, 3), (15, 3), (24, 3)])]
            return np.allclose(cells, percentages, atol=1)

        session.wait(lambda: masks and shown(), f"a mask of {percentages}")

    taught = train([timed(HALL, ALONG, slow_zone)], "online")
    session.publish("map", live(MAKE.occupancy_grid(0, HALL)), LATCHED, listeners=0)
    session.publish("mmp/model", String(data=model_to_json(taught)), LATCHED, listeners=2)
    wait_for(49, 17, 49)
    assert (info[0].type, info[0].filter_mask_topic) == (1, f"{session.namespace}/mmp/speed_mask")
    assert set_parameter(session, "max_speed", 0.5).successful
    wait_for(0, 69, 0)

    own = Grid(HALL.geometry, {"occupancy": np.repeat([[0, 90, 20]], 60, 0).repeat(100, 1)})
    session.publish("own_mask", live(MAKE.occupancy_grid(0, own)), LATCHED, listeners=0)
    absolute = CostmapFilterInfo(type=2, filter_mask_topic="own_mask", multiplier=0.01)
    session.publish("speed_costmap_filter_info", absolute, LATCHED, listeners=0)
    wait_for(0, 69, 40)
    session.publish("mmp/model", String(data=model_to_json(replace(taught, speed=None))))
    wait_for(0, 0, 40)
    assert set_parameter(session, "site", "cellar").successful
    says(session, "costmap", 'no site "cellar"')


def test_the_times_of_a_path_reach_the_speed_mask(session):
    session.start("trainer")
    session.start("costmap", max_speed=1.0)
    masks = session.listen(OccupancyGrid, "mmp/speed_mask")
    session.publish("map", live(MAKE.occupancy_grid(0, HALL)), LATCHED, listeners=2)
    trip = timed(HALL, ALONG, slow_zone)
    path = encode_path(Header(frame_id="map"), trip.points)
    for pose, stamp in zip(path.poses, trip.stamps.tolist()):
        pose.header = Header(frame_id="map", stamp=Time(seconds=stamp).to_msg())
    session.publish("demonstration", path)
    session.wait(lambda: masks and any(masks[0].data), "a limit")
    geometry = decode_geometry(masks[0].info)
    assert np.reshape(masks[0].data, geometry.shape)[geometry.index((15, 3))] == pytest.approx(35, abs=1)
