#!/usr/bin/env bash
# Installs the last commit in each way that a user might, and runs the main job outside the checkout.
# Usage: benchmarks/installs.sh [wheel] [git] [colcon]. It needs PyPI; `colcon` also runs the whole suite.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone --quiet "$repo" workspace/src/mmp_planner_ros
clone=$scratch/workspace/src/mmp_planner_ros

train_and_plan() {
  python - <<'PYTHON'
from mmp_planner_ros.files.scene import save_scene
from mmp_planner_ros.generated.planted import planted_world

world = planted_world(0, (64, 64))
save_scene("scene", world.grid, {str(at): route for at, route in enumerate(world.routes(8))})
PYTHON
  mmp train scene/scene.yaml -o model.json
  mmp plan model.json scene/scene.yaml --start 1 1 --goal 14 12 -o routes.csv
  test -s routes.csv
}

with_pip() {
  python3 -m venv venv
  export PATH=$PWD/venv/bin:$PATH
  pip install --quiet "$1"
  train_and_plan
}

by_wheel() {
  python3 -m pip wheel --quiet --no-deps "$clone"
  with_pip ./*.whl
}

by_git() {
  with_pip "git+file://$repo"
}

by_colcon() {
  # The private environment supplies ROS 2. Its own build of the package is then taken out of the way.
  export MMP_ENV=$PWD/ros MMP_DATA=${MMP_DATA:-$repo/../shared/data} MMP_REQUIRE_ROS=1
  "$clone/scripts/environment.py"
  plugins=$(grep -o '^MMP_NAV2_PLUGINS.*' ros/build/mmp_planner_ros/CMakeCache.txt)
  find ros/install -depth -path '*mmp_planner_ros*' -delete
  set +u
  . ros/activate
  PYTHONPATH=${PYTHONPATH#"$clone":}
  cd "$scratch/workspace"
  colcon build --cmake-args "-D$plugins" "-Dpybind11_DIR=$(python -m pybind11 --cmakedir)"
  . install/local_setup.bash
  train_and_plan
  "$clone/scripts/offline" python -m mmp_planner_ros.demo scene/scene.yaml
  "$clone/scripts/offline" colcon test
  colcon test-result --verbose
}

for way in ${*:-wheel git colcon}; do
  mkdir "$way"
  (cd "$way"; "by_$way")
  echo "$way: passed"
done
