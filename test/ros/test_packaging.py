import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ament_index_python import get_package_prefix, get_package_share_path

ROOT = Path(__file__).resolve().parents[2]

# Those of the real packages, which scripts/absent must equal on the wire.
HASHES = {
    "bond/Status": "87eaccffa254ffffadc0b61600452e8251740f06c25659a2dbda4927fdb1f70a",
    "nav2_msgs/Costmap": "d51bf7aecafdbb3f8f98215de648abe6d53f8db69156d6e143125d2ad2bf0027",
    "nav2_msgs/CostmapMetaData": "1a41ec8428d50c3b4cd3f9055e1adb0eaec72fb39ae11686b59218f6e0884cbd",
    "nav2_msgs/CostmapFilterInfo": "61ce391bf7690f76a331c01c9d5ce8ca71e6c99273b9fb75e48380f05c6dfdc8",
    "tf2_msgs/TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
    "grid_map_msgs/GridMap": "343b0e72887541beda6b035cc053f2d6fffaad9d6dcb2773c15a808dfca31fde",
    "grid_map_msgs/GridMapInfo": "0a36d6b5bc9af8463d1d5a5008ef9fcac0c1373ba090f80c3594e47cc565b745",
}


@pytest.mark.skipif(os.environ.get("ROS_DISTRO") == "humble", reason="Humble has no type hashes")
@pytest.mark.parametrize("name", HASHES)
def test_other_packages_messages_are_the_real_ones_on_the_wire(name):
    package, kind = name.split("/")
    described = json.loads((get_package_share_path(package) / "msg" / f"{kind}.json").read_text())
    assert described["type_hashes"][0]["hash_string"] == f"RIHS01_{HASHES[name]}"


def test_the_installed_package_runs_without_the_checkout(tmp_path):
    paths = [path for path in os.environ["PYTHONPATH"].split(os.pathsep) if Path(path).resolve() != ROOT]
    prefix = get_package_prefix("mmp_planner_ros")

    def run(*arguments):
        elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": os.pathsep.join(paths)}}
        return subprocess.check_output([sys.executable, *arguments], text=True, **elsewhere)

    code = "import mmp_planner_ros as m; m.plan([[1, 1]], (0, 0), (0, 1)); print(m._core.__file__)"
    assert run("-c", code).startswith(prefix)
    assert "train" in run(f"{prefix}/lib/mmp_planner_ros/mmp", "--help")
    assert shutil.which("mmp") == f"{prefix}/bin/mmp"
