#!/usr/bin/env python3
"""Build the package in a private environment, then run a command there: `scripts/environment.py pytest`.

It builds on the sourced ROS 2 if there is one, and otherwise on pinned Jazzy wheels. All that it makes lies
under .env/, or $MMP_ENV. With no command it only builds; `activate` in that folder is for a shell to source.
With MMP_OLDEST set, under Python 3.10, it takes Ubuntu 22.04's versions of the libraries, and no ROS.
"""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
ROOT = SCRIPTS.parent
WHEELS = SCRIPTS / "jazzy-wheels.txt"
PREFIXES = [Path(prefix) for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if prefix]
OLDEST = SCRIPTS / "ubuntu-22.04.txt" if os.environ.get("MMP_OLDEST") else None
SOURCED = os.environ.get("ROS_DISTRO") if PREFIXES and not OLDEST else None
WHEELS_FIT = (sys.platform, platform.machine()) == ("linux", "x86_64") and sys.version_info < (3, 15)
HAS_WHEELS = WHEELS_FIT and not OLDEST
NAME = SOURCED or ("oldest" if OLDEST else "private")
HOME = Path(os.environ.get("MMP_ENV") or ROOT / ".env" / NAME).resolve()
VENV = HOME / "venv"
PYTHON = VENV / "bin" / "python"

MANIFEST = """<package format="3">
  <name>{name}</name> <version>0.0.0</version> <description>The message types of {name}</description>
  <maintainer email="maintainers@example.com">mmp_planner_ros maintainers</maintainer>
  <license>Apache-2.0</license> <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
LIST_EXTRAS = """
import sys, tomli
extras = tomli.load(open(sys.argv[1], "rb"))["project"]["optional-dependencies"]
print(*sum(extras.values(), []), sep="\\n")
"""


def run(*command: object) -> str:
    """Run a step quietly. If it fails, show what it said and stop."""
    words = [str(word) for word in command]
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}\nset-up failed at: {shlex.join(words)}")
    return done.stdout.strip()


def ask(code: str, *arguments: object) -> str:
    return run(PYTHON, "-c", code, *arguments)


def pip(*arguments: object) -> None:
    run(PYTHON, "-m", "pip", "install", "--disable-pip-version-check", *arguments)


def has_package(name: str) -> bool:
    return bool(SOURCED) and any((prefix / "share" / name / "package.xml").exists() for prefix in PREFIXES)


def install_libraries() -> None:
    run(sys.executable, "-m", "venv", *(["--system-site-packages"] if SOURCED else []), VENV)
    pip("tomli")
    extras = ask(LIST_EXTRAS, ROOT / "pyproject.toml").splitlines()
    requirements = [
        "--requirement",
        ROOT / "requirements.txt",
        *extras,
        "pybind11",
        "setuptools>=66",
        "wheel",
    ]
    colcon = ["colcon-ros", "colcon-bash", "colcon-test-result", "cmake<4"]
    if SOURCED:  # its messages were compiled against the major version of NumPy that it came with
        pip(*requirements, *colcon, ask("import numpy; print(f'numpy=={numpy.__version__[0]}.*')"))
    elif HAS_WHEELS:
        pip(*requirements, *colcon, "--requirement", WHEELS)
        mend_include_paths()
    else:
        pip(*requirements, *(["--constraint", OLDEST] if OLDEST else []))


def mend_include_paths() -> None:
    """The wheels' CMake files name the Python and NumPy headers of the machine that built them."""
    headers = ask(
        "import numpy, sysconfig; print(sysconfig.get_path('include'), numpy.get_include(), sep=';')"
    )
    key = "  INTERFACE_INCLUDE_DIRECTORIES "
    for file in VENV.glob("share/*/cmake/*rosidl_generator_pyExport.cmake"):
        lines = [
            f'{key}"{headers}"' if line.startswith(key) else line for line in file.read_text().split("\n")
        ]
        file.write_text("\n".join(lines))


def write_activate() -> None:
    paths = {"PATH": f"{VENV}/bin"}
    if HAS_WHEELS and not SOURCED:
        paths["AMENT_PREFIX_PATH"] = paths["CMAKE_PREFIX_PATH"] = str(VENV)
    built = shlex.quote(str(HOME / "install" / "local_setup.bash"))
    lines = [f"export {name}={shlex.quote(path)}${{{name}:+:${name}}}" for name, path in paths.items()]
    lines.append(f"if [ -f {built} ]; then . {built}; fi")
    # The source tree comes first, so that edits to Python need no build.
    lines.append(f"export PYTHONPATH={shlex.quote(str(ROOT))}${{PYTHONPATH:+:$PYTHONPATH}}")
    (HOME / "activate").write_text("\n".join(lines) + "\n")


def activated(*command: object) -> list[str]:
    return ["bash", "-c", '. "$0" && exec "$@"', str(HOME / "activate"), *map(str, command)]


def declare_absent_packages() -> list[Path]:
    """Lay out the message packages that this ROS 2 lacks, from their fields in absent/."""
    folders = []
    for fields in sorted(folder.parent for folder in (SCRIPTS / "absent").glob("*/msg")):
        if not has_package(fields.name):
            folder = shutil.copytree(fields, HOME / "absent" / fields.name, dirs_exist_ok=True)
            shutil.copy2(SCRIPTS / "absent" / "CMakeLists.txt", folder)
            (folder / "package.xml").write_text(MANIFEST.format(name=fields.name))
            folders.append(folder)
    return folders


def build() -> None:
    if not (SOURCED or HAS_WHEELS):
        (HOME / "setup.cfg").write_text(f"[build]\nbuild_base = {HOME / 'build'}\n")
        os.environ["DIST_EXTRA_CONFIG"] = str(HOME / "setup.cfg")  # or setuptools builds in the source tree
        pip("--no-deps", "--no-build-isolation", ROOT)
        return
    settings = {
        "MMP_NAV2_PLUGINS": "ON" if has_package("nav2_core") else "OFF",
        "Python3_EXECUTABLE": PYTHON,
        "pybind11_DIR": ask("import pybind11; print(pybind11.get_cmake_dir())"),
    }
    command = [PYTHON, "-m", "colcon", "--log-base", HOME / "log", "build", "--merge-install"]
    command += ["--build-base", HOME / "build", "--install-base", HOME / "install"]
    command += ["--base-paths", ROOT, *declare_absent_packages()]
    run(*activated(*command, "--cmake-args", *(f"-D{name}={value}" for name, value in settings.items())))


def fingerprint(*patterns: str) -> str:
    files = sorted(file for pattern in patterns for file in ROOT.glob(pattern) if file.is_file())
    contents = [f"{HOME} {sys.version}".encode(), *(bytes(file) + file.read_bytes() for file in files)]
    return hashlib.sha256(b"".join(contents)).hexdigest()


def main() -> None:
    libraries = ["pyproject.toml", "requirements.txt", "scripts/environment.py", "scripts/*.txt"]
    if OLDEST:
        os.environ.pop("PYTHONPATH", None)  # a sourced ROS
    sources = [
        "CMakeLists.txt",
        "*.xml",
        "cmake/*",
        "config/*",
        "include/**/*",
        "launch/*.*",
        "msg/*",
        "srv/*",
    ]
    steps = [
        (install_libraries, libraries, "Installing libraries"),
        (build, [*libraries, *sources, "src/**/*", "scripts/**/*"], "Building"),
    ]
    HOME.mkdir(parents=True, exist_ok=True)
    write_activate()
    for step, inputs, title in steps:
        stamp, state = HOME / f"{step.__name__}.done", fingerprint(*inputs)
        if not stamp.exists() or stamp.read_text() != state:
            print(f"{title} in {HOME} (the first time takes a few minutes)", file=sys.stderr, flush=True)
            step()
            stamp.write_text(state)
    if SOURCED or HAS_WHEELS:
        os.environ["MMP_REQUIRE_ROS"] = "1"
    elif not OLDEST:
        print("NO ROS 2: none is sourced, and there are no wheels for this machine.", file=sys.stderr)
    os.execvp("bash", activated(*sys.argv[1:] or ["true"]))


if __name__ == "__main__":
    main()
