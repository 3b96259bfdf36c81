"""The nodes as processes and a client to talk to them, for the demo, the tests and the benchmarks."""

from __future__ import annotations

import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

import rclpy
import yaml
from ament_index_python import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Path as PathMessage
from rcl_interfaces.srv import GetParameterTypes
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from mmp_planner_ros.msg import FeatureGrid, LearnedCostmap, Report

from ..arrays import FloatArray
from ..costs.model import Model
from ..errors import MmpError
from ..files.model_file import model_from_json
from ..grids import Grid
from ..limits import MAX_QUEUED
from ..nodes.discovery import keep_discovery_local
from ..nodes.managed import LATCHED
from ..nodes.messages import encode_features, encode_path

PATIENCE = 120.0  # seconds; only a failure waits this long
PROBE_PERIOD = 0.5  # seconds
QUEUED = QoSProfile(depth=MAX_QUEUED)

T = TypeVar("T")


def keep_to_this_machine() -> None:
    """Make ROS, here and in every child, talk on loopback only, and in a domain drawn at random."""
    keep_discovery_local()
    os.environ["ROS_DOMAIN_ID"] = str(1 + secrets.randbelow(100))


class Process(subprocess.Popen[bytes]):
    """A program with its output in a file."""

    def __init__(self, name: str, command: Sequence[object], log: Path, **options: Any) -> None:
        self.name, self._log, self.may_end = name, log, False
        with log.open("w") as file:
            super().__init__([*map(str, command)], stdout=file, stderr=subprocess.STDOUT, **options)

    @property
    def output(self) -> str:
        return self._log.read_text()

    def stop(self, how: int = signal.SIGINT) -> int:
        """Its exit status."""
        self.may_end = True
        self.send_signal(how)
        try:
            return self.wait(PATIENCE)
        finally:
            self.kill()


class Session(ExitStack):
    """Use it in a `with` block. It keeps all files in `folder`, and by default draws its own namespace.

    Messages arrive only during `wait`. `models` and `costmaps` keep just the newest.
    """

    def __init__(self, folder: Path, namespace: str | None = None) -> None:
        super().__init__()
        keep_to_this_machine()
        self.folder = folder
        self.namespace = f"/robot_{secrets.token_hex(4)}" if namespace is None else namespace
        os.environ["ROS_LOG_DIR"] = str(folder)
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        self.callback(context.shutdown)
        self.node = rclpy.create_node("operator", namespace=self.namespace, context=context)
        self.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self.callback(self._executor.shutdown)
        self._executor.add_node(self.node)
        self._processes: list[Process] = []
        self._publishers: dict[str, Any] = {}
        self._clients: dict[str, Any] = {}
        self._introduced: set[str] = set()  # services whose server has discovered our client
        self._statuses: dict[str, Any] = {}
        self.reports: list[Report] = []  # one for each demonstration
        self.revised: list[Report] = []
        self.node.create_subscription(Report, "mmp/report", self._on_report, QUEUED)
        self.models = self.listen(String, "mmp/model")
        self.costmaps = self.listen(LearnedCostmap, "mmp/learned_costmap")
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def start(self, executable: str, *arguments: str, **parameters: object) -> Process:
        if executable == "trainer":
            parameters = {"store": str(self.folder / "store"), **parameters}
        stem = self.folder / f"{executable}-{len(self._processes)}"
        ros = ["--ros-args", "-r", f"__ns:={self.namespace or '/'}"]
        if parameters:
            stem.with_suffix(".yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
            ros += ["--params-file", str(stem.with_suffix(".yaml"))]
        program = Path(get_package_prefix("mmp_planner_ros"), "lib", "mmp_planner_ros", executable)
        return self.own(
            Process(executable, [sys.executable, program, *arguments, *ros], stem.with_suffix(".log"))
        )

    def own(self, process: Process) -> Process:
        """Stop it at the end, and fail a wait if it fails."""
        self._processes.append(process)
        self.callback(process.stop)
        self._introduced.clear()  # it may serve what an earlier one did
        return process

    def wait(self, found: Callable[[], T | None], what: str, patience: float = PATIENCE) -> T:
        """Spin until `found` gives something true."""
        deadline = time.monotonic() + patience
        while not (result := found()):
            for process in self._processes:
                if not process.may_end and process.poll():
                    raise MmpError(f"{process.name} failed while waiting for {what}:\n{process.output}")
            if time.monotonic() > deadline:
                said = "; ".join(f"{name}: {status.message}" for name, status in self._statuses.items())
                raise MmpError(f"waited in vain for {what}. {said}")
            self._executor.spin_once(timeout_sec=0.02)
        return result

    def spin(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def listen(self, kind: Any, topic: str, qos: QoSProfile = LATCHED, keep: int = 1) -> list[Any]:
        """A list that holds the last `keep` messages."""
        heard: list[Any] = []

        def hear(message: Any) -> None:
            heard.append(message)
            del heard[:-keep]

        self.node.create_subscription(kind, topic, hear, qos)
        return heard

    def publish(self, topic: str, message: Any, qos: QoSProfile = QUEUED, listeners: int = 1) -> None:
        """Publish once `listeners` have subscribed. A topic's first `qos` holds."""
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, qos)
        publisher = self._publishers[topic]
        self.wait(lambda: publisher.get_subscription_count() >= listeners, f"a subscriber to {topic}")
        publisher.publish(message)

    def call(self, service: str, kind: Any = Trigger, **request: object) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        if service not in self._introduced:
            self.introduce(service)
        self.wait(self._clients[service].service_is_ready, f"the service {service}")
        future = self._clients[service].call_async(kind.Request(**request))
        return self.wait(future.result, f"an answer from {service}")

    def introduce(self, service: str) -> None:
        """Wait until a service's node has discovered every client and subscription made here so far.

        Until then it would drop its answer. DDS announces endpoints in order, so it is enough that
        a new client gets an answer to a harmless request.
        """
        server = self.wait(lambda: self._server_of(service), f"the service {service}")
        probe = self.node.create_client(GetParameterTypes, f"{server}/get_parameter_types")
        asked: list[Any] = []

        def answered() -> bool:
            if time.monotonic() - start >= PROBE_PERIOD * len(asked):
                asked.append(probe.call_async(GetParameterTypes.Request()))
            return any(answer.done() for answer in asked)

        self.wait(probe.service_is_ready, server)
        start = time.monotonic()
        self.wait(answered, f"an answer from {server}")
        self.node.destroy_client(probe)
        self._introduced.add(service)

    def status(self, node: str, wanted: Callable[[Any], object] = bool, patience: float = PATIENCE) -> Any:
        """The next of a node's diagnostics that is `wanted`."""
        name = f"{self.namespace}/{node}".lstrip("/")
        self._statuses.pop(name, None)
        self.wait(
            lambda: name in self._statuses and wanted(self._statuses[name]),
            f"diagnostics of {node}",
            patience,
        )
        return self._statuses[name]

    def show(self, grid: Grid) -> None:
        """Publish a grid, latched."""
        message: FeatureGrid = encode_features(Header(frame_id=grid.frame), grid)
        self.publish("features", message, LATCHED, listeners=0)

    def send(self, route: FloatArray, frame: str = "map") -> None:
        """Publish a demonstration."""
        self.wait(lambda: self.node.count_publishers("mmp/report") and self.models, "the trainer")
        message: PathMessage = encode_path(Header(frame_id=frame), route)
        self.publish("demonstration", message)

    def teach(self, route: FloatArray, frame: str = "map") -> Report:
        """Publish a demonstration, and wait for its report."""
        seen = len(self.reports)
        self.send(route, frame)
        return self.wait(lambda: self.reports[seen:], "a report")[0]

    def model(self, steps: int) -> Model:
        """The trainer's model, once it has taken that many steps."""

        def found() -> Model | None:
            model = model_from_json(self.models[-1].data) if self.models else None
            return model if model and model.steps == steps else None

        return self.wait(found, f"a model of {steps} steps")

    def costmap(self, steps: int) -> LearnedCostmap:
        """The costmap node's message, once its model has taken that many steps."""
        wanted = f"a costmap of {steps} steps"
        return self.wait(lambda: [each for each in self.costmaps if each.model_steps == steps], wanted)[0]

    def _server_of(self, service: str) -> str | None:
        wanted = self.node.resolve_service_name(service)
        for name, namespace in self.node.get_node_names_and_namespaces():
            with suppress(RuntimeError):  # the node has just gone
                if wanted in dict(self.node.get_service_names_and_types_by_node(name, namespace)):
                    return f"{namespace.rstrip('/')}/{name}"
        return None

    def _on_report(self, report: Report) -> None:
        (self.revised if report.revised else self.reports).append(report)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self._statuses |= {status.name: status for status in message.status}


def values(status: Any) -> dict[str, str]:
    return {pair.key: pair.value for pair in status.values}
