"""Costs for many examples at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..arrays import FloatArray
from ..costs.model import Costmap, Model
from ..grids.resample import block_at, lattice_offset
from .example import Example


def with_costs(
    model: Model, examples: Sequence[Example]
) -> Iterator[tuple[Example, FloatArray, FloatArray | None]]:
    """Each example with the cost and the drift in its window. Ground that they share is priced once."""
    grounds = [example.features.whole for example in examples]
    priced: dict[int, Costmap] = {}
    for number, (example, ground) in enumerate(zip(examples, grounds)):
        costmap = priced.pop(id(ground), None) or model.costmap_of(ground)
        if ground in grounds[number + 1 :]:
            priced[id(ground)] = costmap
        corner = lattice_offset(example.features.geometry, ground.geometry)
        assert corner is not None  # the one is a crop of the other
        window = block_at(corner, example.features.geometry.shape)
        yield example, costmap.cost[window], None if costmap.drift is None else costmap.drift[window]
