"""Tables of routes (`path_id,x,y`) and of their ends (`path_id,start_x,start_y,goal_x,goal_y`), in metres."""

from __future__ import annotations

import csv
import io
import re
from array import array
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..limits import MAX_PATH_POINTS, MAX_PATHS, MAX_TABLE_BYTES, require_within
from .atomic import write_atomically
from .reading import number, quoted, reading

PATH_COLUMNS = ("path_id", "x", "y")
PAIR_COLUMNS = ("path_id", "start_x", "start_y", "goal_x", "goal_y")
_TITLE_LINES = 50  # how far down the header is looked for
_LINE_LENGTH = 100_000
_FARTHEST = 1e9  # metres
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_paths(path: str | Path) -> dict[str, FloatArray]:
    """Each route's (n, 2) points, by its id, in the file's order."""
    return _read_table(path, PATH_COLUMNS, one_row_each=False)


def read_pairs(path: str | Path) -> dict[str, FloatArray]:
    """Each pair as (2, 2) points, the start and then the goal, by its id."""
    return _read_table(path, PAIR_COLUMNS, one_row_each=True)


def write_paths(path: str | Path, paths: Mapping[str, FloatArray]) -> None:
    """Write routes to the micrometre."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(PATH_COLUMNS)
    for name, points in paths.items():
        writer.writerows([name, x, y] for x, y in (np.round(np.asarray(points, float), 6) + 0.0).tolist())
    write_atomically(path, text.getvalue())


def _read_table(path: str | Path, columns: tuple[str, ...], one_row_each: bool) -> dict[str, FloatArray]:
    groups: dict[str, array[float]] = {}
    with reading(path, MAX_TABLE_BYTES) as file, file.open(encoding="utf-8-sig", newline="") as text:
        previous = None
        for line, name, values in _records(text, columns):
            if name not in groups:
                groups[name] = array("d")
                require_within("paths in the file", len(groups), MAX_PATHS)
            elif one_row_each:
                raise MmpError(f"line {line}: path_id {quoted(name)} is used twice")
            elif name != previous:  # joining them would invent a leg from one drive's end to another's start
                raise MmpError(
                    f"line {line}: path_id {quoted(name)} comes back after other paths; "
                    "keep each path's rows together, and give each path its own id"
                )
            groups[name].extend(values)
            require_within("points in one path", len(groups[name]) // 2, MAX_PATH_POINTS)
            previous = name
        if not groups:
            raise MmpError("there are no rows under the header")
    return {name: np.array(values).reshape(-1, 2) for name, values in groups.items()}


def _records(text: TextIO, columns: tuple[str, ...]) -> Iterator[tuple[int, str, list[float]]]:
    """The line number, the id and the numbers of each row."""
    lines = _lines(text)
    header_line, separator, header = _find_header(lines, columns)
    places = [header.index(column) for column in columns]
    numbers = _Numbers(separator)
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            if not "".join(row).strip():
                continue
            if len(row) <= max(places) or "".join(row[len(header) :]).strip():
                hint = "; decimal commas need semicolons between columns" if len(row) > len(header) else ""
                raise MmpError(f"the header has {len(header)} columns, and this row {len(row)}{hint}")
            name, *cells = (" ".join(row[place].split()) for place in places)
            if not name:
                raise MmpError("path_id is empty")
            yield header_line + rows.line_num, name, list(map(numbers.read, columns[1:], cells))
    except (MmpError, csv.Error) as error:
        raise MmpError(f"line {header_line + rows.line_num}: {error}") from error
    numbers.require_one_meaning()


def _lines(text: TextIO) -> Iterator[str]:
    while line := text.readline(_LINE_LENGTH + 1):
        require_within("characters in a line", len(line), _LINE_LENGTH)
        if "\0" in line:
            raise MmpError("this is not UTF-8 text; save it as CSV in UTF-8")
        yield line


def _find_header(lines: Iterator[str], columns: tuple[str, ...]) -> tuple[int, str, list[str]]:
    """Pass any title rows. The separator is the one that parts the header into the columns wanted."""
    nearest: list[str] = []
    for count, line in enumerate(islice(lines, _TITLE_LINES), start=1):
        for separator in ",;\t|":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            header = [_column_name(cell, columns) for cell in cells]
            found = [column for column in columns if column in header]
            if len(found) == len(columns):
                if twice := [column for column in columns if header.count(column) > 1]:
                    raise MmpError(f"line {count}: there are two columns named {twice[0]}")
                return count, separator, header
            nearest = max(nearest, found, key=len)
    missing = ", ".join(column for column in columns if column not in nearest)
    problem = f"the header has no column {missing}" if nearest else "there is no header row"
    raise MmpError(f"{problem}; expected {','.join(columns)}")


def _column_name(cell: str, columns: tuple[str, ...]) -> str:
    """The column that a heading such as "Path ID" or "X (m)" stands for."""
    letters = re.sub(r"[(\[]m[)\]]|[\s_#-]", "", cell.lower())
    return next((column for column in columns if column.replace("_", "") == letters), "")


class _Numbers:
    """Reads one table's numbers, which may have decimal points or decimal commas but not both."""

    def __init__(self, separator: str) -> None:
        self.examples: dict[str, str] = {}  # of each mark met
        self.comma_is_decimal = separator == ";"

    def read(self, column: str, text: str) -> float:
        value = number(text.replace(",", "."))
        if value is None or abs(value) >= _FARTHEST:
            raise MmpError(f"{column} must be a plain number of metres, not {quoted(text)}")
        if "," in text:
            self.examples.setdefault(",", text)
            self.comma_is_decimal = self.comma_is_decimal or not _MAYBE_THOUSANDS.fullmatch(text)
        elif "." in text:
            self.examples.setdefault(".", text)
        if len(self.examples) > 1:
            both = " and ".join(map(quoted, self.examples.values()))
            raise MmpError(f"{both} mix commas and points; use one decimal mark and no thousands separators")
        return value

    def require_one_meaning(self) -> None:
        if "," in self.examples and not self.comma_is_decimal:
            raise MmpError(
                f"the comma in {quoted(self.examples[','])} may mark thousands; use decimal points"
            )
