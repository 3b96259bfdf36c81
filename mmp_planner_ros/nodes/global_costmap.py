"""The inscribed radius and the inflation of Nav2's running global costmap, from its parameters."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import yaml
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from ..arrays import FloatArray
from ..features.inflation import Inflation, radius_inscribed_in

PERIOD = 3.0  # seconds between readings; a request that has no answer by then is dropped
WANTED = (
    *("robot_radius", "footprint", "footprint_padding", "plugins"),
    *("plugin", "enabled", "inflation_radius", "cost_scaling_factor"),  # of each layer
)
CIRCLE_SIDES = 16  # of the polygon that Nav2 makes of `robot_radius`


class GlobalCostmap:
    """Call `poll` often; it never blocks. `inflation` is the last reading, which outlasts Nav2."""

    def __init__(self, node: Node, name: str) -> None:
        self.inflation: Inflation | None = None
        self._node = node
        self._list = node.create_client(ListParameters, f"{name}/list_parameters")
        self._get = node.create_client(GetParameters, f"{name}/get_parameters")
        self._asked = -PERIOD
        self._request: Any = None

    def close(self) -> None:
        self._node.destroy_client(self._list)
        self._node.destroy_client(self._get)

    def poll(self) -> None:
        if time.monotonic() - self._asked < PERIOD or not self._list.service_is_ready():
            return
        if self._request:
            self._request.cancel()
        self._asked = time.monotonic()
        # Nav2 answers with nothing if one name is unknown, so the names come from its own list.
        self._request = self._list.call_async(ListParameters.Request())
        self._request.add_done_callback(self._on_names)

    def _on_names(self, answer: Any) -> None:
        if not answer.result():
            return
        names = [name for name in answer.result().result.names if name.rpartition(".")[2] in WANTED]
        self._request = self._get.call_async(GetParameters.Request(names=names))
        self._request.add_done_callback(lambda answer: self._on_values(names, answer))

    def _on_values(self, names: list[str], answer: Any) -> None:
        if answer.result():
            values = map(parameter_value_to_python, answer.result().values)
            self.inflation = inflation_of(dict(zip(names, values))) or self.inflation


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
    angles = np.arange(CIRCLE_SIDES) * 2 * np.pi / CIRCLE_SIDES
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])
