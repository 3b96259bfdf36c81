"""The costmap node on a generated lidar of 130,000 points at 10 Hz, from message to costmap. It needs ROS.

    python benchmarks/clouds.py [SECONDS]

The robot drives down a street at 2 m/s. The node's CPU time is that of its whole process, DDS included.
"""

from __future__ import annotations

import argparse
import os
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from mmp_planner_ros.msg import FeatureGrid, LearnedCostmap
from rclpy.serialization import deserialize_message
from timing import Row, fresh_seed, report

from mmp_planner_ros.bags.bag import typestore
from mmp_planner_ros.demo.recording import Event, write_bag
from mmp_planner_ros.demo.sensor_recording import SensorMessages, lidar_drive
from mmp_planner_ros.demo.session import QUEUED, Session
from mmp_planner_ros.files.model_file import save_model
from mmp_planner_ros.generated.lidar import Box, Lidar
from mmp_planner_ros.grids import Pose
from mmp_planner_ros.grids.rigid import Rigid
from mmp_planner_ros.learning.train import train
from mmp_planner_ros.nodes.managed import LATCHED
from mmp_planner_ros.nodes.subscriptions import message_class
from mmp_planner_ros.sources import read_demonstrations

LIDAR = Lidar(height=1.7, beams=64, columns=2032, view=(-25, 2))
BLOCK, SCANS = 12.0, 60  # metres after which the street repeats, and the clouds on the way
MAKE = SensorMessages()


def way(x: float) -> Pose:
    return Pose(x, 2.5 * np.sin(x / BLOCK * 2 * np.pi))


def street(seed: int) -> list[Event]:
    """The clouds of one block: two walls, and a bollard inside each bend."""
    size = np.random.default_rng(seed).uniform(0.4, 0.8)
    boxes = [Box((-99, side, 0), (99, side + 1, 6)) for side in (-15, 14)]
    boxes += [Box((x - size, -size, 0), (x + size, size, 1)) for x in np.arange(-33, 48, BLOCK / 2)]
    poses = [way(x) for x in np.arange(SCANS) * BLOCK / SCANS]
    return [event for event in lidar_drive(LIDAR, poses, lambda _: boxes) if event.topic == "/points"]


def drive(clouds: list[Event], seconds: float, camera: bool) -> Iterator[Event]:
    mounts = {"lidar": Rigid(z=LIDAR.height), "camera": Rigid(0, 0, 1.5, -0.5, 0.5, -0.5, 0.5)}
    yield Event(100, "tf_static", MAKE.mounts(100, mounts))
    pixels = np.random.default_rng(0).integers(60, 160, (90, 160, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    image = MAKE.image(0, pixels)
    for tick in range(round(10 * seconds)):
        stamp = 100 + tick / 10
        yield Event(stamp, "tf", MAKE.tf(stamp, ("odom", "base_link", way(tick * BLOCK / SCANS))))
        yield Event(
            stamp, "points", replace(clouds[tick % SCANS].message, header=MAKE.header("lidar", stamp))
        )
        if camera:
            yield Event(stamp, "camera/camera_info", MAKE.camera(stamp, (1280, 720), 700.0))
            yield Event(
                stamp, "camera/image_raw/compressed", replace(image, header=MAKE.header("camera", stamp))
            )


def usage(pid: int) -> tuple[float, float]:
    """A process's CPU seconds so far, and the MB that it holds."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), int(fields[21]) * os.sysconf(
        "SC_PAGESIZE"
    ) / 2**20


def live(message: Any) -> Any:
    data = typestore().serialize_cdr(message, message.__msgtype__)
    return deserialize_message(bytes(data), message_class(message.__msgtype__))


def _count(counts: Counter[str], topic: str, _: bytes) -> None:
    counts[topic] += 1


def serving(clouds: list[Event], seconds: float, camera: bool) -> Row:
    with TemporaryDirectory(prefix="mmp-") as folder, Session(Path(folder)) as session:
        model = Path(folder, "model.json")
        save_model(
            train(read_demonstrations(write_bag(Path(folder, "drive"), drive(clouds, 24, camera)))), model
        )
        node = session.start("costmap", model=str(model))
        counts: Counter[str] = Counter()
        for kind, topic in (FeatureGrid, "cloud_grid"), (LearnedCostmap, "mmp/learned_costmap"):
            session.node.create_subscription(kind, topic, partial(_count, counts, topic), QUEUED, raw=True)
        session.wait(lambda: session.node.count_subscribers("points"), "the node")
        began, samples = time.monotonic(), []
        for stamp, topic, message in drive(clouds, seconds, camera):
            session.spin(max(began + stamp - 100 - time.monotonic(), 0.001))
            session.publish(topic, live(message), *[LATCHED] * (topic == "tf_static"))
            samples += [usage(node.pid)] * (topic == "points")
        rate = len(samples) / (time.monotonic() - began)
    cpu, memory = np.transpose(samples)
    each = (cpu[-1] - cpu[0]) / len(samples)
    _, second, _, last = (part.max() for part in np.array_split(memory, 4))
    return Row(
        "the costmap node's CPU time for a cloud",
        f"{LIDAR.beams * LIDAR.columns:,} points at {rate:.1f} Hz" + ", with a 720p camera" * camera,
        each,
        peak_mb=memory.max(),
        note=f"{10 * each:.0%} of a core; {counts['cloud_grid'] / seconds:.1f} grids and "
        f"{counts['mmp/learned_costmap'] / seconds:.1f} costmaps a second; "
        f"{last - second:+.0f} MB over the last {seconds:.0f} m",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=300.0, help="of each drive (default: 300)")
    seconds, clouds = parser.parse_args().seconds, street(fresh_seed())
    report(serving(clouds, seconds, camera) for camera in (False, True))
