"""docs/indoor.md and docs/outdoor.md followed line by line."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import std_srvs.srv
import yaml
from stack import Stack

from mmp_planner_ros import srv
from mmp_planner_ros.demo.recording import rolling_drive, tour, write_bag
from mmp_planner_ros.demo.session import values
from mmp_planner_ros.generated.world import World, smooth_noise
from mmp_planner_ros.grids import Geometry, Grid

DOCS = Path(__file__).resolve().parents[2] / "docs"


def indoor_robot(stack):
    occupancy, cost = np.zeros((60, 100)), np.ones((60, 100))
    occupancy[24:36, 30:70], cost[17:43, 23:77] = 100, np.inf
    world = World(Grid(Geometry(cost.shape, 0.2), {"occupancy": occupancy}), cost)
    stack.show_ground(world.grid)
    stack.fix("map", "odom")
    return [event for event in rolling_drive(world.grid, tour(world, 110), (4, 4)) if event.topic == "/odom"]


def outdoor_robot(stack):
    height = smooth_noise(np.random.default_rng(0), (120, 160), 12) / 2
    world = World(
        Grid(Geometry(height.shape, 0.2), {"elevation": height}), 1 + 40 * np.hypot(*np.gradient(height))
    )
    return list(rolling_drive(world.grid, tour(world, 110), (50, 50)))


@pytest.mark.parametrize(("page", "robot"), [("indoor.md", indoor_robot), ("outdoor.md", outdoor_robot)])
def test_a_guide_leads_to_a_deployed_model(page, robot, tmp_path, monkeypatch):
    text = (DOCS / page).read_text().replace(" rviz:=true", "")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("mmp.yaml").write_text(re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1])
    with Stack(tmp_path, namespace="") as stack:
        bag, launched = write_bag(tmp_path / "drive", robot(stack)), None
        for line in re.findall(r"^ros2 .*", text.rpartition("## Teaching live")[2], re.MULTILINE):
            _, tool, *words = shlex.split(line)
            if tool == "launch":
                assert launched is None or launched.stop() == 0
                stack.costmaps.clear()
                launched = stack.run("launch", *shlex.split(line))
                if "teach" in line:
                    stack.said(launched, "are kept in")
            elif tool == "param":
                assert stack.set_parameter(*words[1:])
            else:
                _, name, kind, *request = words
                if name.endswith("save"):
                    stack.wait(lambda: json.loads(stack.models[-1].data)["method"] != "online", "a refit")
                kind = getattr(std_srvs.srv if "std_srvs" in kind else srv, kind.rpartition("/")[2])
                assert stack.call(name, kind, **yaml.safe_load(request[0]) if request else {}).success, line
            if "data: true" in line:
                drive(stack, bag)
        drive(stack, bag)
        assert stack.wait(lambda: stack.costmaps, "the deployed costmap")[0].model_steps >= 2
        assert values(stack.status("costmap", values))["method"] != "online"
        assert launched.stop() == 0


def drive(stack, bag):
    player = stack.start("play", str(bag), "--rate", "30")
    stack.wait(lambda: player.poll() == 0, "the drive's end")
