"""Builds the search extension. Everything else about the package is in pyproject.toml."""

from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import setup


def files(*patterns: str) -> list[str]:
    return sorted(str(path) for pattern in patterns for path in Path().glob(pattern))


ParallelCompile().install()
setup(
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
    ]
)
