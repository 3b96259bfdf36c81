"""Endurance of the two nodes. It needs ROS: scripts/environment.py python benchmarks/soak.py kills|soak

kills  The trainer is killed at random moments of teaching, and must come back with all that it reported.
soak   Grids at 10 Hz, demonstrations, malformed messages and restarts: memory must stay flat.
       The malformed models come from a volatile publisher, so warnings of incompatible QoS are expected.

Fast DDS leaves a killed process's files in /dev/shm, and `fastdds shm clean` removes them.
"""

from __future__ import annotations

import argparse
import math
import signal
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from nav_msgs.msg import Path as PathMessage
from std_msgs.msg import Header, String
from timing import fresh_seed, process_mb

from mmp_planner_ros.demo.session import Session
from mmp_planner_ros.generated.planted import planted_world
from mmp_planner_ros.nodes.messages import encode_features
from mmp_planner_ros.store.history import History
from mmp_planner_ros.store.store import Store

GROWTH = 10.0  # MB that a warm node may gain
WINDOW = 64  # cells across the rolling grid
RADIUS = 12.0  # metres of the circle that the robot drives


def kills(folder: Path, count: int, seed: int) -> bool:
    world, random = planted_world(seed, (32, 40), layers=4), np.random.default_rng(seed)
    routes, reported, lost, damage = world.routes(50, seed), set(), set(), []
    for _ in range(count):
        # A session to each life, since DDS takes many seconds to notice that a killed peer is gone.
        with Session(folder) as session:
            session.show(world.grid)
            trainer = session.start("trainer", auto_refit=False)
            session.teach(routes[0])
            for at in random.integers(len(routes), size=30):
                session.send(routes[at])
            session.spin(random.uniform(0, 0.15))
            trainer.stop(signal.SIGKILL)
            session.spin(0.05)
            learned = [report.number for report in session.reports if report.saved]
            lost |= reported.intersection(learned)  # a number given twice was lost in between
            reported.update(learned)
            damage += [line for line in trainer.output.splitlines() if "damaged" in line]
    history = History(Store(folder / "store"))
    kept = {number for number in history.revision.numbers if history.store.demonstration(number)}
    lost |= reported - kept
    damage += history.store.damage
    print(f"{count} kills, and the trainer came back each time")
    print(
        f"{len(reported)} demonstrations reported as learned, {len(lost)} lost, {len(damage)} damaged files"
    )
    return not lost and not damage and history.model.steps == len(kept)


def soak(folder: Path, minutes: float, seed: int) -> bool:
    """Each node is restarted at a tenth and at a fifth of the time, and then left to show its memory."""
    world = planted_world(seed, (176, 176), layers=4)
    ticks, sent = round(minutes * 600), 0
    memory: dict[str, list[float]] = {"trainer": [], "costmap": []}
    with Session(folder) as session:
        nodes = {name: session.start(name) for name in memory}
        session.wait(lambda: session.models, "the trainer")
        began = time.monotonic()
        for tick in range(ticks):
            centre = 22 + RADIUS * np.array([math.cos(tick / 120), math.sin(tick / 120)])
            row, col = (world.grid.geometry.to_cells(centre) - WINDOW / 2).astype(int)
            seen = world.grid.crop((slice(row, row + WINDOW), slice(col, col + WINDOW)))
            message = encode_features(
                Header(frame_id="map", stamp=session.node.get_clock().now().to_msg()), seen
            )
            session.publish("features", message)
            if tick % 20 == 10:
                session.send(world.route(centre - 4, centre + 4))
                sent += 1
            if tick % 70 == 35:
                message.data.pop()
                session.publish("features", message)
                session.publish("mmp/model", String(data='{"format": 1'))
                session.publish("demonstration", PathMessage())
                sent += 1
            if tick in (ticks // 10, ticks // 5):
                session.wait(lambda sent=sent: len(session.reports) == sent, "the verdicts before a restart")
                for name in nodes:
                    nodes[name].stop()
                session.models.clear()
                nodes = {name: session.start(name) for name in nodes}
                session.wait(lambda: session.models, "the trainer's return")
                began = time.monotonic() - tick / 10
            if tick % 10 == 0 and tick > ticks / 3:
                for name, node in nodes.items():
                    # Not mapped files, which the kernel drops as it likes, and could so hide a leak.
                    memory[name].append(process_mb(node.pid, "RssAnon"))
            session.spin(max(began + (tick + 1) / 10 - time.monotonic(), 0.001))
        session.wait(lambda: len(session.reports) == sent, "every verdict")
        learned = sum(report.saved for report in session.reports)
        session.costmap(session.reports[-1].model_steps)
        reasons = {report.reason for report in session.reports if not report.saved}
    print(
        f"{ticks} grids; {sent} paths and as many verdicts; {learned} learned; the rest: {'; '.join(reasons)}"
    )
    growth = []
    for name, series in memory.items():
        quarters = [float(np.median(part)) for part in np.array_split(series, 4)]
        print(f"{name}: {', '.join(f'{mb:.0f}' for mb in quarters)} MB over the quarters of its warm time")
        growth.append(quarters[-1] - quarters[0])
    return max(growth) < GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trial", choices=["kills", "soak"])
    parser.add_argument("--count", type=int, default=200, help="of kills")
    parser.add_argument("--minutes", type=float, default=30.0, help="of soaking")
    arguments, seed = parser.parse_args(), fresh_seed()
    with TemporaryDirectory(prefix="mmp-soak-") as folder:
        if arguments.trial == "kills":
            passed = kills(Path(folder), arguments.count, seed)
        else:
            passed = soak(Path(folder), arguments.minutes, seed)
    print("passed" if passed else "FAILED", f"(MMP_SEED={seed})")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
