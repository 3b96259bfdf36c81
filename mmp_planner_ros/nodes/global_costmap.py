"""The inscribed radius and the inflation of Nav2's running global costmap, from its parameters."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import yaml
from rclpy.node import Node

from ..arrays import FloatArray
from ..features.inflation import Inflation, radius_inscribed_in, round_footprint
from .remote import RemoteParameters

WANTED = (
    *("robot_radius", "footprint", "footprint_padding", "plugins"),
    *("plugin", "enabled", "inflation_radius", "cost_scaling_factor"),  # of each layer
)


class GlobalCostmap(RemoteParameters):
    """`inflation` is the last reading, which outlasts Nav2."""

    def __init__(self, node: Node, name: str) -> None:
        super().__init__(node, name, WANTED)
        self.inflation: Inflation | None = None

    def on_reading(self, parameters: dict[str, Any]) -> None:
        self.inflation = inflation_of(parameters) or self.inflation


def inflation_of(parameters: Mapping[str, Any]) -> Inflation | None:
    """None until the costmap is configured, which is when its layers declare their parameters."""
    try:
        layers = [name for name in parameters["plugins"] if "Inflation" in parameters[f"{name}.plugin"]]
        layers = [name for name in layers if parameters[f"{name}.enabled"]]
        if not layers:
            return Inflation(0.0, 0.0, 0.0, footprint_padding=None)
        layer = max(layers, key=lambda name: parameters[f"{name}.inflation_radius"])
        reach, scaling = parameters[f"{layer}.inflation_radius"], parameters[f"{layer}.cost_scaling_factor"]
        footprint = _polygon(parameters["footprint"], parameters["robot_radius"])
        inscribed = radius_inscribed_in(footprint, parameters["footprint_padding"])
    except KeyError:
        return None
    # Nav2 marks nothing as inscribed beyond the inflation radius.
    return Inflation(min(round(inscribed, 6), reach), reach, scaling, footprint_padding=None)


def _polygon(footprint: str, radius: float) -> FloatArray:
    """As in Nav2, a footprint that cannot be read gives way to the radius."""
    try:
        corners = np.array(yaml.safe_load(footprint), float)
        if corners.ndim == 2 and corners.shape[1] == 2 and len(corners) >= 3:
            return corners
    except (ValueError, TypeError, yaml.YAMLError):
        pass
    return round_footprint(radius)
