"""Finding the columns of a table of routes: by their headings or, where it has none, by their values."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from .reading import quoted
from .tables import SEPARATORS, cells_of, decimal, headings_of

PAIR_COLUMNS = ("start_x", "start_y", "goal_x", "goal_y")
TITLE_LINES = 100  # how far down the header is looked for
EPOCH = 1e8  # a larger first value is a date, in seconds since 1970 or a smaller unit
LARGEST_YAW = 7  # radians, a little over a full turn

_METRES = re.compile(r"\b(in )?(m|met(er|re)s?)\b")
_ROUTE_ID = re.compile(r"(path|route|track|traj|trajectory|trip|run)(id|name|no)?")
_AXIS = re.compile(r"(t|p|pos)?([xy])(pos)?")
_LATITUDE_LONGITUDE = {"lat", "latitude"}, {"lon", "long", "lng", "longitude"}
_DEGREES = {"deg", "degree", "degrees"}
_POSITION = {"position", "pos", "translation", "p", "t"}
_NO_POSITION = re.compile(
    r"\b(orientation|rot\w*|quat\w*|twist|linear|angular|vel\w*|speed|acc\w*|cov\w*|std|err\w*|[qvab]"
    r"|ft|feet|in|inch\w*|[kcm]m|px|pix\w*|cells?|deg\w*|rad|mps)\b"
)


class Layout(NamedTuple):
    separator: str
    start: int  # the index of the first line of data
    width: int  # cells in a row
    coordinates: list[int]
    id: int | None = None
    ids_may_count_rows: bool = False  # as a column "id" may, which then does not part routes
    degrees: bool = False  # the coordinates are latitudes and longitudes


def route_layout(lines: Sequence[str], prefer_degrees: bool) -> Layout:
    """`lines` are the first of the file."""
    degrees = _in_degrees(lines, [""])
    if degrees and prefer_degrees:
        return degrees
    layout = _by_header(lines, _route_columns) or degrees or _without_header(lines)
    if layout is None:
        raise MmpError("there are no columns x and y in metres; expected a header such as path_id,x,y")
    return layout


def pair_layout(lines: Sequence[str], prefer_degrees: bool) -> Layout:
    degrees = _in_degrees(lines, ["start", "goal"])
    if degrees and prefer_degrees:
        return degrees
    layout = _by_header(lines, _pair_columns) or degrees
    if layout is None:
        raise MmpError(f"there is no header with the columns {','.join(PAIR_COLUMNS)}")
    return layout


def _by_header(lines: Sequence[str], find: Callable[[list[str]], list[int] | None]) -> Layout | None:
    """A title may mention x and y too, so the header is the line that has their numbers under it."""
    candidates = []
    for index, line in enumerate(lines[:TITLE_LINES]):
        if not re.search("(?i)[xy]|ing|lat", line):  # a quick test for x, easting or latitude
            continue
        for separator in SEPARATORS:
            header = headings_of(line, separator)
            if not (columns := find(header)):
                continue
            layout = Layout(separator, index + 1, len(header), columns, *_id_column(header))
            below = (cells_of(line, separator) for line in lines[index + 1 :] if not line.startswith("#"))
            row = next((row for row in below if any(row[at] for at in columns if at < len(row))), [])
            numeric = len(row) > max(columns) and all(decimal(row[at]) is not None for at in columns)
            if numeric and (separator != " " or len(row) == len(header)):
                return layout
            if separator != " ":
                candidates.append(layout)
    return candidates[-1] if candidates else None  # reading it will name the fault


def _words(heading: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", heading).lower()
    return _METRES.sub("", spaced).replace("easting", "x").replace("northing", "y").split()


def _id_column(header: list[str]) -> tuple[int | None, bool]:
    names = ["".join(_words(cell)) for cell in header]
    for pattern, may_count_rows in (("pathid", False), (_ROUTE_ID, False), ("id|name", True)):
        if found := [at for at, name in enumerate(names) if re.fullmatch(pattern, name)]:
            return found[0], may_count_rows
    return None, False


def _in_degrees(lines: Sequence[str], ends: list[str]) -> Layout | None:
    """With a latitude and a longitude for each of the `ends`, in headings such as gps_lat or start_lon."""

    def columns(header: list[str]) -> list[int] | None:
        names = [set(_words(cell)) - _DEGREES for cell in header]
        found = []
        for end, axis in product(ends, _LATITUDE_LONGITUDE):
            fitting = [
                (len(words), at)
                for at, words in enumerate(names)
                if words & axis and (not end or end in words) and not _NO_POSITION.search(" ".join(words))
            ]
            if not fitting:
                return None
            found.append(min(fitting)[1])
        return found if len(set(found)) == len(found) else None

    layout = _by_header(lines, columns)
    return layout and layout._replace(degrees=True)


def _pair_columns(header: list[str]) -> list[int] | None:
    names = ["".join(_words(cell)) for cell in header]
    wanted = [c.replace("_", "") for c in PAIR_COLUMNS]
    if not set(wanted) <= set(names):
        return None
    if twice := [column for column, name in zip(PAIR_COLUMNS, wanted) if names.count(name) > 1]:
        raise MmpError(f"there are two columns named {twice[0]}")
    return [names.index(name) for name in wanted]


def _route_columns(header: list[str]) -> list[int] | None:
    """Two headings that differ only in x and y, such as pose.position.x and pose.position.y."""
    stems: dict[tuple[str, ...], dict[str, list[int]]] = {}
    for at, words in enumerate(map(_words, header)):
        axes = [axis for word in words if (axis := _AXIS.fullmatch(word))]
        stem = [word for word in words if not _AXIS.fullmatch(word)]
        if len(axes) == 1 and not _NO_POSITION.search(" ".join(stem)):
            stem += filter(None, (axes[0][1], axes[0][3]))
            stems.setdefault(tuple(stem), {}).setdefault(axes[0][2], []).append(at)
    pairs = {stem: found for stem, found in stems.items() if len(found) == 2}
    best = [s for s in pairs if not s] or [s for s in pairs if _POSITION.intersection(s)] or list(pairs)
    if len(best) > 1:
        names = " and ".join(quoted(header[pairs[stem]["x"][0]]) for stem in best[:2])
        raise MmpError(f"both {names} may be the route's x; name the right columns x and y")
    if not best:
        return None
    if twice := [axis for axis, found in pairs[best[0]].items() if len(found) > 1]:
        raise MmpError(f"there are two columns named {twice[0]}")
    return [pairs[best[0]][axis][0] for axis in "xy"]


def _without_header(lines: Sequence[str]) -> Layout | None:
    """From the first line that is mostly numbers."""
    for index, line in enumerate(lines[:TITLE_LINES]):
        for separator in ";\t|, ":  # a comma may also be the decimal mark
            cells = cells_of(line, separator)
            numeric = sum(decimal(cell) is not None for cell in cells)
            if line.startswith("#") or numeric < max(len(cells) / 2, 2):
                continue
            above = next((line for line in lines[:index][::-1] if line.strip()), "#")
            headings = len(cells) if separator == " " else 2  # the fewest that a title would not have
            if not above.startswith("#") and sum(map(bool, cells_of(above, separator))) >= headings:
                return None  # a header, of other columns than ours
            rows = [cells_of(line, separator) for line in lines[index:]]
            rows = [row for row in rows if len(row) == len(cells) and any(row)]
            return Layout(separator, index, len(cells), *_columns_by_values(rows))
    return None


def _columns_by_values(rows: list[list[str]]) -> tuple[list[int], int | None]:
    """The columns of x and y, and of the route's id."""
    texts = [at for at, cell in enumerate(rows[0]) if cell and decimal(cell) is None]
    if texts == [0]:
        return [1, 2], 0
    if texts in ([2], [2, 3]) and len(rows[0]) > texts[-1] + 2:  # ros2 topic echo: stamp, frames, position
        if len({tuple(row[at] for at in texts) for row in rows}) > 1:
            raise MmpError("the rows are of several frames; keep those of the robot's")
        return [texts[-1] + 1, texts[-1] + 2], None
    values = np.array([[decimal(cell) for cell in row] for row in rows], dtype=float)
    values = values[np.isfinite(values[:, :2]).all(axis=1)]
    values = values[:, np.isfinite(values[0]).cumprod() > 0] if len(values) else values
    if values.shape[1] in (12, 13) and _unit(values[:, -12:-9]) and _unit(values[:, -8:-5]):  # KITTI
        return _ground_plane(values, [values.shape[1] - back for back in (9, 5, 1)]), None
    if values.shape[1] == 8 and _unit(values[:, 4:]):  # TUM
        return _ground_plane(values, [1, 2, 3]), None
    if values.shape[1] == 2 or (len(values) and _starts_with_x(values)):
        return [0, 1], None
    if len(values) and _starts_with_id(values):
        return [1, 2], 0
    if len(values) and _starts_with_time(values):
        return [1, 2], None
    raise MmpError(
        "there is no header, and the first column may be x, a time or an id; add one, such as t,x,y"
    )


def _unit(vectors: FloatArray) -> bool:
    return bool(np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=0.02))


def _ground_plane(values: FloatArray, xyz: list[int]) -> list[int]:
    """x and y; or x and z in a camera's frame, where y points down."""
    x, y, z = np.ptp(values[:, xyz], axis=0)
    return [xyz[0], xyz[2] if z > 5 * y and z > x / 8 else xyz[1]]


def _starts_with_x(values: FloatArray) -> bool:
    """Whether the first column cannot be a time or an id, or the third is a heading or a constant."""
    first, third = values[:, 0], values[:, 2]
    if first[0] > EPOCH:
        return False
    if _is_heading(third, values[:, :2]):
        return True
    whole = (first == first.round()).all()
    if first.min() < 0 or ((np.diff(first) < 0).any() and not (whole and _in_runs(first))):
        return True
    return not np.ptp(third) and not whole and first[0] != 0


def _is_heading(column: FloatArray, points: FloatArray) -> bool:
    """Whether it holds radians that point along the route."""
    steps = np.diff(points, axis=0) @ np.array([1, 1j])
    off_course = np.abs(np.angle(steps * np.exp(-1j * column[1:])))[steps != 0]
    is_angle = np.ptp(column) > 0 and np.abs(column).max() < LARGEST_YAW
    return bool(is_angle and len(off_course) > 2 and np.percentile(off_course, 75) < 0.2)


def _in_runs(column: FloatArray) -> bool:
    """Whether each value has its rows together, and several of them."""
    runs = 1 + np.count_nonzero(np.diff(column))
    return bool(runs == len(np.unique(column)) <= len(column) / 2)


def _starts_with_id(values: FloatArray) -> bool:
    first = values[:, 0]
    return bool(
        (first == first.round()).all() and first[0] < EPOCH and _in_runs(first) and np.ptp(values[:, 2])
    )


def _starts_with_time(values: FloatArray) -> bool:
    """Whether the first column is a date or a count, or the third is too large for a yaw or a speed."""
    first, third = values[:, 0], values[:, 2]
    counts = first[0] in (0, 1) and (np.diff(first) == 1).all()
    return bool(first[0] > EPOCH or (np.ptp(third) and (counts or np.abs(third).max() > LARGEST_YAW)))
