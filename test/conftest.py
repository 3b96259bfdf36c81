"""ROS for the tests that need it. `make test` sets MMP_REQUIRE_ROS wherever it could provide one."""

import os
from importlib.util import find_spec

import pytest

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
HAS_ROS = os.environ.get("MMP_REQUIRE_ROS") or (find_spec("rclpy") and find_spec("mmp_planner_ros.msg"))
collect_ignore = [] if HAS_ROS else ["ros"]


def pytest_report_header():
    return "NO ROS 2 HERE: the nodes are not tested" if collect_ignore else []


@pytest.fixture
def session(tmp_path):
    from mmp_planner_ros.demo.session import Session

    with Session(tmp_path) as running:
        yield running
    for log in sorted(tmp_path.glob("*-*.log")):
        output = log.read_text()
        print(f"--- {log.name}\n{output[-4000:]}")  # pytest shows this only for a test that failed
        assert "Traceback" not in output
