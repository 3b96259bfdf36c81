"""Real Nav2 servers as processes, and the client that the tests and benchmarks/nav2.py drive them with."""

import array
import contextlib
import math
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rclpy
import yaml
from ament_index_python import get_package_prefix, get_package_share_path
from diagnostic_msgs.msg import DiagnosticArray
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
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
PATIENCE = 90.0  # seconds; only a failure waits this long
GLOBAL_COSTMAP = "global_costmap/global_costmap"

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


MMP = shipped("nav2_planner.yaml", "planner_server")["GridBased"]
SMAC = shipped("nav2_layer.yaml", "planner_server")["GridBased"]
LAYER = shipped("nav2_layer.yaml", "global_costmap", "global_costmap")
KEEPOUT = shipped("nav2_keepout.yaml", "global_costmap", "global_costmap")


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


class Process:
    """A program in a process group of its own, as a terminal would start it, with its output in a file."""

    def __init__(self, command, log, **environment):
        self._log, self.stopped = log, False
        with log.open("w") as file:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                env={**os.environ, "PYTHONUNBUFFERED": "1", **environment},
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def interrupt(self):
        """Ctrl-C, and the exit status."""
        self.stopped = True
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGINT)
        return self.popen.wait(PATIENCE)

    def kill(self):
        self.stopped = True
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


class Stack:
    """Processes under one namespace, on this machine only, and a node that talks to them."""

    domain = 20 + os.getpid() % 80

    def __init__(self, folder: Path, namespace=""):
        # Each stack takes a new domain, since killed processes linger in the discovery of an old one.
        Stack.domain = 101 if Stack.domain <= 20 else Stack.domain - 1
        os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
        self._environment = {"ROS_DOMAIN_ID": str(Stack.domain), "ROS_HOME": str(folder)}
        self.folder, self.namespace, self.processes = folder, f"/{namespace}", {}
        self._context = rclpy.Context()
        self._context.init(domain_id=Stack.domain)
        self.node = rclpy.create_node("client", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._publishers, self._clients, self._static, self.diagnostics = {}, {}, {}, {}
        self._planner = ActionClient(self.node, ComputePathToPose, "compute_path_to_pose")
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note, 100)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for name, process in self.processes.items():
            if process.popen.poll() is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.interrupt()
            process.kill()
            if failure:
                print(f"--- {name}\n{process.output[-4000:]}")
        self._planner.destroy()
        self.node.destroy_node()
        self._context.shutdown()

    def _note(self, message):
        self.diagnostics.update({status.name: status for status in message.status})

    # Processes

    def run(self, name, *command, **environment):
        self.processes[name] = Process(
            command, self.folder / f"{name}.log", **self._environment, **environment
        )
        return self.processes[name]

    def run_node(self, package, executable, parameters):
        """Start a node as Nav2's own launch files do. `parameters` has an entry for each node in it."""
        file = self.folder / f"{executable}.yaml"
        prefix = self.namespace.rstrip("/")
        file.write_text(
            yaml.dump({f"{prefix}/{node}": {"ros__parameters": p} for node, p in parameters.items()})
        )
        program = Path(get_package_prefix(package), "lib", package, executable)
        remaps = [
            "-r",
            f"__ns:={self.namespace}",
            "-r",
            f"/tf:={prefix}/tf",
            "-r",
            f"/tf_static:={prefix}/tf_static",
        ]
        # A sanitised plugin needs the sanitiser loaded before the server that opens it.
        preload = {"LD_PRELOAD": os.environ.get("MMP_NAV2_PRELOAD", "")} if package.startswith("nav2") else {}
        return self.run(executable, program, "--ros-args", "--params-file", file, *remaps, **preload)

    def start_planner(self, planners, **costmap):
        """An active planner_server. The robot's pose must be on TF, and a map on `map`."""
        server = {"planner_plugins": list(planners), "expected_planner_frequency": 0.01, **planners}
        parameters = {"planner_server": server, GLOBAL_COSTMAP: {**COSTMAP, **costmap}}
        self.run_node("nav2_planner", "planner_server", parameters)
        self.change_state("planner_server", "configure", "activate")
        self.until(self._planner.server_is_ready)

    def change_state(self, node, *transitions):
        for name in transitions:
            transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
            assert self.call(ChangeState, f"{node}/change_state", transition=transition).success, name

    # Talking

    def until(self, condition, patience=PATIENCE):
        """Spin until `condition()` is true, and return what it gave."""
        deadline = time.monotonic() + patience
        while not (result := condition()):
            assert time.monotonic() < deadline, "timed out"
            for name, process in self.processes.items():
                assert process.stopped or process.popen.poll() is None, (
                    f"{name} died:\n{process.output[-4000:]}"
                )
            self._executor.spin_once(timeout_sec=0.02)
        return result

    def result(self, future):
        self.until(future.done)
        return future.result()

    def call(self, kind, name, **request):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        self.until(self._clients[name].service_is_ready)
        return self.result(self._clients[name].call_async(kind.Request(**request)))

    def set_parameter(self, node, name, value):
        parameter = rclpy.Parameter(name, value=value).to_parameter_msg()
        return (
            self.call(SetParameters, f"{node}/set_parameters", parameters=[parameter]).results[0].successful
        )

    def publisher(self, kind, topic, qos=LATCHED):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(kind, topic, qos)
        return self._publishers[topic]

    def publish(self, topic, message):
        self.publisher(type(message), topic).publish(message)

    def stop_publishing(self, topic):
        self.node.destroy_publisher(self._publishers.pop(topic))

    def listen(self, kind, topic, qos=LATCHED):
        """A list that collects the topic's messages."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def fix(self, parent, child, *where):
        """Publish or move a static transform."""
        self._static[child] = transform(parent, child, *where)
        self.publish("tf_static", TFMessage(transforms=list(self._static.values())))

    def diagnosed(self, name, words):
        """Wait for a diagnostic that says these words, and return its level."""
        self.diagnostics.pop(name, None)
        self.until(lambda: name in self.diagnostics and words in self.diagnostics[name].message)
        return self.diagnostics[name].level

    # Planning

    def give_learned(self, message):
        """Publish a learned costmap, and wait until the planner has taken it in."""
        publisher = self.publisher(LearnedCostmap, "mmp/learned_costmap")
        self.until(publisher.get_subscription_count)
        publisher.publish(message)
        assert publisher.wait_for_all_acked(Duration(seconds=PATIENCE))
        self.call(GetState, "planner_server/get_state")  # its one thread serves subscriptions first

    def give_map(self, message):
        """Publish a map, and return Nav2's costs once they show it."""
        self.publish("map", message)
        occupancy = np.reshape(message.data, (message.info.height, message.info.width))

        def shown():
            costs = self.costmap()
            known = (costs != 255) | (occupancy < 0) if costs.shape == occupancy.shape else np.False_
            return known.all() and np.array_equal(costs == 254, occupancy == 100) and [costs]

        self.until(shown)
        # The service reads without a lock, so it can show a map whose inflation is still under way.
        return self.settled_costmap()

    def costmap(self):
        found = self.call(GetCostmap, "global_costmap/get_costmap").map
        return np.frombuffer(found.data, np.uint8).reshape(found.metadata.size_y, found.metadata.size_x)

    def settled_costmap(self):
        """Nav2's costs, once two updates have left them the same."""
        before, costs = None, self.costmap()
        while not np.array_equal(before, costs):
            time.sleep(0.25)
            before, costs = costs, self.costmap()
        return costs

    def ask(self, start, goal, planner="GridBased", frame="map"):
        """Send a `ComputePathToPose` goal, and return its handle."""
        ends = {"start": PoseStamped(pose=pose(*start)), "goal": PoseStamped(pose=pose(*goal))}
        for end in ends.values():
            end.header.frame_id = frame
        request = ComputePathToPose.Goal(planner_id=planner, use_start=True, **ends)
        return self.result(self._planner.send_goal_async(request))

    def plan(self, start, goal, planner="GridBased", frame="map"):
        return Plan(self.result(self.ask(start, goal, planner, frame).get_result_async()).result)
