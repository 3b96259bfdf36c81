"""The main loop of a node."""

import logging
import sys
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions

from .managed import ManagedNode
from .signals import catch_signals


class _ToRos(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy allows one severity for each line that calls it.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


def run(make: Callable[[], ManagedNode]) -> int:
    """Spin until a signal, then let the node finish its work while it can still publish."""
    signals = catch_signals()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make()
    except ParameterException as error:
        print(error.args[0], file=sys.stderr)
        return 1
    ours = logging.getLogger("mmp_planner_ros")
    ours.addHandler(_ToRos(node.get_logger()))
    ours.setLevel(logging.INFO)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        if node.setting("autostart"):
            for transition in node.trigger_configure, node.trigger_activate:
                if transition() != TransitionCallbackReturn.SUCCESS:
                    return 1
        while not signals:
            try:
                executor.spin_once()
            except Exception as error:  # a robot is better served by a node that carries on
                node.note_fault("a callback", error)
    finally:
        node.on_cleanup(None)
        node.destroy_node()
        rclpy.shutdown()
    return node.exit_status
