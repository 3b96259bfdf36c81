"""docs/nodes.md and the guides against the running nodes."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

import pytest
import std_srvs.srv
import yaml
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python
from robot import says

from mmp_planner_ros import srv
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.nodes.settings import COSTMAP, TRAINER

ROOT = Path(__file__).resolve().parents[2]
REFERENCE = (ROOT / "docs/nodes.md").read_text()
GUIDES = "".join((ROOT / "docs" / name).read_text() for name in ("indoor.md", "outdoor.md", "site-upkeep.md"))
ROS_OWN = re.compile("rcl_interfaces|lifecycle_msgs|type_description|use_sim_time")


def rows(node, heading):
    """The tables under a heading, for one node and for both, by their first column."""
    sections = [part for part in REFERENCE.split("\n## ") if part.startswith(("Both nodes\n", f"{node}\n"))]
    tables = [part for section in sections for part in section.split("\n### ") if part.startswith(heading)]
    found = re.findall(r"^\| `(.*?)` \| `(.*?)` \|(.*)", "\n".join(tables), re.MULTILINE)
    return {name: (value, rest) for names, value, rest in found for name in names.split("`, `")}


@pytest.mark.parametrize("node", ["trainer", "costmap"])
def test_the_reference_lists_every_topic_service_and_parameter(session, node):
    session.start(node)
    says(session, node, "no grid")
    graph = session.node

    def discovered(query):
        found = {
            name.removeprefix(f"{session.namespace}/"): kinds[0]
            for name, kinds in query(node, session.namespace)
        }
        return {name: kind for name, kind in found.items() if not ROS_OWN.search(kind)}

    session.wait(lambda: (node, session.namespace) in graph.get_node_names_and_namespaces(), "the node")
    for heading, query in (
        ("Subscribes to", graph.get_subscriber_names_and_types_by_node),
        ("Publishes", graph.get_publisher_names_and_types_by_node),
        ("Services", graph.get_service_names_and_types_by_node),
    ):
        stated = {name: kind for name, (kind, _) in rows(node, heading).items() if "cmd_vel" not in name}
        with suppress(MmpError):  # the assertion says more than a timeout would
            session.wait(
                lambda query=query, stated=stated: stated.keys() <= discovered(query).keys(), heading, 60
            )
        assert discovered(query) == stated

    listed = session.call(f"{node}/list_parameters", ListParameters).result.names
    names = [name for name in listed if not ROS_OWN.search(name)]
    actual = map(
        parameter_value_to_python, session.call(f"{node}/get_parameters", GetParameters, names=names).values
    )
    documented = {name: yaml.safe_load(default) for name, (default, _) in rows(node, "Parameters").items()}
    assert dict(zip(names, actual)) == documented | (
        {"store": str(session.folder / "store")} if node == "trainer" else {}
    )
    described = session.call(f"{node}/describe_parameters", DescribeParameters, names=names).descriptors
    assert all(each.description for each in described)


@pytest.mark.parametrize(("node", "settings"), [("trainer", TRAINER), ("costmap", COSTMAP)])
def test_live_parameters_are_marked(node, settings):
    marked = {name for name, (_, rest) in rows(node, "Parameters").items() if "*Live.*" in rest}
    assert marked == {name for name in settings if settings[name].live}


def test_the_diagnostics_that_it_explains_exist():
    source = "".join(file.read_text() for file in ROOT.glob("mmp_planner_ros/*/*.py"))
    phrases = re.findall(r"^\| `(.*?)` \|", REFERENCE.partition("## Diagnostics")[2], re.MULTILINE)
    assert len(phrases) > 5
    assert [phrase for phrase in phrases if phrase not in source] == []


def test_the_guides_call_services_and_launch_files_as_they_are():
    commands = [shlex.split(line) for line in re.findall(r"^ros2 (.*)", GUIDES, re.MULTILINE)]
    for tool, *words in commands:
        if tool == "service":
            _, name, kind, *request = words
            assert rows("trainer", "Services")[name.lstrip("/")][0] == kind
            package = std_srvs.srv if kind.startswith("std_srvs") else srv
            getattr(package, kind.rpartition("/")[2]).Request(**yaml.safe_load(request[0]) if request else {})
        elif tool == "launch":
            source = (ROOT / "launch" / words[1]).read_text() + (
                ROOT / "mmp_planner_ros/nodes/launching.py"
            ).read_text()
            assert all(f'argument("{word.partition(":=")[0]}"' in source for word in words[2:])
        elif tool == "param":
            assert {"/trainer": TRAINER, "/costmap": COSTMAP}[words[1]][words[2]].live


def test_the_parameter_files_set_real_parameters():
    known = {
        "/**": TRAINER.keys() & COSTMAP.keys(),
        "/**/trainer": TRAINER.keys(),
        "/**/costmap": COSTMAP.keys(),
    }
    for text in [
        *re.findall(r"```yaml\n(# \S+, a parameter file.*?)```", GUIDES, re.DOTALL),
        (ROOT / "config/nodes.yaml").read_text(),
    ]:
        for node, section in yaml.safe_load(text).items():
            assert section["ros__parameters"].keys() <= known[node]
            assert all(
                type(value) is type((TRAINER | COSTMAP)[name].default)
                for name, value in section["ros__parameters"].items()
            )
