"""The cheapest route over a cost grid, and the cells that a route crosses.

Everything here is in cells: points are (row, col), and a cell's centre is at whole numbers.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _core
from ..errors import MmpError
from ..limits import MAX_VALUES, require_within


class Cancel(Protocol):
    """Anything like a `threading.Event`."""

    def is_set(self) -> bool: ...


@dataclass(frozen=True, eq=False)
class Route:
    """Straight segments between `points`, (n, 2) as (row, col) with n >= 2, and the line integral of cost."""

    points: NDArray[np.float64]
    cost: float


@dataclass(frozen=True, eq=False)
class Trace:
    """A route cut at cell borders, in order: `cost.ravel()[cells] @ lengths` is its cost without drift."""

    cells: NDArray[np.int64]  # flat indices, which may repeat
    lengths: NDArray[np.float64]  # in cell lengths
    headings: NDArray[np.float64]  # (n, 2) unit vectors as (x, y), like drift

    def efforts(self, drift: NDArray[np.floating[Any]] | None) -> NDArray[np.float64]:
        """Each piece's length, scaled by `1 + drift · heading` as its cost is."""
        if drift is None:
            return self.lengths
        here = drift[np.divmod(self.cells, drift.shape[1])]
        return np.asarray(self.lengths * (1 + np.sum(here * self.headings, axis=1)))


def plan(
    cost: ArrayLike,
    start: ArrayLike,
    goal: ArrayLike,
    *,
    any_angle: bool = True,
    drift: ArrayLike | None = None,
    cancel: Cancel | None = None,
) -> Route:
    """Find the cheapest route from `start` to `goal`, both (row, col). Other threads run meanwhile.

    Args:
        cost: `[row, col]`, per cell length: positive, or infinite where blocked.
        any_angle: If true, the route runs at any angle and exactly between the points given. If false,
            it is the exact optimum over 8 neighbours, between the centres of the cells that hold them.
        drift: `[row, col, (x, y)]` with norm below 1. It scales cost by `1 + drift · heading`.
        cancel: Ends the search once it is set.

    Raises:
        NoRouteError: An end is blocked, nothing joins the two, or the search was cancelled.
        MmpError: The input is malformed, or an end is outside the grid.
    """
    grid = as_array("cost", cost, np.float32, ("rows", "cols"))
    points, total = _core.plan(
        grid,
        None if drift is None else as_array("drift", drift, np.float32, (*grid.shape, 2)),
        as_point("start", start),
        as_point("goal", goal),
        bool(any_angle),
        None if cancel is None else cancel.is_set,
    )
    return Route(points, total)


def trace(points: ArrayLike, shape: tuple[int, ...]) -> Trace:
    """Cut the route through `points` (row, col) at a grid's cell borders; what is outside is left out."""
    return Trace(*_core.trace(as_array("points", points, np.float64, ("n", 2)), shape[0], shape[1]))


def as_array(name: str, values: ArrayLike, dtype: DTypeLike, shape: tuple[int | str, ...]) -> NDArray[Any]:
    """`values` as the C++ takes them, copied only if need be. A name in `shape` stands for any length."""
    if isinstance(values, np.ndarray):
        require_within(f"values in {name}", values.size, MAX_VALUES)
    try:
        array = np.asarray(values, dtype=dtype, order="C")
    except (TypeError, ValueError) as error:
        raise MmpError(f"{name} must be an array of numbers: {error}") from error
    if array.ndim != len(shape) or any(n != m for n, m in zip(shape, array.shape) if isinstance(n, int)):
        raise MmpError(f"{name} must have shape ({', '.join(map(str, shape))}), not {array.shape}")
    return array


def as_point(name: str, point: ArrayLike) -> tuple[float, float]:
    """`point` as two floats."""
    first, second = as_array(name, point, np.float64, (2,)).tolist()
    return first, second
