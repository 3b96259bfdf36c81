"""Each launch file under the real `ros2 launch`, in a namespace, until Ctrl-C."""

import pytest
import yaml
from rcl_interfaces.srv import GetParameters
from stack import MMP, PATIENCE, PLANNER_PLUGIN, Stack, executable
from worlds import EAST, LESSONS, WEST, garden, takes_pavement

from mmp_planner_ros.demo.recording import rolling_drive, tour, write_bag
from mmp_planner_ros.demonstrations.demonstration import Demonstration
from mmp_planner_ros.files.model_file import load_model, save_model
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.learning.train import train


@pytest.fixture
def robot(tmp_path):
    with Stack(tmp_path) as stack:
        stack.fix("map", "base_link", *WEST)
        stack.show_ground(garden())
        yield stack


@pytest.fixture
def model(tmp_path):
    """Saved under a name that YAML would misread."""
    path = tmp_path / "site #2: final.json"
    save_model(train([Demonstration(route, garden(), "lane") for route in LESSONS], "online"), path)
    return path


def launch(stack, name, **arguments):
    words = [f"{key}:={value}" for key, value in arguments.items()]
    return stack.run("launch", "ros2", "launch", "mmp_planner_ros", f"{name}.launch.py", *words)


def assert_stops_cleanly(process, count):
    assert process.stop() == 0
    assert process.output.count("process has finished cleanly") == count, process.output
    assert "Traceback" not in process.output
    assert "[ERROR]" not in process.output


def parameter_file(folder, blocks):
    path = folder / "settings.yaml"
    path.write_text(yaml.dump({node: {"ros__parameters": p} for node, p in blocks.items()}, sort_keys=False))
    return path


def parameter(stack, node, name):
    return stack.call(f"{node}/get_parameters", GetParameters, names=[name]).values[0]


def test_teach(robot, tmp_path):
    settings = parameter_file(tmp_path, {"/**/trainer": {"teach_button": 7}})
    process = launch(robot, "teach", namespace=robot.namespace, params_file=settings)
    robot.start_planner({"GridBased": MMP})
    robot.teach_all(LESSONS)
    robot.diagnosed(PLANNER_PLUGIN, "current")
    robot.wait(lambda: takes_pavement(robot.plan(WEST, EAST).points), "Nav2 to follow")
    assert parameter(robot, "trainer", "teach_button").integer_value == 7
    assert_stops_cleanly(process, 2)


def test_teach_goes_on_from_a_model(robot, model):
    process = launch(robot, "teach", namespace=robot.namespace, model=model)
    assert robot.teach_all(LESSONS[:1]).model_steps == load_model(model).steps + 1 > 1
    assert_stops_cleanly(process, 2)


def test_deploy_serves_the_model_that_its_argument_names(robot, model, tmp_path):
    blocks = {"/**": {"base_frame": ""}, "/**/costmap": {"model": "older.json", "use_sim_time": True}}
    settings = parameter_file(tmp_path, blocks)
    process = launch(robot, "deploy", namespace=robot.namespace, model=model, params_file=settings)
    robot.start_planner({"GridBased": MMP})
    robot.diagnosed(PLANNER_PLUGIN, "current")
    assert takes_pavement(robot.plan(WEST, EAST).points)
    assert parameter(robot, "costmap", "use_sim_time").bool_value
    assert_stops_cleanly(process, 1)


def test_rviz_gets_its_fixed_frame_in_the_view_file(stack, model, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    unopened = "--launch-prefix", "true", "--launch-prefix-filter", "rviz2"
    arguments = "deploy.launch.py", f"model:={model}", "rviz:=true", "frame:=odom"
    process = stack.run("launch", "ros2", "launch", *unopened, "mmp_planner_ros", *arguments)
    stack.said(process, r"true-\d+\]: process started")
    (file,) = tmp_path.glob("mmp_launch_*/mmp.rviz")
    view = yaml.safe_load(file.read_text())
    assert view["Visualization Manager"]["Global Options"]["Fixed Frame"] == "odom"


def test_a_killed_costmap_node_comes_back(robot, model):
    process = launch(robot, "deploy", namespace=robot.namespace, model=model)
    robot.wait(lambda: robot.costmaps, "a costmap").clear()
    robot.kill(process, "costmap")
    robot.wait(lambda: robot.costmaps, "the new node's costmap")
    assert process.stop() == 0


def test_deploy_fails_if_the_model_cannot_be_served(stack, tmp_path):
    (tmp_path / "model.json").write_text("{")
    process = launch(stack, "deploy", model=tmp_path / "model.json")
    assert process.wait(PATIENCE) != 0
    assert "the costmap node could not start" in process.output
    assert process.output.count("process started") == 1


def test_nav2s_lifecycle_manager_bonds_with_both_nodes_and_revives_a_killed_one(robot, tmp_path):
    settings = parameter_file(tmp_path, {"/**": {"autostart": False}})
    process = launch(robot, "teach", namespace=robot.namespace, params_file=settings)
    for node in "trainer", "costmap":
        robot.status(node)
    options = [
        "-r",
        f"__ns:={robot.namespace}",
        "-p",
        "node_names:=[trainer, costmap]",
        "-p",
        "autostart:=true",
    ]
    manager = robot.run(
        "manager", executable("nav2_lifecycle_manager", "lifecycle_manager"), "--ros-args", *options
    )
    robot.said(manager, "(?s)trainer connected with bond.*costmap connected with bond.*nodes are active")
    robot.teach_all(LESSONS[:1])
    assert "IS DOWN" not in manager.output
    robot.kill(process, "costmap")
    robot.said(manager, "(?s)costmap IS DOWN.*nodes are active")
    robot.teach_all(LESSONS[1:2])


def test_replay_learns_from_a_bag_and_leaves_the_robots_store_alone(stack, tmp_path, monkeypatch):
    world = planted_world(7, (120, 160), layers=4)
    bag = write_bag(tmp_path / "my drive", rolling_drive(world.grid, tour(world, 60), (36, 44)))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    robots = {"store": str(tmp_path / "mmp"), "teach": False, "use_sim_time": False, "autostart": False}
    blocks = {"/**": {"base_frame": ""}, f"{stack.namespace}/trainer": robots, "/**/trainer": dict(robots)}
    settings = parameter_file(tmp_path, blocks | {"/**/costmap": {"model": "deployed.json"}})
    process = launch(stack, "replay", bag=bag, rate=20, namespace=stack.namespace, params_file=settings)
    stack.wait(lambda: "the bag has ended" in process.output, "the bag's end")
    stack.wait(lambda: stack.costmaps and stack.costmaps[-1].model_steps >= 2, "two lessons")
    assert_stops_cleanly(process, 3)
    (store,) = tmp_path.glob("mmp_replay_*")
    assert f"kept in {store}" in process.output
    assert any(store.iterdir())
    assert not (tmp_path / "mmp").exists()


def test_replay_ends_by_itself_if_the_bag_cannot_be_played(stack, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "notes.mcap").write_text("no bag")
    process = launch(stack, "replay", bag=tmp_path / "notes.mcap")
    assert process.wait(PATIENCE) != 0
    assert f"play: {tmp_path}/notes.mcap" in process.output


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("deploy", {}, "there is no model to deploy"),
        ("deploy", {"model": "absent.json"}, "absent.json does not exist"),
        ("teach", {"params_file": "absent.yaml"}, "absent.yaml does not exist"),
        ("replay", {"bag": "absent"}, "absent does not exist"),
    ],
)
def test_a_missing_file_stops_the_launch(stack, name, arguments, words):
    process = launch(stack, name, **arguments)
    assert process.wait(PATIENCE) != 0
    assert words in process.output
    assert "process started" not in process.output
