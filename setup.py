"""Builds the search extension, and lists the dependencies. The rest is in pyproject.toml."""

import os
import subprocess
import sys
from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import setup

ROS_ON_NUMPY_1 = ("humble", "iron", "jazzy", "kilted")


def files(*patterns: str) -> list[str]:
    return sorted(str(path) for pattern in patterns for path in Path().glob(pattern))


def needs_numpy_1() -> bool:
    """Whether the target has software that was built for NumPy 1, which NumPy 2 would break."""
    # pip hides the target's packages from a build through environment variables, which -E ignores.
    ask = [sys.executable, "-E", "-c", "import numpy; print(numpy.__version__)"]
    installed = subprocess.run(ask, capture_output=True, text=True).stdout
    return installed.startswith("1.") if installed else os.environ.get("ROS_DISTRO") in ROS_ON_NUMPY_1


if __name__ == "__main__":
    ParallelCompile().install()
    setup(
        install_requires=Path("requirements.txt").read_text() + ("numpy<2" if needs_numpy_1() else ""),
        ext_modules=[
            Pybind11Extension(
                "mmp_planner_ros._core",
                files("src/bindings.cpp", "src/core/*.cpp"),
                depends=files("include/mmp_planner_ros/*.hpp", "src/core/*.hpp"),
                include_dirs=["include"],
                cxx_std=17,
                # These let loops vectorise. -ffast-math would lose infinity, which means blocked.
                extra_compile_args=["-O3", "-fno-math-errno", "-fno-trapping-math"],
            )
        ],
    )
