"""From demonstrations, through both nodes, to Nav2's answer."""

import subprocess
import sys

import numpy as np
import pytest
from mmp_planner_ros.srv import ModelFile
from real_data import DATA, needs_real_data
from stack import GLOBAL_COSTMAP, KEEPOUT, LAYER, LAYER_PLUGIN, MMP, SMAC, Stack
from std_srvs.srv import Trigger
from worlds import EAST, LESSONS, WEST, garden, takes_pavement

from mmp_planner_ros.demonstrations.polyline import resample, separation
from mmp_planner_ros.files.paths import read_paths
from mmp_planner_ros.files.scene import load_scene
from mmp_planner_ros.grids import Geometry, Grid, Pose


def mmp_plan(stack, scene, ends):
    """What `mmp plan` gives with the trainer's model."""
    model, pairs, routes = (stack.folder / name for name in ("model.json", "pairs.csv", "routes.csv"))
    assert stack.call("trainer/save", ModelFile, path=str(model)).success
    lines = [",".join(map(str, [number, *pair.ravel()])) for number, pair in enumerate(ends)]
    pairs.write_text("\n".join(["path_id,start_x,start_y,goal_x,goal_y", *lines]))
    command = ["-m", "mmp_planner_ros", "plan", model, scene, "--pairs", pairs, "-o", routes]
    subprocess.run([sys.executable, *command], check=True)
    return list(read_paths(routes).values())


def gaps(stack, ends, wanted):
    """How far Nav2's route lies from each wanted one, in metres; NaN where it finds none."""
    plans = [stack.plan(*pair) for pair in ends]
    return np.array(
        [np.nan if p.error else separation(p.points, w) for p, w in zip(plans, wanted, strict=True)]
    )


@needs_real_data
@pytest.mark.parametrize(("name", "topic"), [("campus/hyang_0", "features"), ("buildings/seattle", "map")])
def test_nav2_plans_what_was_just_taught(stack, name, topic):
    scene = load_scene(DATA / name / "scene.yaml")
    ends = [route[[0, -1]] for route in read_paths(DATA / name / "test.csv").values()]
    stack.fix("map", "base_link", *ends[0][0])
    stack.show_ground(scene.grid)
    stack.start("trainer", grid_topics=[topic])
    stack.start("costmap", grid_topics=[topic])
    stack.start_planner({"GridBased": MMP})
    stack.teach_all(list(scene.paths.values()))
    wanted = mmp_plan(stack, DATA / name / "scene.yaml", ends)
    ours = gaps(stack, ends, wanted) / scene.grid.geometry.resolution
    print(f"MmpPlanner from `mmp plan`, in cells: mean {ours.mean():.3f}, most {ours.max():.3f}")
    assert ours.mean() <= 2

    assert stack.server.stop() == 0
    stack.start_planner({"GridBased": SMAC}, **LAYER)
    stack.diagnosed(LAYER_PLUGIN, "current")
    with_layer = gaps(stack, ends, wanted)
    assert stack.set_parameter(GLOBAL_COSTMAP, "learned_layer.enabled", False)
    stack.settled_costs()
    without = gaps(stack, ends, wanted)
    print(
        f"Smac 2D from it: {np.nanmean(with_layer):.3f} m, or {np.nanmean(without):.3f} m without the layer"
    )
    assert np.array_equal(np.isnan(with_layer), np.isnan(without))
    assert np.nanmean(with_layer) < np.nanmean(without)


def test_taught_to_keep_right_it_keeps_right_both_ways(stack):
    # A corridor 3 m wide and 40 m long, whose middle is y = 0. It is taught in its western half only.
    walls = np.pad(np.zeros((30, 400)), 3, constant_values=100)
    stack.fix("map", "base_link")
    stack.show_ground(Grid(Geometry(walls.shape, 0.1, Pose(-0.3, -1.8)), {"occupancy": walls}))
    stack.start("trainer")
    stack.start("costmap")
    stack.start_planner({"GridBased": MMP})
    rng, lessons = np.random.default_rng(0), []
    for heading in [1, -1] * 6:
        x = (rng.uniform(1, 7) + np.array([0, 1.5, 10.5, 12]))[::heading]
        y = np.array([0, -0.7, -0.7, 0]) * heading + rng.normal(0, 0.05, 4)
        lessons.append(resample(np.column_stack([x, y]), 0.1))
    before = stack.teach_all(lessons)
    assert stack.call("trainer/refit", Trigger).success
    stack.wait(lambda: stack.costmaps[-1] != before, "the refit")
    stack.spin(1)

    east, west = (np.median(stack.plan((a, 0), (b, 0)).points[:, 1]) for a, b in [(24, 38), (38, 24)])
    print(f"right of the middle: {-east:.2f} m going east, {west:.2f} m going west; 0.70 m was taught")
    assert [-east, west] == pytest.approx([0.7, 0.7], abs=0.3)


def test_stock_nav2_takes_the_pavement_through_keepout_filter(tmp_path):
    with Stack(tmp_path, namespace="") as stack:
        stack.fix("map", "base_link", *WEST)
        stack.show_ground(garden())
        stack.start("trainer")
        stack.start("costmap")
        stack.start_planner({"GridBased": SMAC}, **KEEPOUT)
        walls = stack.settled_costs() >= 253
        assert not takes_pavement(stack.plan(WEST, EAST).points)
        stack.teach_all(LESSONS)
        stack.wait(lambda: takes_pavement(stack.plan(WEST, EAST).points), "a plan on the pavement")
        assert np.array_equal(stack.settled_costs() >= 253, walls)
