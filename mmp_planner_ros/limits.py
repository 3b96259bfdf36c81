"""The largest inputs accepted. Anything past them is refused before memory is spent on it."""

from .errors import MmpError

MAX_CELLS = 25_000_000  # in one grid: 250 m square at 5 cm
MAX_LAYERS = 64
MAX_VALUES = 500_000_000  # cells × layers, or cells × features: 2 GB of float32
MAX_CLASSES = 128  # in one layer of class labels
MAX_PATH_POINTS = 1_000_000
MAX_PATH_METRES = 100_000
MAX_MODEL_BYTES = 64_000_000
MAX_QP_MOVES = 400_000  # state-action pairs over all routes in the quadratic program: 8 a cell


def require_within(what: str, amount: float, limit: float) -> None:
    """Refuse an `amount` of `what` (a plural, such as "cells in the grid") that exceeds `limit`."""
    if amount > limit:
        raise MmpError(f"too many {what}: {amount:,.0f}, and the limit is {limit:,.0f}")
