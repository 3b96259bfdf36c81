"""The nodes, timed through their topics. It needs ROS: scripts/environment.py python benchmarks/topics.py

A time runs from just before a message is published here until the node stamps its answer, as it
publishes it, and until the answer has arrived here.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage
from timing import fresh_seed, ms, print_table, process_cpu_seconds, process_mb

from mmp_planner_ros.codecs.common import decode_header
from mmp_planner_ros.demo.session import Process, Session, values
from mmp_planner_ros.demonstrations.demonstration import Demonstration
from mmp_planner_ros.files.model_file import model_to_json
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.generated.world import World, smooth_noise
from mmp_planner_ros.grids import Geometry, Grid
from mmp_planner_ros.learning.train import train
from mmp_planner_ros.nodes.managed import LATCHED
from mmp_planner_ros.nodes.messages import encode_features, encode_path

MAP = Header(frame_id="map")


@contextmanager
def running(*names: str) -> Iterator[tuple[Session, list[Process]]]:
    with TemporaryDirectory(prefix="mmp-topics-") as folder, Session(Path(folder)) as session:
        yield session, [session.start(name) for name in names]


def latency(
    session: Session, topic: str, messages: Iterator[Any], answers: list[Any], period: float
) -> list[str]:
    """The median ms until the answer's stamp, and until its arrival."""
    times = []
    for message in messages:
        last, began = answers[-1:], time.time()
        session.publish(topic, message, LATCHED)
        session.wait(lambda last=last: answers and not (last and answers[-1] is last[0]), "an answer")
        times.append((decode_header(answers[-1].header)[1] - began, time.time() - began))
        session.spin(period - times[-1][1])
    stamped, arrived = np.median(times[len(times) // 2 :], axis=0)  # once the map's memory has filled
    return [ms(stamped), ms(arrived)]


def elevation(seed: int) -> Iterator[list[str]]:
    height = smooth_noise(np.random.default_rng(seed), (600, 600), 25) / 2
    hills = World(
        Grid(Geometry(height.shape, 0.1), {"elevation": height}), 1 + 80 * np.hypot(*np.gradient(height))
    )
    lessons = hills.demonstrations(8, seed, distance=12)

    def rolled(tick: int) -> Grid:
        return hills.grid.crop((slice(3 * tick, 3 * tick + 200), slice(6 * tick, 6 * tick + 200)))

    def in_place(tick: int) -> Grid:
        return replace(rolled(tick), geometry=rolled(0).geometry)

    cases = {"in place": in_place, "rolling": rolled}
    for method, kind in ("online", "linear"), ("learch", "trees"):
        model = String(data=model_to_json(train(lessons, method)))
        for case, grid_at in cases.items():
            with running("costmap") as (session, (node,)):
                session.publish("mmp/model", model, LATCHED)
                grids = (encode_features(MAP, grid_at(tick)) for tick in range(60))
                times = latency(session, "features", grids, session.costmaps, 0.1)
                yield [f"Grid → costmap: {case}, {kind}", *times, f"{process_mb(node.pid):.0f}"]


def large(seed: int) -> Iterator[list[str]]:
    world = planted_world(seed, (1000, 1000), layers=16)
    lessons: list[Demonstration] = world.demonstrations(12, seed, distance=30)
    model = train(lessons[:3], "online")
    with running("costmap") as (session, (node,)):
        session.show(world.grid)
        models = (String(data=model_to_json(replace(model, steps=steps))) for steps in range(1, 17))
        session.publish("mmp/model", next(models), LATCHED, listeners=2)
        session.costmap(1)
        times = latency(session, "mmp/model", models, session.costmaps, 0.6)
        yield ["Model → costmap", *times, f"{process_mb(node.pid):.0f}"]
    with running("trainer") as (session, (node,)):
        session.show(world.grid)
        session.teach(lessons[0].points)
        paths = (encode_path(MAP, lesson.points) for lesson in lessons)
        times = latency(session, "demonstration", paths, session.reports, 0.3)
        yield ["Path → report, saved", *times, f"{process_mb(node.pid):.0f}"]


def idle(seed: int, seconds: int = 8) -> Iterator[float]:
    """The share of a core that the busier node takes with no input, and then with TF at 100 Hz."""
    with running("trainer", "costmap") as (session, nodes):
        session.show(planted_world(seed).grid)
        session.costmap(0)
        session.status("trainer", lambda status: values(status).get("layers"))
        moving = TransformStamped(header=Header(frame_id="odom"), child_frame_id="base_link")
        for rate in 0, 100:
            before, began = [process_cpu_seconds(node.pid) for node in nodes], time.monotonic()
            for _ in range(rate * seconds):
                moving.header.stamp = session.node.get_clock().now().to_msg()
                session.publish("tf", TFMessage(transforms=[moving]))
                session.spin(1 / rate)
            session.spin(began + seconds - time.monotonic())
            spent = max(process_cpu_seconds(node.pid) - at for node, at in zip(nodes, before))
            yield spent / (time.monotonic() - began)


def main() -> None:
    seed = fresh_seed()
    print_table(["Job", "Published", "Received", "MB"], chain(elevation(seed), large(seed)))
    quiet, with_tf = idle(seed)
    print(f"\nAn idle node takes {quiet:.1%} of a core, or {with_tf:.1%} with TF at 100 Hz.")


if __name__ == "__main__":
    main()
