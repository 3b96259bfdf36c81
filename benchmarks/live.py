"""Teaching through the real nodes. It needs ROS, and the data in MMP_DATA.

    python benchmarks/live.py [played] [growth]

`played` plays each site's drive into the trainer, with no call of `refit`, and scores the model.
`growth` times a trip from its message to the new costmap on the warehouse, at the 20th and the 2,000th trip.
"""

from __future__ import annotations

import argparse
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from accuracy import DATA, folders, routes, shares_followed, table
from std_msgs.msg import Header
from std_srvs.srv import SetBool
from timing import ms, print_table

from mmp_planner_ros.demo.session import Session, values
from mmp_planner_ros.files.model_file import model_from_json
from mmp_planner_ros.nodes.managed import LATCHED
from mmp_planner_ros.nodes.messages import encode_occupancy
from mmp_planner_ros.store.history import History
from mmp_planner_ros.store.store import Store

TIMED = 20  # trips
STEPPED = 70  # trips after which the model holds all the routes that it ever will


def played() -> None:
    rows = {}
    for site in folders("sites"):
        with TemporaryDirectory(prefix="mmp-") as folder, Session(Path(folder)) as session:
            session.start("trainer", teach=True, use_sim_time=True)
            player = session.start("play", str(site / "drive"), "--rate", "40")
            session.wait(lambda player=player: player.poll() == 0, "the bag's end", 600)
            session.call("trainer/teach", SetBool, data=False)
            kept = session.call("trainer/list").message.split()[0]
            done = f"finished on {kept} trips"
            session.status("trainer", lambda status, done=done: values(status)["refit"] == done, 600)
            model = model_from_json(session.models[-1].data)
        rows[site.name] = [*shares_followed(model, site), int(kept)]
    table("Site, played | Taught | Changed | Unchanged | Trips", rows)


def growth() -> None:
    """The store is filled with copies of the taught trips, each shifted a little, and without stepping."""
    given, random, rows = routes(DATA / "sites/warehouse", "train"), np.random.default_rng(0), []
    grid = given[0].grid

    def again(number: int) -> np.ndarray:
        return given[number % len(given)].points + random.uniform(-0.05, 0.05, 2)

    for count in 20, 2000:
        with TemporaryDirectory(prefix="mmp-") as folder, Session(Path(folder)) as session:
            history = History(store := Store(Path(folder, "store")))
            for number in range(min(count, STEPPED) - 1):
                history.learn(replace(given[0], points=again(number)))
            rest = [replace(given[0], points=again(number)) for number in range(STEPPED, count)]
            numbers = history.revision.numbers + tuple(map(store.add_demonstration, rest))
            model = replace(history.model, taught=history.model.taught.including(*(e.points for e in rest)))
            name = store.add_model(model)
            store.commit(replace(history.revision, model=name, numbers=numbers, last_number=numbers[-1]))
            store.folder.close()

            occupancy = np.nan_to_num(grid.layers["occupancy"], nan=-1)
            session.publish(
                "map", encode_occupancy(Header(frame_id="map"), grid.geometry, occupancy), LATCHED, 0
            )
            session.start("trainer")
            session.start("costmap")
            session.costmap(session.teach(again(0)).model_steps)
            seconds, sizes = [], []
            for number in range(1, TIMED + 1):
                session.spin(1)
                before, began = {*store.path.glob("*/*")}, time.perf_counter()
                session.costmap(session.teach(again(number)).model_steps)
                seconds.append(time.perf_counter() - began)
                sizes.append(sum(file.stat().st_size for file in {*store.path.glob("*/*")} - before) / 1e3)
        rows.append([f"{count:,}", ms(np.median(seconds)), ms(max(seconds)), f"{np.median(sizes):.0f}"])
    print_table(["Trips kept", "Trip → costmap", "Slowest", "kB written"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    for part in parser.parse_args().parts or ["played", "growth"]:
        {"played": played, "growth": growth}[part]()
