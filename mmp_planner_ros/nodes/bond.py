"""The heartbeat by which Nav2's lifecycle manager knows that a node is alive."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.node import Node

from .subscriptions import message_class

PERIOD = 0.1  # seconds between heartbeats, as for Nav2's servers
TIMEOUT = 4.0  # the manager's default; it is sent for information only


class Bond:
    """The server's half of a bond. Like Nav2's servers, it never times the manager out, so it only publishes.

    bondpy cannot do that: it ends the bond when a busy executor misses the manager's heartbeats.
    """

    def __init__(self, node: Node) -> None:
        self._node, self._status = node, message_class("bond/msg/Status")
        # Made ahead, since the manager allows only 2 s from activation to the first heartbeat.
        self._publisher = node.create_publisher(self._status, "bond", 5)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Beat from a thread, so that a long update of the costmap does not pass for a crash."""
        status = self._status(
            id=self._node.get_name(),
            instance_id=str(uuid.uuid4()),
            heartbeat_timeout=TIMEOUT,
            heartbeat_period=PERIOD,
        )
        released = threading.Event()

        def beat() -> None:
            while True:
                status.header.stamp = self._node.get_clock().now().to_msg()
                status.active = not released.is_set()
                self._publisher.publish(status)
                if not status.active:
                    return
                released.wait(PERIOD)

        thread = threading.Thread(target=beat, name="bond", daemon=True)
        thread.start()
        try:
            yield
        finally:
            released.set()
            thread.join()
