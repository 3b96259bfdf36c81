"""Real Nav2 servers as processes, and the client that the tests and benchmarks/nav2.py drive them with."""

import array
import contextlib
import math
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rclpy
import yaml
from ament_index_python import get_package_prefix, get_package_share_path
from geometry_msgs.msg import Pose, PoseStamped, TransformStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from mmp_planner_ros.msg import LearnedCostmap
from nav2_msgs.action import ComputePathToPose
from nav2_msgs.srv import GetCostmap
from nav_msgs.msg import MapMetaData, OccupancyGrid
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.duration import Duration
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from mmp_planner_ros.demo.session import PATIENCE, Process, Session, values
from mmp_planner_ros.grids.grid import Grid
from mmp_planner_ros.nodes.managed import LATCHED

LEARNED = "mmp/learned_costmap"
GLOBAL_COSTMAP = "global_costmap/global_costmap"
PLANNER_PLUGIN, LAYER_PLUGIN = "planner_server: GridBased", f"{GLOBAL_COSTMAP}: learned_layer"

# Nav2's own defaults for a small robot, which are also those of a model.
COSTMAP = {
    "robot_radius": 0.22,
    "footprint_padding": 0.0,
    "track_unknown_space": True,
    "update_frequency": 10.0,
    "plugins": ["static_layer", "inflation_layer"],
    "static_layer": {"plugin": "nav2_costmap_2d::StaticLayer"},
    "obstacle_layer": {"plugin": "nav2_costmap_2d::ObstacleLayer"},
    "inflation_layer": {
        "plugin": "nav2_costmap_2d::InflationLayer",
        "inflation_radius": 0.7,
        "cost_scaling_factor": 3.0,
    },
}


def shipped(name, *keys):
    """The parameters of one node in a file of config/."""
    section = yaml.safe_load((get_package_share_path("mmp_planner_ros") / "config" / name).read_text())
    for key in (*keys, "ros__parameters"):
        section = section[key]
    return section


def stock(node):
    """Its parameters in nav2_bringup."""
    file = get_package_share_path("nav2_bringup") / "params" / "nav2_params.yaml"
    return yaml.safe_load(file.read_text())[node]["ros__parameters"]


MMP = shipped("nav2_planner.yaml", "planner_server")["GridBased"]
TUNING = shipped("nav2_layer.yaml", "planner_server")["GridBased"]
SMAC = TUNING | {"plugin": "nav2_smac_planner::SmacPlanner2D"}
STOCK_HYBRID = {"plugin": "nav2_smac_planner::SmacPlannerHybrid", "lookup_table_size": 8.0}  # a quicker start
HYBRID = STOCK_HYBRID | TUNING
LAYER = shipped("nav2_layer.yaml", "global_costmap", "global_costmap") | {
    "plugins": ["static_layer", "obstacle_layer", "inflation_layer", "learned_layer"]
}
KEEPOUT = shipped("nav2_keepout.yaml", "global_costmap", "global_costmap") | {"filters": ["learned_filter"]}


def executable(package, name):
    return Path(get_package_prefix(package), "lib", package, name)


def pose(x, y, yaw=0.0):
    made = Pose()
    made.position.x, made.position.y = float(x), float(y)
    made.orientation.z, made.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return made


def transform(parent, child, x=0.0, y=0.0, yaw=0.0):
    made = TransformStamped(child_frame_id=child)
    made.header.frame_id = parent
    made.transform.translation.x, made.transform.translation.y = float(x), float(y)
    made.transform.rotation = pose(0, 0, yaw).orientation
    return made


def place(message, shape, resolution, origin, frame):
    message.header.frame_id = frame
    message.info = MapMetaData(
        height=shape[0], width=shape[1], resolution=float(resolution), origin=pose(*origin)
    )
    return message


def floats(values):
    return array.array("f", np.asarray(values, np.float32).tobytes())


def learned_costmap(cost, resolution, origin=(0, 0), frame="map", drift=(), neutral=None):
    message = place(LearnedCostmap(), cost.shape, resolution, origin, frame)
    message.cost, message.drift = floats(cost), floats(drift)
    message.cheap_cost, message.dear_cost = float(cost.min()), float(cost.max())
    message.neutral_cost = float(neutral or np.median(cost))
    return message


def occupancy_grid(occupancy, resolution, origin=(0, 0), frame="map"):
    message = place(OccupancyGrid(), occupancy.shape, resolution, origin, frame)
    message.data = array.array("b", np.nan_to_num(occupancy, nan=-1).astype(np.int8).tobytes())
    return message


@dataclass
class Plan:
    """What `ComputePathToPose` answered."""

    result: ComputePathToPose.Result

    @property
    def error(self):
        return self.result.error_code

    @property
    def seconds(self):
        return Duration.from_msg(self.result.planning_time).nanoseconds / 1e9

    @property
    def points(self):
        assert self.result.path.poses, f"the plan failed with code {self.error}"
        return np.array([(p.pose.position.x, p.pose.position.y) for p in self.result.path.poses])

    @property
    def yaws(self):
        return np.array(
            [2 * math.atan2(p.pose.orientation.z, p.pose.orientation.w) for p in self.result.path.poses]
        )


class Program(Process):
    """Any program, in a process group of its own, so that stopping it is a terminal's Ctrl-C."""

    def __init__(self, name, command, log):
        super().__init__(name, command, log, stdin=subprocess.DEVNULL, start_new_session=True)

    def send_signal(self, how):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, how)


class Stack(Session):
    """A session that also runs Nav2's servers, and plans with them."""

    def __init__(self, folder, **options):
        super().__init__(folder, **options)
        os.environ.update(ROS_HOME=str(folder), PYTHONUNBUFFERED="1")
        self._static, self._shown = {}, set()
        self._planner = ActionClient(self.node, ComputePathToPose, "compute_path_to_pose")
        self.callback(self._planner.destroy)

    def run(self, name, *command):
        return self.own(Program(name, command, self.folder / f"{name}-{len(self._processes)}.log"))

    def start_server(self, package, server, parameters):
        """Start and activate a server as Nav2's launch files do. `parameters` has an entry for each node."""
        file = self.folder / f"{server}.yaml"
        file.write_text(yaml.dump({f"/**/{node}": {"ros__parameters": p} for node, p in parameters.items()}))
        here = self.node.get_namespace()
        remaps = [f"__ns:={here}", *(f"/{tf}:={here.rstrip('/')}/{tf}" for tf in ("tf", "tf_static"))]
        options = ["--params-file", file, *(word for remap in remaps for word in ("-r", remap))]
        program = self.run(server, executable(package, server), "--ros-args", *options)
        self.change_state(server, "configure", "activate")
        return program

    def start_planner(self, planners, **costmap):
        """The robot's pose must be on TF, and a map on `map`."""
        server = {"planner_plugins": list(planners), "expected_planner_frequency": 0.01, **planners}
        parameters = {"planner_server": server, GLOBAL_COSTMAP: {**COSTMAP, **costmap}}
        self.server = self.start_server("nav2_planner", "planner_server", parameters)
        self.find_planner()

    def find_planner(self):
        self.introduce("compute_path_to_pose/_action/send_goal")
        self.wait(self._planner.server_is_ready, "the planner")

    def change_state(self, node, *transitions):
        for name in transitions:
            transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
            assert self.call(f"{node}/change_state", ChangeState, transition=transition).success, name

    def said(self, program, pattern, patience=PATIENCE):
        return self.wait(lambda: re.search(pattern, program.output), pattern, patience)

    def kill(self, launch, name):
        """Crash one of a launch's processes."""
        pids = re.findall(rf"\[{name}-\d+\]: process started with pid \[(\d+)\]", launch.output)
        os.kill(int(pids[-1]), signal.SIGKILL)
        self._introduced.clear()

    def result(self, future):
        return self.wait(future.result, "an answer")

    def set_parameter(self, node, name, value):
        parameters = [rclpy.Parameter(name, value=value).to_parameter_msg()]
        return self.call(f"{node}/set_parameters", SetParameters, parameters=parameters).results[0].successful

    def latch(self, topic, message):
        self.publish(topic, message, LATCHED, listeners=0)

    def stop_publishing(self, topic):
        self.node.destroy_publisher(self._publishers.pop(topic))

    def fix(self, parent, child, *where):
        """Publish or move a static transform."""
        self._static[child] = transform(parent, child, *where)
        self.latch("tf_static", TFMessage(transforms=list(self._static.values())))

    def diagnosed(self, plugin, words):
        """Wait for a diagnostic that says these words, and return its level."""
        return self.status(plugin, lambda status: words in status.message).level

    def give_learned(self, message):
        """Publish a learned costmap, and wait until the planner has taken it in."""
        self.publish(LEARNED, message, LATCHED, listeners=2)  # the session listens too
        assert self._publishers[LEARNED].wait_for_all_acked(Duration(seconds=PATIENCE))
        self.call("planner_server/get_state", GetState)  # its one thread serves subscriptions first

    def give_map(self, message):
        """Publish a map, and return Nav2's costs once they show it."""
        self.latch("map", message)
        occupancy = np.reshape(message.data, (message.info.height, message.info.width))

        def shown():
            costs = self.nav2_costs()
            return np.array_equal(costs == 254, occupancy == 100) and (occupancy[costs == 255] < 0).all()

        self.wait(shown, "the map")
        return self.settled_costs()

    def nav2_costs(self):
        found = self.call("global_costmap/get_costmap", GetCostmap).map
        return np.frombuffer(found.data, np.uint8).reshape(found.metadata.size_y, found.metadata.size_x)

    def settled_costs(self):
        """Nav2's costs, once two updates have left them the same. The service can show one half done."""
        before, costs = None, self.nav2_costs()
        while not np.array_equal(before, costs):
            self.spin(0.25)
            before, costs = costs, self.nav2_costs()
        return costs

    def ask(self, start, goal, planner="GridBased"):
        """Send a `ComputePathToPose` goal, and return its handle."""
        start, goal = (PoseStamped(header=Header(frame_id="map"), pose=pose(*end)) for end in (start, goal))
        request = ComputePathToPose.Goal(start=start, goal=goal, planner_id=planner, use_start=True)
        return self.result(self._planner.send_goal_async(request))

    def plan(self, start, goal, planner="GridBased", meanwhile=lambda: None):
        answer = self.ask(start, goal, planner).get_result_async()
        meanwhile()
        deadline = time.monotonic() + 20
        self.wait(lambda: answer.done() or time.monotonic() > deadline, "a plan")
        if not answer.done():
            # Nav2's action server can strand a goal that comes just as the thread of the last one ends.
            answer = self.ask(start, goal, planner).get_result_async()
            self.result(answer)
            assert "Forgot to handle a preemption" in self.server.output, "a plan hung"
        return Plan(answer.result().result)

    def show_ground(self, grid):
        """Occupancy goes on `map`, all free if the grid has none, and the other layers on `features`."""
        geometry, layers = grid.geometry, dict(grid.layers)
        self._shown = set(layers)
        occupancy = layers.pop("occupancy", np.zeros(geometry.shape))
        self.latch("map", occupancy_grid(occupancy, geometry.resolution, geometry.origin))
        if layers:
            self.show(Grid(geometry, layers))

    def teach_all(self, routes):
        """Demonstrate each route, and wait for the costmap that has learned them all."""
        self.status(
            "trainer", lambda status: self._shown <= set(values(status).get("layers", "").split(", "))
        )
        reports = [self.teach(route) for route in routes]
        return self.costmap(reports[-1].model_steps)
