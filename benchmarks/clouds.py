"""The costmap node on a generated lidar of 130,000 points at 10 Hz, from message to costmap. It needs ROS.

    python benchmarks/clouds.py [SECONDS]

The robot drives down a street at 2 m/s. The node's CPU time is that of its whole process, DDS included.
The drives with and without a camera run side by side.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from mmp_planner_ros.msg import LearnedCostmap
from rclpy.serialization import deserialize_message
from timing import fresh_seed, print_table, process_cpu_seconds, process_mb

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
RATE = 10  # clouds a second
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
    for tick in range(round(RATE * seconds)):
        stamp = 100 + tick / RATE
        yield Event(stamp, "tf", MAKE.tf(stamp, ("odom", "base_link", way(tick * BLOCK / SCANS))))
        yield Event(
            stamp, "points", replace(clouds[tick % SCANS].message, header=MAKE.header("lidar", stamp))
        )
        if camera:
            yield Event(stamp, "camera/camera_info", MAKE.camera(stamp, (1280, 720), 700.0))
            yield Event(
                stamp, "camera/image_raw/compressed", replace(image, header=MAKE.header("camera", stamp))
            )


def live(message: Any) -> Any:
    data = typestore().serialize_cdr(message, message.__msgtype__)
    return deserialize_message(bytes(data), message_class(message.__msgtype__))


def serving(seed: int, seconds: float, camera: bool) -> list[str]:
    clouds = street(seed)
    with TemporaryDirectory(prefix="mmp-") as folder, Session(Path(folder)) as session:
        model = Path(folder, "model.json")
        save_model(
            train(read_demonstrations(write_bag(Path(folder, "drive"), drive(clouds, 24, camera)))), model
        )
        node = session.start("costmap", model=str(model))
        served: list[float] = []  # when each costmap came
        session.node.create_subscription(
            LearnedCostmap, "mmp/learned_costmap", lambda _: served.append(time.monotonic()), QUEUED, raw=True
        )
        session.wait(lambda: session.node.count_subscribers("points"), "the node")
        began, samples = time.monotonic(), []
        for stamp, topic, message in drive(clouds, seconds, camera):
            session.spin(max(began + stamp - 100 - time.monotonic(), 0.001))
            session.publish(topic, live(message), LATCHED if topic == "tf_static" else QUEUED)
            if topic == "points":
                samples.append((process_cpu_seconds(node.pid), process_mb(node.pid, "VmRSS")))
        elapsed = time.monotonic() - began
    cpu, memory = np.transpose(samples)
    _, second, _, last = (part.max() for part in np.array_split(memory, 4))
    return [
        "Lidar, 720p camera" if camera else "Lidar",
        f"{(cpu[-1] - cpu[0]) / len(samples) * RATE:.0%}",
        f"{len(served) / elapsed:.1f}",
        f"{memory.max():.0f}",
        f"{last - second:+.0f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=300.0, help="of each drive (default: 300)")
    with ProcessPoolExecutor(2) as pool:
        rows = pool.map(partial(serving, fresh_seed(), parser.parse_args().seconds), (False, True))
        print_table(["Sensors", "Of a core", "Costmaps/s", "MB", "Growth in second half"], rows)
