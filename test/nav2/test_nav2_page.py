"""docs/nav2.md and docs/simulation.md against the plugins, the launch files and config/."""

import re
from pathlib import Path

import pytest
import yaml
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python
from stack import GLOBAL_COSTMAP, LAYER, MMP, PATIENCE, TUNING, occupancy_grid
from worlds import RESOLUTION, empty

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "nav2.md").read_text() + (DOCS / "simulation.md").read_text()


def table(heading):
    """The names in a section's tables, each with its default."""
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"^\| `([a-z][a-z_2]+)` \| `?([^|`]*)`? ?\|", section, re.MULTILINE))


def test_it_has_every_parameter_with_its_default(stack):
    stack.fix("map", "base_link")
    stack.latch("map", occupancy_grid(empty(), RESOLUTION))
    stack.start_planner({"GridBased": MMP}, **LAYER)
    plugins = {"The planner": ("planner_server", "GridBased"), "The layer": (GLOBAL_COSTMAP, "learned_layer")}
    for heading, (node, plugin) in plugins.items():
        names = stack.call(f"{node}/list_parameters", ListParameters, prefixes=[plugin]).result.names
        values = stack.call(f"{node}/get_parameters", GetParameters, names=names).values
        declared = {name.split(".")[1]: parameter_value_to_python(v) for name, v in zip(names, values)}
        del declared["plugin"]
        stated = table(heading) | table("Both plugins")
        assert {name: yaml.safe_load(default) for name, default in stated.items()} == declared


@pytest.mark.parametrize(("name", "heading"), [("replay", "Launch files"), ("simulate", "Arguments")])
def test_it_has_every_launch_argument(stack, name, heading):
    shown = stack.run("launch", "ros2", "launch", "mmp_planner_ros", f"{name}.launch.py", "--show-args")
    assert shown.wait(PATIENCE) == 0
    assert set(re.findall(r"^ +'(\w+)':", shown.output, re.MULTILINE)) == set(table(heading))


def test_its_snippets_are_those_of_config():
    planner, layer = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))
    assert planner["planner_server"]["ros__parameters"]["GridBased"] == MMP
    assert layer["global_costmap"]["global_costmap"]["ros__parameters"] == LAYER
    assert layer["planner_server"]["ros__parameters"]["GridBased"] == TUNING
