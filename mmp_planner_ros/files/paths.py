"""Tables of routes (`path_id,x,y`) and of their ends (`path_id,start_x,start_y,goal_x,goal_y`), in metres."""

from __future__ import annotations

import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..limits import MAX_PATH_POINTS, MAX_PATHS, MAX_TABLE_BYTES, require_within
from .atomic import write_atomically
from .columns import PAIR_COLUMNS, Layout, pair_layout, route_layout
from .reading import quoted, reading
from .tables import Numbers, cell_text, decimal, lines_of, numbered_rows, text_cell

SAMPLE_LINES = 2000  # from which a table's layout is worked out
JUMP, JUMP_STEPS = 2.0, 20  # a log is split at a step of so many metres, and so many times its usual one
_SUMMARY = re.compile(r"(grand |sub-?)?totals?:?|(sum|average|mean):?", re.IGNORECASE)

_Record = tuple[int, str | None, list[float]]  # a line number, the route's id, and coordinates


def read_paths(path: str | Path) -> dict[str, FloatArray]:
    """Each route's (n, 2) points by its id, in order. A log with no ids is named after its file."""
    return _read_table(path, route_layout, ("x", "y"))


def read_pairs(path: str | Path) -> dict[str, FloatArray]:
    """Each pair as (2, 2) points, the start and then the goal, by its id or else by its row, from 0."""
    return _read_table(path, pair_layout, PAIR_COLUMNS)


def write_paths(path: str | Path, paths: Mapping[str, FloatArray]) -> None:
    """Write routes to the micrometre."""
    lines = ["path_id,x,y\n"]
    for name, points in paths.items():
        cell, rounded = text_cell(str(name)), np.round(np.asarray(points, float), 6) + 0.0
        lines += [f"{cell},{x},{y}\n" for x, y in rounded.tolist()]
    write_atomically(path, "".join(lines))


def _read_table(
    path: str | Path, find_layout: Callable[[list[str]], Layout], columns: Sequence[str]
) -> dict[str, FloatArray]:
    with (
        reading(path, MAX_TABLE_BYTES) as file,
        file.open(encoding="utf-8-sig", errors="backslashreplace", newline="") as text,
    ):
        lines = lines_of(text)
        sample = list(islice(lines, SAMPLE_LINES))
        layout, are_pairs = find_layout(sample), columns is PAIR_COLUMNS
        if layout.ids_may_count_rows and not are_pairs:
            ids = [name for _, name, _ in _records(sample[layout.start :], layout, columns)]
            layout = layout._replace(id=None) if len(set(ids)) == len(ids) else layout
        records = _records(chain(sample[layout.start :], lines), layout, columns)
        groups = _without_sums(_grouped(records, are_pairs), are_pairs)
        if not groups:
            raise MmpError("there are no rows under the header")
    return groups if layout.id is not None or are_pairs else _split_at_jumps(groups[""], file.stem)


def _records(lines: Iterable[str], layout: Layout, columns: Sequence[str]) -> Iterator[_Record]:
    numbers, needed = Numbers(layout.separator), max(*layout.coordinates, layout.id or 0) + 1
    for line, row in numbered_rows(lines, layout.separator, layout.start + 1):
        cells = [row[at].strip() if at < len(row) else "" for at in layout.coordinates]
        # A log of several topics has rows with no position.
        if layout.id is None and (row[0].startswith("#") or not any(cells)):
            continue
        if all(cell.strip("()[]") == "m" for cell in cells):  # units, under the header
            continue
        if _SUMMARY.fullmatch(row[0].strip()) and (layout.id != 0 or None in map(decimal, cells)):
            continue
        try:
            if len(row) < needed or "".join(row[layout.width :]).strip():
                hint = "; decimal commas need semicolons between columns" if len(row) > layout.width else ""
                raise MmpError(f"the table has {layout.width} columns, and this row {len(row)}{hint}")
            name = None if layout.id is None else cell_text(row[layout.id])
            if name == "":
                raise MmpError("path_id is empty")
            yield line, name, list(map(numbers.read, columns, cells))
        except MmpError as error:
            raise MmpError(f"line {line}: {error}") from error
    numbers.require_one_meaning()


def _grouped(records: Iterable[_Record], one_row_each: bool) -> dict[str, FloatArray]:
    groups: dict[str, array[float]] = {}
    previous = None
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
        require_within("points in one path", len(groups[name]) // 2, MAX_PATH_POINTS, "keep fewer rows")
        previous = name
    return {name: np.array(values).reshape(-1, 2) for name, values in groups.items()}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _without_sums(groups: dict[str, FloatArray], are_pairs: bool) -> dict[str, FloatArray]:
    """Drop a spreadsheet's summary rows: those labelled so, and a last row that adds up the rest."""
    row = 2 if are_pairs else 1  # points
    groups = {
        name: points for name, points in groups.items() if len(points) > row or not _SUMMARY.fullmatch(name)
    }
    rows = np.concatenate([np.empty((0, 2)), *groups.values()]).reshape(-1, 2 * row)
    if (
        len(rows) > 5
        and np.allclose(rows[:-1].sum(axis=0), rows[-1], atol=0.01)
        and np.abs(rows[-1]).max() > np.abs(rows[:-1]).max()
    ):
        name, points = groups.popitem()
        groups |= {name: points[:-row]} if len(points) > row else {}
    return groups


def _split_at_jumps(points: FloatArray, name: str) -> dict[str, FloatArray]:
    """A jump in a log is a new run or a relocalisation, and nobody drove it."""
    steps = np.hypot(*np.diff(points, axis=0).T)
    usual = np.percentile(steps[steps > 0], 90) if steps.any() else 0.0
    parts = np.split(points, np.flatnonzero(steps > max(JUMP, JUMP_STEPS * usual)) + 1)
    return {name: points} if len(parts) == 1 else {f"{name} {n}": part for n, part in enumerate(parts, 1)}
