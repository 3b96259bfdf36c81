"""`mmp plan`: routes between given ends, by the Nav2 plugin's own code and rules."""

from __future__ import annotations

import logging
import math
from argparse import Namespace
from itertools import pairwise

import numpy as np

from ..arrays import FloatArray
from ..costs.costmap import Costmap
from ..demonstrations import polyline
from ..errors import MmpError
from ..files.paths import read_pairs, write_paths
from ..grids.earth import in_metres
from ..grids.geometry import extent_text
from ..planning.navigate import Navigator
from ..words import counted, listed
from . import console
from .outputs import check_outputs
from .scene import frame_of, model_and_grid, speed_of

_NAMES_SHOWN = 5

_log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    frame = frame_of(arguments.scene)
    pairs = _pairs(arguments, frame)
    check_outputs(arguments, arguments.output)
    model, grid = model_and_grid(arguments, np.concatenate(list(pairs.values())))
    speed = speed_of(model, grid) if arguments.speed else None
    navigator = _navigator(model.costmap(grid), arguments)
    routes, failures = {}, {}
    for done, (name, (start, goal)) in enumerate(pairs.items()):
        console.doing("planning", done / len(pairs))
        try:
            routes[name] = _filled_in(navigator.route(start, goal), grid.geometry.resolution)
        except MmpError as error:
            outside = not grid.geometry.contains([start, goal]).all()
            failures[name] = (
                f"{error}, which spans {extent_text(grid.geometry.corners)}" if outside else str(error)
            )
    if routes:
        cells = {name: grid.geometry.index(route) for name, route in routes.items()}
        speeds = None if speed is None else {name: speed[under] for name, under in cells.items()}
        write_paths(arguments.output, routes, frame, speeds)
        _warn_of_moved_goals(routes, pairs)
        metres = sum(map(polyline.length, routes.values()))
        console.say(f"wrote {arguments.output}: {counted(len(routes), 'route')}, {metres:,.1f} m")
    if failures:
        raise MmpError(_failure(failures, len(pairs), arguments.verbose))


def _pairs(arguments: Namespace, frame: str) -> dict[str, FloatArray]:
    if arguments.pairs and not (arguments.start or arguments.goal):
        return read_pairs(arguments.pairs, frame)
    if arguments.start and arguments.goal and not arguments.pairs:
        return {"0": in_metres(np.array([arguments.start, arguments.goal]), frame)}
    raise MmpError("give either --start X Y and --goal X Y, or --pairs CSV")


def _navigator(costmap: Costmap, arguments: Namespace) -> Navigator:
    rules = {"allow_unknown": not arguments.avoid_unknown}
    if arguments.tolerance is not None:
        rules["tolerance"] = arguments.tolerance
    return Navigator(costmap.geometry, costmap.cost, costmap.nav2_cost, costmap.drift, **rules)


def _filled_in(corners: FloatArray, spacing: float) -> FloatArray:
    """The same line with points at most `spacing` apart. Every corner stays, so none is cut."""
    legs = [
        np.linspace(a, b, math.ceil(math.dist(a, b) / spacing), endpoint=False) for a, b in pairwise(corners)
    ]
    points = np.concatenate([*legs, corners[-1:]])
    return points if len(points) > 1 else corners


def _warn_of_moved_goals(routes: dict[str, FloatArray], pairs: dict[str, FloatArray]) -> None:
    gaps = {name: math.dist(route[-1], pairs[name][1]) for name, route in routes.items()}
    if moved := [name for name, gap in gaps.items() if gap > 1e-6]:
        _log.warning(
            f"the goal is blocked for path {listed(moved, _NAMES_SHOWN)}; "
            f"the route ends on the nearest free ground, up to {max(gaps.values()):.2f} m away"
        )


def _failure(failures: dict[str, str], asked: int, verbose: bool) -> str:
    (first, reason), *others = failures.items()
    if asked == 1:
        return reason
    if verbose:
        console.say(*(f"  {name}: {why}" for name, why in failures.items()))
    also = f"; also path {listed([name for name, _ in others], _NAMES_SHOWN)}" if others else ""
    return f"no route for {len(failures):,} of {asked:,} pairs: path {first}: {reason}{also}"
