"""The nodes, timed through their topics. It needs ROS: scripts/environment.py python benchmarks/topics.py

A time runs from just before a message is published here until the node stamps its answer, as it
publishes it. The note adds the way back through DDS.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage
from timing import Row, duration, fresh_seed, median_seconds, report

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
) -> tuple[float, str]:
    """The median time until the answer's stamp, and a note of the time until its arrival."""
    times = []
    for message in messages:
        last, began = answers[-1:], time.time()
        session.publish(topic, message, LATCHED)
        session.wait(lambda last=last: answers and not (last and answers[-1] is last[0]), "an answer")
        times.append((decode_header(answers[-1].header)[1] - began, time.time() - began))
        session.spin(period - times[-1][1])
    stamped, arrived = np.median(times[len(times) // 2 :], axis=0)  # once the ground's memory has filled
    return float(stamped), f"received after {duration(arrived)}"


def peak_mb(process: Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def cpu_seconds(process: Process) -> float:
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def elevation(seed: int) -> Iterator[Row]:
    height = smooth_noise(np.random.default_rng(seed), (600, 600), 25) / 2
    hills = World(
        Grid(Geometry(height.shape, 0.1), {"elevation": height}), 1 + 80 * np.hypot(*np.gradient(height))
    )
    lessons = hills.demonstrations(8, seed, distance=12)

    def rolled(tick: int) -> Grid:
        return hills.grid.crop((slice(3 * tick, 3 * tick + 200), slice(6 * tick, 6 * tick + 200)))

    def in_place(tick: int) -> Grid:
        return replace(rolled(tick), geometry=rolled(0).geometry)

    cases: list[tuple[str, Callable[[int], Grid]]] = [
        ("in place", in_place),
        ("rolling, 20 m remembered", rolled),
    ]
    for method, kind in ("online", "linear"), ("learch", "trees"):
        model = String(data=model_to_json(train(lessons, method)))
        for case, grid_at in cases:
            with running("costmap") as (session, (node,)):
                session.publish("mmp/model", model, LATCHED)
                grids = (encode_features(MAP, grid_at(tick)) for tick in range(60))
                seconds, note = latency(session, "features", grids, session.costmaps, 0.1)
                label = f"200×200 elevation, {case}, {kind}"
                yield Row("Topics: grid to costmap", label, seconds, peak_mb=peak_mb(node), note=note)


def large(seed: int) -> Iterator[Row]:
    world = planted_world(seed, (1000, 1000), layers=16)
    lessons: list[Demonstration] = world.demonstrations(12, seed, distance=30)
    model, features = train(lessons[:3], "online"), np.array([*world.grid.layers.values()])
    bare = median_seconds(lambda: np.einsum("k,krc->rc", np.ones(16, np.float32), features), 15)
    with running("costmap") as (session, (node,)):
        session.show(world.grid)
        models = (String(data=model_to_json(replace(model, steps=steps))) for steps in range(1, 17))
        session.publish("mmp/model", next(models), LATCHED, listeners=2)
        session.costmap(1)
        seconds, note = latency(session, "mmp/model", models, session.costmaps, 0.6)
        yield Row(
            "Topics: model to costmap", "1000×1000×16", seconds, "one NumPy pass", bare, peak_mb(node), note
        )
    with running("trainer") as (session, (node,)):
        session.show(world.grid)
        session.teach(lessons[0].points)
        paths = (encode_path(MAP, lesson.points) for lesson in lessons)
        seconds, note = latency(session, "demonstration", paths, session.reports, 0.3)
        yield Row(
            "Topics: path to report", "30 m on 1000×1000×16, saved", seconds, peak_mb=peak_mb(node), note=note
        )


def idle(seed: int, seconds: int = 8) -> Iterator[Row]:
    with running("trainer", "costmap") as (session, nodes):
        session.show(planted_world(seed).grid)
        session.costmap(0)
        session.status("trainer", lambda status: values(status).get("layers"))
        moving = TransformStamped(header=Header(frame_id="odom"), child_frame_id="base_link")
        for case, rate in ("no input", 0), ("TF at 100 Hz", 100):
            before, began = [cpu_seconds(node) for node in nodes], time.monotonic()
            for _ in range(rate * seconds):
                moving.header.stamp = session.node.get_clock().now().to_msg()
                session.publish("tf", TFMessage(transforms=[moving]))
                session.spin(1 / rate)
            session.spin(began + seconds - time.monotonic())
            shares = [
                (cpu_seconds(node) - at) / (time.monotonic() - began) for node, at in zip(nodes, before)
            ]
            note = ", ".join(f"{node.name} {share:.1%}" for node, share in zip(nodes, shares))
            yield Row("Idle nodes", case, None, note=f"of a core: {note}")


if __name__ == "__main__":
    report(row for job in (elevation, large, idle) for row in job(fresh_seed()))
