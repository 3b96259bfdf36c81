"""Reading the parameters of another node."""

from __future__ import annotations

import time
from collections.abc import Collection
from typing import Any

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

PERIOD = 3.0  # seconds between readings; a request that has no answer by then is dropped


class RemoteParameters:
    """Those whose last word is `wanted`. Call `poll` often; it never blocks."""

    def __init__(self, node: Node, name: str, wanted: Collection[str]) -> None:
        self._node, self._wanted = node, wanted
        self._list = node.create_client(ListParameters, f"{name}/list_parameters")
        self._get = node.create_client(GetParameters, f"{name}/get_parameters")
        self._asked = -PERIOD
        self._request: Any = None

    def on_reading(self, parameters: dict[str, Any]) -> None:
        raise NotImplementedError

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
        names = [name for name in answer.result().result.names if name.rpartition(".")[2] in self._wanted]
        self._request = self._get.call_async(GetParameters.Request(names=names))
        self._request.add_done_callback(lambda answer: self._on_values(names, answer))

    def _on_values(self, names: list[str], answer: Any) -> None:
        if answer.result():
            values = map(parameter_value_to_python, answer.result().values)
            self.on_reading(dict(zip(names, values)))
