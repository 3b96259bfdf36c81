"""The long runs of benchmarks/, briefly, and `make demo`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from real_data import DATA

ROOT = Path(__file__).resolve().parents[2]
CAMPUS = DATA / "campus/hyang_0/scene.yaml"


def run(*arguments):
    command, seeded = [sys.executable, *map(str, arguments)], os.environ | {"MMP_SEED": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=seeded, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def demo_errors(tmp_path, *scene):
    output = run("-m", "mmp_planner_ros.demo", *scene, "--picture", tmp_path / "demo.png")
    assert Image.open(tmp_path / "demo.png").width > 1000
    return [float(error) for error in re.findall(r"(\d+\.\d+) m", output)]


def test_the_demo_shows_the_error_falling(tmp_path):
    before_the_trip, after_it, first, *_, online, refitted = demo_errors(tmp_path)
    assert after_it < 0.5 < 1.2 < before_the_trip
    assert max(online, refitted) < first / 2


@pytest.mark.skipif(not CAMPUS.exists(), reason="no real data: set MMP_DATA")
def test_the_nodes_learn_a_real_campus(tmp_path):
    *_, online, refitted = demo_errors(tmp_path, CAMPUS)
    assert max(online, refitted) < 1.9


def test_kills_lose_nothing_that_was_reported():
    assert " 0 lost, 0 damaged" in run(ROOT / "benchmarks/soak.py", "kills", "--count", 3)


def test_a_short_soak_gives_every_verdict():
    assert "as many verdicts" in run(ROOT / "benchmarks/soak.py", "soak", "--minutes", 0.12)
