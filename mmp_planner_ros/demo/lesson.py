"""The demo's teaching, and its measure of the costmaps that come back."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.time import Time
from std_srvs.srv import SetBool

from ..arrays import FloatArray
from ..codecs.common import decode_geometry
from ..costs.costmap import Costmap
from ..demonstrations.polyline import resample, separation
from ..errors import MmpError
from ..features.inflation import Inflation
from ..files.paths import read_paths
from ..files.scene import load_scene
from ..generated.landscape import landscape
from ..generated.warehouse import down_the_aisle, warehouse
from ..grids import Grid
from .session import Session, values

SEED = 1
REFIT_PATIENCE = 3600.0  # seconds
HELD_OUT = 4  # with no test.csv, one route in this many is kept back


@dataclass(frozen=True, eq=False)
class Lesson:
    title: str
    grid: Grid
    taught: list[FloatArray]
    held_out: list[FloatArray]
    by_joystick: bool = False  # otherwise the routes are sent whole

    @classmethod
    def in_a_warehouse(cls) -> Lesson:
        trip = down_the_aisle(2, (3, 6), (27, 6))
        others = [down_the_aisle(2, (4, 5), (26, 7)), down_the_aisle(3, (2.5, 14), (27.5, 14))]
        title = "A generated warehouse, where one joystick trip avoids an aisle"
        return cls(title, warehouse(resolution=0.05), [trip], others, by_joystick=True)

    @classmethod
    def in_a_park(cls) -> Lesson:
        world = landscape(SEED)
        title = "A generated park, and a scripted teacher who keeps to the roads"
        return cls(title, world.grid, world.routes(16, seed=1), world.routes(12, seed=2))

    @classmethod
    def of_scene(cls, path: Path) -> Lesson:
        scene, test = load_scene(path), path.with_name("test.csv")
        routes = [*scene.paths.values()]
        if len(routes) < 2:
            raise MmpError(f"{path}: the demo needs a scene with at least two paths")
        if test.exists():
            return cls(str(path), scene.grid, routes, [*read_paths(test).values()])
        taught = [route for at, route in enumerate(routes) if at % HELD_OUT]
        return cls(str(path), scene.grid, taught, routes[::HELD_OUT])


@dataclass(frozen=True, eq=False)
class Outcome:
    """A costmap as it came over DDS, and its plans between the ends of the held-out routes."""

    costmap: Costmap
    plans: list[FloatArray]
    error: float  # metres


def teach(lesson: Lesson, folder: Path) -> tuple[Outcome, Outcome]:
    """What the costmap node served at first, and at last."""
    print(f"\n{lesson.title}\nStarting the trainer and costmap nodes…\n")
    with Session(folder) as session:
        session.start("trainer", auto_refit=False)  # so that the online steps show
        session.start("costmap")
        session.show(lesson.grid)
        print(f"Routes taught   Mean error on {len(lesson.held_out)} other routes")
        first = _outcome(lesson, session.costmap(0))
        _show("0", first, first)
        for count, route in enumerate(lesson.taught, 1):
            report = _drive(session, route) if lesson.by_joystick else session.teach(route)
            if not report.number:
                print(f"{'':>13}   {report.name} is rejected: {report.reason}")
            if count.bit_count() == 1 or count == len(lesson.taught):
                _show(str(count), _outcome(lesson, session.costmap(report.model_steps)), first)
        last = _outcome(lesson, session.costmaps[-1] if lesson.by_joystick else _refitted(session))
        if not lesson.by_joystick:
            _show("after a refit", last, first)
    return first, last


def _drive(session: Session, route: FloatArray) -> Any:
    """Publish the odometry of a drive at 1 m/s in teach mode, and wait for the report on it."""
    seen = len(session.reports)
    session.call("trainer/teach", SetBool, data=True)
    for tick, (x, y) in enumerate(resample(route, 0.1).tolist(), 1):
        message = Odometry(child_frame_id="base_link")
        message.header.frame_id = "map"
        message.header.stamp = Time(seconds=tick / 10).to_msg()
        message.pose.pose.position.x, message.pose.pose.position.y = x, y
        session.publish("odom", message)
        session.spin(0.002)
    session.call("trainer/teach", SetBool, data=False)
    return session.wait(lambda: session.reports[seen:], "a report")[0]


def _refitted(session: Session) -> Any:
    model, online = session.models[-1], session.costmaps[-1]
    if not (answer := session.call("trainer/refit")).success:
        raise MmpError(f"the refit was refused: {answer.message}")
    status = session.status(
        "trainer", lambda now: values(now)["refit"].startswith(("finished", "failed")), REFIT_PATIENCE
    )
    if values(status)["refit"].startswith("failed"):
        raise MmpError(status.message)
    if session.models[-1].data != model.data:  # or else there is nothing new to serve
        session.wait(lambda: session.costmaps[-1] is not online, "the refitted costmap")
    return session.costmaps[-1]


def _outcome(lesson: Lesson, message: Any) -> Outcome:
    geometry = decode_geometry(message.info)
    cost = np.reshape(message.cost, geometry.shape)
    drift = np.reshape(message.drift, (*geometry.shape, 2)) if message.drift else None
    levels = message.neutral_cost, message.cheap_cost, message.dear_cost
    costmap = Costmap(geometry, cost, drift, Inflation().nav2_cost(lesson.grid), *levels)
    navigator = costmap.navigator()
    plans: list[FloatArray] = []
    for route in lesson.held_out:
        try:
            plans.append(navigator.route(route[0], route[-1]))
        except MmpError:  # as in `mmp eval`, the robot stays at the start
            plans.append(route[[0, 0]])
    return Outcome(costmap, plans, fmean(map(separation, lesson.held_out, plans)))


def _show(label: str, outcome: Outcome, first: Outcome) -> None:
    bar = "#" * min(round(40 * outcome.error / max(first.error, 1e-3)), 60)
    print(f"{label:>13}   {outcome.error:5.2f} m  {bar}", flush=True)
