"""What is learned from recordings as they come off robots, and from which of their topics."""

import numpy as np
import pytest
from recordings import (
    FLOOR,
    WORLD,
    assert_same,
    floor,
    make,
    metres,
    odometry,
    only,
    read,
    renamed,
    rolling,
    status,
    transforms,
)

from mmp_planner_ros.bags.report import inspect_bag
from mmp_planner_ros.bags.topics import BagOptions
from mmp_planner_ros.cli import main
from mmp_planner_ros.demo.recording import Event, rolling_drive, tour
from mmp_planner_ros.errors import MissingLayerError, MmpError
from mmp_planner_ros.files.maps import save_map
from mmp_planner_ros.files.model_file import model_to_json
from mmp_planner_ros.files.paths import write_paths
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.grids import Grid, Pose, memory
from mmp_planner_ros.learning.train import train
from mmp_planner_ros.sources import read_demonstrations


@pytest.mark.parametrize("method", [None, "online"])
def test_a_drive_under_a_wrapped_rolling_grid_map_teaches_costs_that_hold_in_an_unseen_world(bag, method):
    taught, unseen = planted_world(1, (200, 240)), planted_world(2)
    drive = bag(rolling_drive(taught.grid, tour(taught, 1000, seed=1), (48, 64), speed=2))
    navigator = train(read_demonstrations(drive), method).costmap(unseen.grid).navigator()
    assert np.mean([unseen.regret(navigator.route(*ends)) for ends in unseen.pairs(20)]) <= 0.03


def test_poses_in_odom_with_slashes_and_a_footprint_land_on_the_map(bag):
    odom = Pose(3, -2, 0.5)
    links = [(t, odom.inverse().compose(Pose(t - 100, 1))) for t in (100 + np.arange(361) / 10).tolist()]
    tf = [
        Event(t, "/tf", make.tf(t, ("/map", "/odom", odom), ("/odom", "/base_footprint", p)))
        for t, p in links
    ]
    demonstrations, _ = read(bag(floor(), tf))
    assert metres(demonstrations) == 36
    np.testing.assert_allclose(np.vstack([d.points for d in demonstrations])[:, 1], 1)


def test_a_looped_replay_teaches_each_lap_on_its_own_ground(bag, reference):
    second_lap = [event._replace(time=event.time + 200) for event in rolling(start=0)]
    demonstrations, _ = read(bag(rolling(), second_lap))
    assert_same(demonstrations, reference * 2)
    assert train(demonstrations, "online").steps == 2 * len(reference)


def test_nav2s_and_our_own_outputs_are_neither_demonstrations_nor_features(bag, reference):
    elsewhere = make.path(101, [(5.0, 2.5), (30.0, 2.5)], "odom")
    plans = [Event(101, topic, elsewhere) for topic in ("/plan", "/mmp/new_route", "/mmp/teacher_route")]
    drive = bag(rolling(), plans, floor("/global_costmap/costmap"), floor("/mmp/grid"))
    assert_same(read(drive)[0], reference)
    with pytest.raises(MmpError, match="planner's output"):
        read(drive, options=BagOptions(grids=("/global_costmap/costmap",)))


@pytest.mark.parametrize(
    "signs",
    [
        [status(110, 2), status(126, 4)],
        [Event(time, "/cmd_vel_nav", make.twist(float(time < 125))) for time in range(110, 136)],
        [Event(110, "/plan", make.path(110, [(10.0, 0.0), (26.2, 0.0)]))],
    ],
    ids=["status", "cmd_vel_nav", "plan"],
)
def test_stretches_where_nav2_drives_are_left_out(bag, signs):
    verdicts = []
    demonstrations, _ = read(bag(floor(), odometry(), signs), on_verdict=verdicts.append)
    assert [d.points[[0, -1], 0].round().tolist() for d in demonstrations] == [[0, 10], [26, 36]]
    assert [verdict.reason for verdict in verdicts] == ["Nav2 was driving"]


def test_of_patchy_elevation_far_above_the_datum_only_the_shape_counts(bag):
    x, y = WORLD.grid.geometry.to_metres(np.stack(np.indices((60, 400)), axis=-1)).transpose(2, 0, 1)
    heights = np.where((abs(y) < 0.6) & (np.hypot(x - 18, y - 0.3) > 0.2), 0.2 * np.sin(x) + y * y, np.nan)
    assert np.isnan(heights).mean() == pytest.approx(0.81, abs=0.01)
    low, high = (Grid(WORLD.grid.geometry, {"elevation": heights + datum}) for datum in (0, 300))
    model = train(read(bag(rolling(high)))[0], "learch")
    assert "elevation" not in model.recipe.names
    assert all(any(kind in name for name in model.recipe.names) for kind in ("slope", "step", "rough"))
    cost, neutral = model.costmap(high).cost, model.costmap(high).neutral
    np.testing.assert_allclose(cost, model.costmap(low).cost, rtol=0.02)
    assert cost[np.isnan(heights)].min() >= 0.999 * neutral > cost.min()
    assert cost[high.geometry.index((18, 0.3))] > 2 * neutral  # a hole in sensed ground may be a drop


def with_layers(names, since):
    """The rolling drive, with these layers in this order from a time on."""
    later = rolling(Grid(WORLD.grid.geometry, {name: WORLD.grid.layers[name] for name in names}))
    return [new if new.time >= since else old for old, new in zip(rolling(), later)]


def test_layers_are_matched_by_name_and_a_missing_one_is_named(bag, reference):
    model = train(reference, "online")
    swapped, _ = read(bag(with_layers(["vibration", "mud"], since=110)))
    assert model_to_json(train(swapped, "online")) == model_to_json(model)
    lacking, warnings = read(bag(with_layers(["vibration"], since=130), name="lacking"))
    assert 'lacks layer "mud" in 13 of 73 messages' in warnings
    with pytest.raises(MissingLayerError, match='"mud"'):
        model.costmap(lacking[-1].grid)


def test_a_layer_is_left_out_by_name_and_a_misspelt_one_is_named(bag):
    demonstrations, warnings = read(bag(rolling()), options=BagOptions(ignored_layers=("vib*", "mudd")))
    assert train(demonstrations, "online").recipe.layers == ("mud",)
    assert warnings.endswith('there is no layer "mudd" to leave out. It has: mud, vibration')


def test_each_recorded_path_is_used_trimmed_or_rejected_with_a_reason(bag):
    walled = Grid(FLOOR.geometry, {"occupancy": np.tile(100 * (np.arange(400) // 3 == 100), (60, 1))})
    routes = [[(0, 0), (9, 1)], [(5, 0), (5, 9)], [(20, 0), (30, 0)], [(3, 1)], [(70, 0), (80, 0)]]
    paths = [Event(101 + n, "/demonstration", make.path(0, np.array(r, float))) for n, r in enumerate(routes)]
    verdicts = inspect_bag(bag(floor(grid=walled), paths)).verdicts
    assert [verdict.outcome for verdict in verdicts] == ["used", "trimmed", "trimmed", "rejected", "rejected"]
    for verdict, cause in zip(verdicts[1:], ["off the grid", "obstacle", "one point", "off the grid"]):
        assert cause in verdict.reason


def test_extracted_routes_can_be_edited_and_laid_back_over_ground_since_forgotten(
    bag, reference, tmp_path, monkeypatch
):
    monkeypatch.setattr(memory, "FORGET_AFTER", 16.0)
    write_paths(
        tmp_path / "edited.csv",
        {"first": reference[0].between(0, 0.3).points, "last": reference[0].between(0.7, 1).points},
    )
    demonstrations, _ = read(bag(only("/grid_map", rolling())), paths=tmp_path / "edited.csv")
    assert [demonstration.name for demonstration in demonstrations] == ["first", "last"]
    for found in demonstrations:
        truth = WORLD.grid.layers["mud"][WORLD.grid.geometry.index(found.points + 0.01)]
        np.testing.assert_array_equal(
            found.grid.layers["mud"][found.grid.geometry.index(found.points + 0.01)], truth
        )


def test_routes_laid_over_a_bag_keep_their_times(bag, reference, tmp_path):
    points = reference[0].points
    stamps = np.arange(len(points)) / 4
    np.savetxt(tmp_path / "log.csv", np.c_[stamps, points], delimiter=",", header="t,x,y")
    (found,), _ = read(bag(only("/grid_map", rolling())), paths=tmp_path / "log.csv")
    np.testing.assert_allclose(found.stamps, stamps)


def test_a_map_and_a_rolling_window_are_combined_even_if_the_map_is_recorded_last(bag):
    joined = [Event(100, "/tf_static", make.tf(0, ("map", "odom", Pose())))]
    demonstrations, _ = read(bag(rolling(), joined, floor(time=140), floor("/projected_map")))
    assert metres(demonstrations) == 36
    assert all(sorted(d.grid.layers) == ["mud", "occupancy", "vibration"] for d in demonstrations)


def test_rival_topics_are_named_with_the_option_that_picks_one(bag):
    grids = bag(rolling(), renamed("/raw", only("/grid_map", rolling())))
    with pytest.raises(MmpError, match=r"/grid_map and /raw/grid_map .* --grid"):
        read(grids)
    with pytest.raises(MmpError, match=r"no grid topic /gridmap\. The bag has: /grid_map, /raw/grid_map"):
        read(grids, options=BagOptions(grids=("/gridmap",)))
    assert metres(read(grids, options=BagOptions(grids=("raw/grid_map",)))[0]) == 36
    poses = bag(floor(), odometry("/wheels"), odometry("/fused", y=1), name="poses")
    with pytest.raises(MmpError, match=r"/fused and /wheels.*--odom"):
        read(poses)
    assert read(poses, options=BagOptions(odometry="/fused"))[0][0].points[0, 1] == 1


def test_tf_is_preferred_unless_odometry_is_asked_for(bag):
    drive = bag(floor(), transforms(y=2), odometry())
    for options, y in [(BagOptions(), 2), (BagOptions(odometry="/odom"), 0)]:
        assert {*np.vstack([d.points for d in read(drive, options=options)[0]])[:, 1]} == {y}


def test_a_namespace_is_found_by_itself_and_picked_where_there_are_two(bag):
    robot_a, robot_b = renamed("/robot_a", transforms(y=1)), renamed("/robot_b", transforms(y=2))
    assert metres(read(bag(renamed("/robot_a", floor()), robot_a))[0]) == 36
    fleet = bag(floor(), robot_a, robot_b, name="fleet")
    with pytest.raises(MmpError, match="--namespace"):
        read(fleet)
    assert read(fleet, options=BagOptions(namespace="/robot_b"))[0][0].points[0, 1] == 2


def test_an_unusual_base_frame_is_asked_for(bag):
    drive = bag(floor(), transforms("chassis"))
    with pytest.raises(MmpError, match=r"--base-frame.*chassis"):
        read(drive)
    assert metres(read(drive, options=BagOptions(base_frame="/chassis"))[0]) == 36


def test_a_bag_without_a_grid_trains_with_a_map_from_a_file(bag, tmp_path, capsys):
    command = ["train", str(bag(odometry())), "--method", "online", "-o", str(tmp_path / "model.json")]
    assert main(command) != 0
    assert "there is no grid" in (message := capsys.readouterr().err) and "--map" in message
    save_map(tmp_path / "map.yaml", FLOOR.geometry, FLOOR.layers["occupancy"])
    assert main([*command, "--map", str(tmp_path / "map.yaml")]) == 0
