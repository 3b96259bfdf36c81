"""Routes (`path_id,x,y`, or GPX) and their ends (`path_id,start_x,start_y,goal_x,goal_y`)."""

from __future__ import annotations

import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError, concerning
from ..grids.earth import epsg_of, in_metres, to_degrees, to_metres, utm_frame
from ..limits import MAX_PATH_POINTS, MAX_PATHS, MAX_TABLE_BYTES, require_within
from .atomic import write_atomically
from .columns import PAIR_COLUMNS, Layout, pair_layout, route_layout
from .gpx import is_gpx, read_gpx, write_gpx
from .reading import quoted, reading
from .tables import Numbers, cell_text, decimal, lines_of, numbered_rows, text_cell
from .times import time_reader

SAMPLE_LINES = 2000  # from which a table's layout is worked out
JUMP, JUMP_STEPS = 2.0, 20  # a log is split at a step of so many metres, and so many times its usual one
_SUMMARY = re.compile(r"(grand |sub-?)?totals?:?|(sum|average|mean):?", re.IGNORECASE)

_Record = tuple[int, str | None, list[float]]  # a line number, the route's id, coordinates and any time


def read_paths(path: str | Path, frame: str | None = "map") -> dict[str, FloatArray]:
    """Each route's (n, 2) points by its id, in order. A log with no ids is named after its file.

    Latitudes and longitudes need an Earth-fixed `frame`; None takes their UTM zone.
    """
    return read_timed_paths(path, frame)[0]


def read_timed_paths(
    path: str | Path, frame: str | None = "map"
) -> tuple[dict[str, FloatArray], dict[str, FloatArray]]:
    """The routes, and the seconds at each point of those that have them."""
    paths, in_degrees = (read_gpx(path), True) if is_gpx(path) else _read_table(path, ("x", "y"), frame)
    with concerning(path):
        paths = _located(paths, in_degrees, frame)
    logs = list(paths) if is_gpx(path) else [""]
    routes: dict[str, FloatArray] = {}
    for name, points in paths.items():
        routes |= _split_at_jumps(points, name or Path(path).stem) if name in logs else {name: points}
    stamps = {name: times for name, rows in routes.items() if (times := _times(rows)) is not None}
    return {name: rows[:, :2].copy() for name, rows in routes.items()}, stamps


def read_pairs(path: str | Path, frame: str | None = "map") -> dict[str, FloatArray]:
    """Each pair as (2, 2) points, the start and then the goal, by its id or else by its row, from 0."""
    pairs, in_degrees = _read_table(path, PAIR_COLUMNS, frame)
    with concerning(path):
        return _located(pairs, in_degrees, frame)


def write_paths(
    path: str | Path,
    paths: Mapping[str, FloatArray],
    frame: str = "map",
    speeds: Mapping[str, FloatArray] | None = None,
) -> None:
    """Write routes to the micrometre, with any `speeds` at their points; or as GPX, if it is named so."""
    if is_gpx(path):
        with concerning(path):
            if speeds:
                raise MmpError("GPX has no place for speeds; write a .csv file")
            degrees = {name: to_degrees(points, frame) for name, points in paths.items()}
        write_gpx(path, degrees)
        return
    lines = ["path_id,x,y,speed\n" if speeds else "path_id,x,y\n"]
    for name, points in paths.items():
        cell = text_cell(str(name))
        rounded = np.round(np.asarray(points, float), 6) + 0.0
        ends = [f",{speed:.3f}" for speed in speeds[name]] if speeds else repeat("")
        lines += [f"{cell},{x},{y}{end}\n" for (x, y), end in zip(rounded.tolist(), ends)]
    write_atomically(path, "".join(lines))


def _times(rows: FloatArray) -> FloatArray | None:
    """A route's third column, if most rows have a time. The rest are interpolated."""
    known = np.isfinite(rows[:, 2])
    if known.mean() <= 0.5:
        return None
    return np.interp(np.arange(len(rows)), np.flatnonzero(known), rows[known, 2])


def _located(paths: dict[str, FloatArray], in_degrees: bool, frame: str | None) -> dict[str, FloatArray]:
    """Any third column, of times, is kept."""
    if not in_degrees:
        return {name: np.c_[in_metres(rows[:, :2], frame or ""), rows[:, 2:]] for name, rows in paths.items()}
    # With no fix, a receiver logs zeros.
    paths = {name: rows[rows[:, :2].any(axis=1)] for name, rows in paths.items() if rows[:, :2].any()}
    if not paths:
        raise MmpError("every latitude and longitude is 0: the receiver had no fix")
    frame = frame or utm_frame(*next(iter(paths.values()))[0, :2])
    return {name: np.c_[to_metres(rows[:, :2], frame), rows[:, 2:]] for name, rows in paths.items()}


def _read_table(
    path: str | Path, columns: Sequence[str], frame: str | None
) -> tuple[dict[str, FloatArray], bool]:
    """The points by id, under "" if there are no ids; and whether they are latitudes and longitudes."""
    with (
        reading(path, MAX_TABLE_BYTES) as file,
        file.open(encoding="utf-8-sig", errors="backslashreplace", newline="") as text,
    ):
        lines, are_pairs = lines_of(text), columns is PAIR_COLUMNS
        sample = list(islice(lines, SAMPLE_LINES))
        layout = (pair_layout if are_pairs else route_layout)(sample, bool(epsg_of(frame or "")))
        if layout.degrees:
            columns = [name[:-1] + {"x": "latitude", "y": "longitude"}[name[-1]] for name in columns]
        if layout.ids_may_count_rows and not are_pairs:
            ids = [name for _, name, _ in _records(sample[layout.start :], layout, columns)]
            layout = layout._replace(id=None) if len(set(ids)) == len(ids) else layout
        time_of = None if are_pairs else time_reader(sample, layout)
        records = _records(chain(sample[layout.start :], lines), layout, columns, time_of)
        groups = _without_sums(_grouped(records, are_pairs), are_pairs)
        if not groups:
            raise MmpError("there are no rows under the header")
    return groups, layout.degrees


def _records(
    lines: Iterable[str],
    layout: Layout,
    columns: Sequence[str],
    time_of: Callable[[Sequence[str]], float] | None = None,
) -> Iterator[_Record]:
    numbers = Numbers(layout.separator)
    needed = max(*layout.coordinates, layout.id or 0) + 1
    for line, row in numbered_rows(lines, layout.separator, layout.start + 1):
        cells = [row[at].strip() if at < len(row) else "" for at in layout.coordinates]
        if _is_no_point(row, cells, layout):
            continue
        try:
            if len(row) < needed or "".join(row[layout.width :]).strip():
                hint = "; decimal commas need semicolons between columns" if len(row) > layout.width else ""
                raise MmpError(f"the table has {layout.width} columns, and this row {len(row)}{hint}")
            name = None if layout.id is None else cell_text(row[layout.id])
            if name == "":
                raise MmpError("path_id is empty")
            yield line, name, [*map(numbers.read, columns, cells), *([time_of(row)] if time_of else ())]
        except MmpError as error:
            raise MmpError(f"line {line}: {error}") from error
    numbers.require_one_meaning()


def _is_no_point(row: list[str], coordinates: list[str], layout: Layout) -> bool:
    """Whether a row is a comment, another topic's, a line of units, a lost fix or a total."""
    if layout.id is None and (row[0].startswith("#") or not any(coordinates)):
        return True
    if all(cell.strip("()[]").lower() in ("m", "deg") for cell in coordinates):
        return True
    if layout.degrees and len(coordinates) == 2 and all(cell.lower() in ("", "nan") for cell in coordinates):
        return True
    return bool(_SUMMARY.fullmatch(row[0].strip())) and (layout.id != 0 or None in map(decimal, coordinates))


def _grouped(records: Iterable[_Record], one_row_each: bool) -> dict[str, FloatArray]:
    groups: dict[str, array[float]] = {}
    previous, width = None, 2 if one_row_each else 3
    for line, given, values in records:
        name = given or (str(len(groups)) if one_row_each else "")
        if name not in groups:
            if previous and not one_row_each and _folded(name) == _folded(previous):
                raise MmpError(
                    f"line {line}: path_id {quoted(name)} follows {quoted(previous)}; "
                    "spell them alike if they are one path, and apart if they are two"
                )
            groups[name] = array("d")
            require_within("paths in the file", len(groups), MAX_PATHS, "split the file")
        elif one_row_each:
            raise MmpError(f"line {line}: path_id {quoted(name)} is used twice")
        elif name != previous:  # joining them would invent a leg from one drive's end to another's start
            raise MmpError(
                f"line {line}: path_id {quoted(name)} comes back after other paths; "
                "keep each path's rows together, and give each path its own id"
            )
        groups[name].extend(values)
        require_within("points in one path", len(groups[name]) // width, MAX_PATH_POINTS, "keep fewer rows")
        previous = name
    return {name: np.array(values).reshape(-1, width) for name, values in groups.items()}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _without_sums(groups: dict[str, FloatArray], are_pairs: bool) -> dict[str, FloatArray]:
    """Drop a spreadsheet's summary rows: those labelled so, and a last row that adds up the rest."""
    row = 2 if are_pairs else 1  # points
    groups = {
        name: points for name, points in groups.items() if len(points) > row or not _SUMMARY.fullmatch(name)
    }
    rows = np.concatenate([np.empty((0, 2)), *(each[:, :2] for each in groups.values())]).reshape(-1, 2 * row)
    adds_up = len(rows) > 5 and np.allclose(rows[:-1].sum(axis=0), rows[-1], atol=0.01)
    if adds_up and np.abs(rows[-1]).max() > np.abs(rows[:-1]).max():
        name, points = groups.popitem()
        groups |= {name: points[:-row]} if len(points) > row else {}
    return groups


def _split_at_jumps(points: FloatArray, name: str) -> dict[str, FloatArray]:
    """A jump in a log is a new run or a relocalisation, and nobody drove it."""
    steps = np.hypot(*np.diff(points[:, :2], axis=0).T)
    usual = np.percentile(steps[steps > 0], 90) if steps.any() else 0.0
    parts = np.split(points, np.flatnonzero(steps > max(JUMP, JUMP_STEPS * usual)) + 1)
    return {name: points} if len(parts) == 1 else {f"{name} {n}": part for n, part in enumerate(parts, 1)}
