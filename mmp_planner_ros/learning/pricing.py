"""Costs for many examples at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import FloatArray
from .example import Example
from .model import Costmap, Model


def with_costs(
    model: Model, examples: Sequence[Example]
) -> Iterator[tuple[Example, FloatArray, FloatArray | None]]:
    """Each example with the cost and the drift in its window. Ground that they share is priced once."""
    grounds = [example.features.whole for example in examples]
    priced: dict[int, Costmap] = {}
    for number, (example, ground) in enumerate(zip(examples, grounds)):
        costmap = priced.pop(id(ground), None) or model.price(ground)
        if ground in grounds[number + 1 :]:
            priced[id(ground)] = costmap
        row, col = np.rint(ground.geometry.to_cells(example.features.geometry.to_metres((0, 0)))).astype(int)
        rows, cols = example.features.geometry.shape
        window = slice(row, row + rows), slice(col, col + cols)
        yield example, costmap.cost[window], None if costmap.drift is None else costmap.drift[window]
