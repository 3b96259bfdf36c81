"""Clouds and an aerial image, through both nodes."""

import numpy as np
import pytest
from mmp_planner_ros.msg import FeatureGrid
from real_data import DATA, needs_real_data
from robot import FLOOR, live, says
from std_srvs.srv import SetBool

from mmp_planner_ros.codecs.common import decode_geometry
from mmp_planner_ros.demo.recording import write_bag
from mmp_planner_ros.demo.sensor_recording import SensorMessages, lidar_drive
from mmp_planner_ros.demonstrations.demonstration import Demonstration
from mmp_planner_ros.files.model_file import save_model
from mmp_planner_ros.files.scene import load_terrain
from mmp_planner_ros.generated.lidar import Box, Lidar
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.learning.train import train
from mmp_planner_ros.nodes.managed import LATCHED
from mmp_planner_ros.sources import read_demonstrations

MAKE = SensorMessages()


def slalom(scans=150):
    """60 m along a dark track that swerves round boxes."""
    x = np.linspace(0, 60, scans)
    boxes = [Box((at - 1, -1, 0), (at + 1, 1, 1)) for at in (7.5, 22.5, 37.5, 52.5)]

    def track(x):
        return 4 * np.sin(x * np.pi / 15)

    def albedo(x, y):
        return np.where(np.abs(y - track(x)) < 1.5, 40, 100)

    return list(lidar_drive(Lidar(columns=360), [*map(Pose, x, track(x))], lambda _: boxes, albedo, 0.3))


def assert_playing_teaches_what_reading_does(session, bag, rate):
    offline = train(read_demonstrations(bag), "online")
    session.start("trainer", teach=True, auto_refit=False, use_sim_time=True)
    session.start("costmap", use_sim_time=True)
    grids = session.listen(FeatureGrid, "cloud_grid")
    player = session.start("play", str(bag), "--rate", rate)
    session.wait(lambda: player.poll() == 0, "the bag's end")
    session.wait(lambda: grids, "a grid")
    played = session.model(offline.steps)  # the drive ends when the poses fall silent
    assert played.recipe == offline.recipe and np.any(offline.scaling.mean)
    np.testing.assert_allclose(played.scaling.covariance, offline.scaling.covariance, rtol=1e-6)
    np.testing.assert_allclose([*played.weights, played.bias], [*offline.weights, offline.bias], rtol=1e-6)
    assert session.costmap(offline.steps).header.frame_id == "odom"
    assert session.call("trainer/teach", SetBool, data=False).success


def test_a_played_lidar_bag_gives_the_model_that_reading_it_gives(session, tmp_path):
    assert_playing_teaches_what_reading_does(session, write_bag(tmp_path / "drive", slalom()), "3")


@needs_real_data
def test_so_does_a_real_one_with_a_camera(session):
    assert_playing_teaches_what_reading_does(session, DATA / "outdoor/kitti_camera/drive", "1")


def test_clouds_stand_in_only_until_a_grid_is_published(session):
    session.start("costmap")
    grids = session.listen(FeatureGrid, "cloud_grid")
    mount, *events = slalom(6)
    session.publish("points", live(MAKE.cloud(99.0, np.zeros(3, [("x", "f4")]))))
    says(session, "costmap", "points: the cloud has no field y")
    session.publish("tf_static", live(mount.message), LATCHED)
    for _, topic, message in events:
        session.publish(topic.lstrip("/"), live(message))
    assert session.wait(lambda: grids, "a grid")[0].layers == [
        "elevation",
        "obstacle_height",
        "intensity",
        "obstacle_nearness",
    ]
    session.show(FLOOR)
    session.wait(lambda: not session.node.count_subscribers("points"), "the clouds to be let go")
    session.status("costmap", lambda status: any(each.value == "occupancy" for each in status.values))


@pytest.mark.parametrize(
    "field_in_map", [Pose(-5, -10, np.radians(1.86)), Pose(40, 7, 2.0)], ids=["east", "turned"]
)
def test_an_aerial_images_cost_is_served_in_map(session, tmp_path, field_in_map):
    import aerial_images as field

    grid = load_terrain(field.write(tmp_path / "ortho.tif", crs="EPSG:3857"))
    model = train([Demonstration(field.CORNER + field.route(), grid)] * 3, "online")
    save_model(model, tmp_path / "model.json")
    session.start("costmap", model=str(tmp_path / "model.json"), aerial_image=str(tmp_path / "ortho.tif"))
    says(session, "costmap", "no fix has come")
    driven = field.route(5, 12, 30)
    for tick, (point, degrees) in enumerate(zip(field_in_map.apply(driven), field.degrees(driven).tolist())):
        stamp = 100 + tick / 10
        session.publish(
            "tf", live(MAKE.tf(stamp, ("map", "odom", Pose()), ("odom", "base_link", Pose(*point))))
        )
        session.publish("gps/fix", live(MAKE.fix(stamp, degrees, 0.1)))

    ends = field.route(points=2)
    expected = model.costmap(grid)
    probes = np.random.default_rng(0).uniform((3, 3), (57, 37), (500, 2))
    wanted = np.log(expected.cost[expected.geometry.index(field.CORNER + probes)])

    def is_placed():
        if not session.costmaps:
            return False
        message = session.costmaps[-1]
        geometry = decode_geometry(message.info)
        found = np.reshape(message.cost, geometry.shape)[geometry.index(field_in_map.apply(probes))]
        assert message.header.frame_id == "map" and geometry.origin.yaw == 0
        return (
            geometry.contains(field_in_map.apply(ends)).all()
            and np.abs(np.log(found) - wanted).mean() < 0.1 * wanted.std()
        )

    session.wait(is_placed, "the costmap to lie where the field does", 30)
    assert session.status("costmap", lambda status: status.message == "serving", 30)
