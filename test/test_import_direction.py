"""Imports run one way, from the nodes and the command down to grids, and the core knows no ROS."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "mmp_planner_ros"

# A part may import those on earlier lines, and none on its own line.
TIERS = [
    ["errors", "words", "arrays", "_core", "msg", "srv"],
    ["limits"],
    ["grids"],
    ["sensors"],
    ["planning"],
    ["demonstrations"],
    ["features"],
    ["costs"],
    ["learning", "generated"],
    ["evaluation"],
    ["codecs"],
    ["files"],
    ["bags"],
    ["store"],
    ["sources"],
    ["nodes", "cli"],
    ["demo", "__main__", "__init__"],
]
TIER = {part: number for number, parts in enumerate(TIERS) for part in parts}
ROS = ("rclpy", "rcl_interfaces", "launch", "launch_ros", "tf2_ros", "ament_index_python")
MODULES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


def part_of(module):
    return module.parts[0].removesuffix(".py")


def imports(module):
    """The full names that a module imports, those inside functions included."""
    package = ".".join([PACKAGE.name, *module.parts[:-1]])
    for node in ast.walk(ast.parse((PACKAGE / module).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*base.split("."), alias.name] for alias in node.names)


def test_no_module_imports_from_beside_or_above():
    upward = [
        f"{module} imports {'.'.join(name)}"
        for module in MODULES
        for name in imports(module)
        if name[0] == PACKAGE.name and name[1] != part_of(module) and TIER[name[1]] >= TIER[part_of(module)]
    ]
    assert len(MODULES) > 50 and not upward


@pytest.mark.parametrize(
    ("needs", "allowed"),
    [
        (lambda name: name[0] in ROS or name[0].endswith(("_msgs", "_srvs")), {"nodes", "demo"}),
        (lambda name: name[:2] in ([PACKAGE.name, "msg"], [PACKAGE.name, "srv"]), {"nodes", "demo"}),
        (lambda name: name[0] == "rosbags", {"bags", "demo"}),
        (lambda name: name[0] in ("pickle", "marshal", "joblib"), set()),
    ],
    ids=["ROS", "our messages", "rosbags", "pickle"],
)
def test_only_the_edges_know(needs, allowed):
    assert {part_of(module) for module in MODULES if any(map(needs, imports(module)))} <= allowed
