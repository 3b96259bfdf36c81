"""Demonstrations from any source: a scene, a bag or a trainer's store."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from .bags.names import is_bag, needing_rosbags
from .bags.topics import BagOptions
from .demonstrations.demonstration import Demonstration, Verdict
from .errors import MmpError
from .files.scene import load_parts
from .grids import Grid
from .store.reader import Reader, is_store

_log = logging.getLogger(__name__)


def read_demonstrations(
    source: str | Path,
    *,
    paths: str | Path | None = None,
    map: str | Path | None = None,
    options: BagOptions = BagOptions(),  # noqa: B008 (immutable)
    on_verdict: Callable[[Verdict], None] | None = None,
    on_warning: Callable[[str], None] | None = None,
    progress: Callable[[float], None] | None = None,
) -> Iterator[Demonstration]:
    """Stream the demonstrations of a scene, a bag or a store. If there is none, an error says why.

    `paths` is a table of routes or a GPX file, and `map` a map_server map or a GeoTIFF; each replaces the
    source's own.
    `on_verdict` hears of the stretches of a drive that are left out, `on_warning` of damage
    to a bag or a store, and `progress` of the share read.
    """
    if is_store(source):
        if paths or map:
            raise MmpError(f"{source}: a store's trips keep their own routes and maps; give no paths or map")
        yield from _stored(source, options.ignored_layers, on_warning or _log.warning, progress)
        return

    if not is_bag(source):
        for scene in load_parts(source, paths, map):
            demonstrations = scene.without(options.ignored_layers).demonstrations()
            if not demonstrations:
                raise MmpError(f"{source}: there are no routes: name a file under `paths`, or give --paths")
            for done, demonstration in enumerate(demonstrations, 1):
                yield demonstration
                if progress:
                    progress(done / len(demonstrations))
        return

    with needing_rosbags():
        from .bags import diagnosis
        from .bags.replay import Replay
    with Replay(source, map, options, paths) as replay:
        for outcome in replay.outcomes(progress):
            if isinstance(outcome, Demonstration):
                yield outcome
            elif on_verdict:
                on_verdict(outcome)
        for warning in diagnosis.warnings(replay):
            (on_warning or _log.warning)(f"{source}: {warning}")
        if problems := diagnosis.problems(replay):
            raise MmpError(f"{source}: {'; '.join(problems)}")


def _stored(
    folder: str | Path,
    ignored_layers: Sequence[str],
    warn: Callable[[str], None],
    progress: Callable[[float], None] | None,
) -> Iterator[Demonstration]:
    store = Reader(folder)
    numbers = store.newest().numbers
    if not numbers:
        raise MmpError(f"{folder}: the store keeps no trip")
    last: tuple[Grid, Grid] | None = None  # so that trips on one map go on sharing it
    for done, trip in enumerate(store.demonstrations(numbers), 1):
        last = last if last and last[0] is trip.grid else (trip.grid, trip.grid.without(ignored_layers))
        yield replace(trip, grid=last[1])
        if progress:
            progress(done / len(numbers))
    for damage in store.damage:
        warn(f"{damage}, and was passed over")
