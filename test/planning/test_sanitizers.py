"""The ROS-free C++ under AddressSanitizer and UndefinedBehaviorSanitizer."""

import os
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
FLAGS = ["-std=c++17", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def test_a_thousand_plans_among_malformed_costmaps(tmp_path):
    program = tmp_path / "stress"
    sources = [HERE / "stress.cpp", *sorted(ROOT.glob("src/core/*.cpp"))]
    compiler = os.environ.get("CXX", "c++")
    subprocess.run([compiler, *FLAGS, f"-I{ROOT / 'include'}", *sources, "-o", program], check=True)
    done = subprocess.run([program], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("1000 planned")
