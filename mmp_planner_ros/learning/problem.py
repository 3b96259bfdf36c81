"""All that a learner needs of a planning problem. Grids and tabular MDPs both provide it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray
from ..errors import MmpError

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Response:
    """A policy, with its feature counts and its loss. Under weights w it costs `w @ counts`."""

    counts: FloatArray
    loss: float
    policy: Any  # on a grid the route's cells, in an MDP an action for each state


@dataclass(frozen=True, eq=False)
class Tables:
    """A problem written out for the quadratic program. A move is a state-action pair."""

    features: FloatArray  # (places, k): each place, such as a cell, has one cost
    usage: csr_array  # (moves, places): how much of each place's cost a move pays
    loss: FloatArray  # (moves,)
    flow: csr_array  # (moves, states): 1 at the state left, minus the discounted chance of each state reached
    start: FloatArray  # (states,) a distribution


class Problem(Protocol):
    """One example: where the teacher acted, and what the teacher did."""

    @property
    def teacher(self) -> FloatArray:
        """The teacher's feature counts."""

    @property
    def length(self) -> float:
        """How far the teacher went, in the unit of the counts."""

    @property
    def moves(self) -> int:
        """How many state-action pairs there are, at most."""

    def respond(self, weights: FloatArray, *, augmented: bool = False) -> Response:
        """The cheapest policy under `weights`; if `augmented`, with the loss taken off the cost."""

    def tables(self) -> Tables: ...


Each = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


def in_turn(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return [function(item) for item in items]


@contextmanager
def in_parallel(workers: int | None = None) -> Iterator[Each]:
    """Gives a `map` over threads, one a core by default. Results keep their order, so sums repeat exactly."""
    if workers is None:
        workers = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    require(workers >= 1, "workers", workers, "at least 1")
    with ThreadPoolExecutor(workers) as pool:

        def each(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
            # One task a thread, not one an item: a caller woken for every result would compete for the GIL.
            waiting, results = enumerate(items), {}

            def work() -> None:
                for at, item in waiting:
                    results[at] = function(item)

            others = [pool.submit(work) for _ in range(workers - 1)]
            work()
            for other in others:
                other.result()
            return [results[at] for at in range(len(items))]

        yield each


def require(holds: bool, option: str, value: object, allowed: str) -> None:
    """Refuse an option's value unless it `holds`."""
    if not holds:
        raise MmpError(f"{option} must be {allowed}, not {value!r}")


def starting_weights(problems: Sequence[Problem], weights: ArrayLike | None) -> FloatArray:
    """`weights`, or zeros, checked against the features of `problems`."""
    sizes = {len(problem.teacher) for problem in problems}
    require(len(sizes) == 1, "the problems' number of features", sorted(sizes), "one and the same")
    (size,) = sizes
    start = np.zeros(size) if weights is None else np.asarray(weights, dtype=float)
    require(start.shape == (size,) and bool(np.isfinite(start).all()), "prior", weights, f"{size} numbers")
    return start
