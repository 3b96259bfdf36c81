"""What the two nodes share: parameters, lifecycle, grid and TF inputs and diagnostics."""

from __future__ import annotations

import argparse
import json
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidTopicNameException
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.validate_topic_name import validate_topic_name
from std_msgs.msg import Header

from ..codecs.inputs import GRID, STATIC_TF, TF
from ..codecs.topics import is_planner_output
from ..errors import MmpError, explained
from ..grids.grid import AERIAL_GRID, CLOUD_GRID
from .bond import Bond
from .health import ERROR, WARN, Problem, grid_problems, status
from .settings import Setting
from .subscriptions import Subscription, Subscriptions

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
POLL_PERIOD = 0.2  # seconds between reads of the inputs that do not wake the node
POLLS_PER_TICK = 5
FAULT_SHOWN = 10.0  # seconds that a bad message stays in the diagnostics

log = logging.getLogger(__name__)


class ManagedNode(LifecycleNode):
    """A subclass makes things in `set_up` and `start`; `configured` and `active` undo them."""

    def __init__(self, name: str, settings: Mapping[str, Setting]) -> None:
        super().__init__(name, parameter_overrides=_overrides())
        self.configured, self.active = ExitStack(), ExitStack()
        self.inputs = Subscriptions(self, self.note_fault, self.on_fed)
        self.is_active = False
        self.exit_status = 0
        self._settings, self._is_configured = settings, False
        self._grids: dict[str, Subscription] = {}
        self._faults: dict[str, tuple[float, str]] = {}  # by subject: when, and what
        self._logged: set[Problem] = set()
        self._polls = 0
        for key, setting in settings.items():
            self.declare_parameter(key, setting.default, _descriptor(setting))
        self.add_on_set_parameters_callback(self._on_parameters)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # On the steady clock, or simulated time with no /clock would silence its own diagnostic.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._poll_timer = self.create_timer(POLL_PERIOD, self._poll, clock=steady)
        self._bond = None if self.setting("autostart") else _bond(self)
        (service,) = (service for service in self.services if service.srv_type is ChangeState)
        service.callback = partial(_change_state, service.callback)

    # For subclasses to fill in

    def set_up(self) -> None:
        raise NotImplementedError

    def start(self) -> None:
        raise NotImplementedError

    def problems(self) -> Iterator[Problem]:
        raise NotImplementedError

    def summary(self) -> tuple[str, dict[str, object]]:
        """What to say when all is well, and the diagnostics' values."""
        raise NotImplementedError

    def on_fed(self) -> None:
        """A batch of messages has been handled."""

    def on_poll(self) -> None:
        """The inputs that do not wake the node have been read."""

    def on_tick(self) -> None:
        """A second has passed."""

    def on_setting(self, name: str, value: Any) -> None:
        """A live parameter is about to change. An MmpError refuses it."""

    # For subclasses to use

    def setting(self, name: str) -> Any:
        return self.get_parameter(name).value

    def names(self, name: str) -> list[str]:
        """A parameter that is a list. An empty list has no type in ROS, so `[""]` stands for one."""
        return [*filter(None, self.setting(name) or ())]

    def header(self, frame: str = "") -> Header:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=frame)

    def publisher(self, kind: Any, topic: str, qos: QoSProfile | int = LATCHED) -> Publisher:
        publisher = self.create_publisher(kind, topic, qos)
        self.configured.callback(self.destroy_publisher, publisher)
        return publisher

    def take_grids(self, handle: Callable[[str, Any], object], depth: int, prompt: bool) -> None:
        """`handle` gets the resolved topic and the message."""
        self._grids = {}
        for topic in [*self.names("grid_topics"), CLOUD_GRID, AERIAL_GRID]:
            try:
                validate_topic_name(topic)
            except InvalidTopicNameException as error:
                raise MmpError(f'grid_topics: "{topic}" is not a valid topic name') from error
            name = self.resolve_topic_name(topic)
            if is_planner_output(name.removeprefix(self.get_namespace().rstrip("/") + "/")):
                raise MmpError(f"grid_topics: {name} is a planner's output, and would feed back on itself")
            self._grids[name] = Subscription(
                topic, GRID.types, partial(handle, name), depth, latched=True, prompt=prompt
            )
        for subscription in self._grids.values():
            self.inputs.add(subscription)

    def take_transforms(self, handle: Callable[[bool, Any], object]) -> None:
        """`handle` gets whether the transforms are static, and the message."""
        for row in TF, STATIC_TF:
            take = partial(handle, row is STATIC_TF)
            self.inputs.add(Subscription(row.topics[0], row.types, take, row.depth, row.latched))

    def note_fault(self, subject: str, error: Exception) -> None:
        """Show it in the diagnostics for a while. It is logged once for each run of faults, however long."""
        cause = f"{subject}: {explained(error)}"
        if subject not in self._faults:
            log.error("%s", cause, exc_info=None if isinstance(error, MmpError) else error)
        self._faults[subject] = time.monotonic(), cause

    # Lifecycle

    def on_configure(self, state: object) -> TransitionCallbackReturn:
        self._is_configured = _attempt(self.set_up, self.configured)
        return TransitionCallbackReturn.SUCCESS if self._is_configured else TransitionCallbackReturn.FAILURE

    def on_activate(self, state: object) -> TransitionCallbackReturn:
        self.active.callback(self.inputs.close)
        self.is_active = _attempt(self.start, self.active)
        if self._bond and self.is_active:
            self.active.enter_context(self._bond.held())
            self._poll_timer.reset()  # the manager asks for the state next, and cannot wait for a large grid
        else:
            self.inputs.match()
        return TransitionCallbackReturn.SUCCESS if self.is_active else TransitionCallbackReturn.FAILURE

    def on_deactivate(self, state: object) -> TransitionCallbackReturn:
        self.is_active = False
        self.active.close()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: object) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        self._is_configured = False
        self.configured.close()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        ours = [each for each in parameters if each.name in self._settings and self._is_configured]
        try:
            for parameter in ours:
                if not self._settings[parameter.name].live:
                    raise MmpError(f"{parameter.name} can be set only at start, or after a lifecycle cleanup")
            for parameter in ours:
                self.on_setting(parameter.name, parameter.value)
        except MmpError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    # Diagnostics

    def _poll(self) -> None:
        self._polls += 1
        ticks = self._polls % POLLS_PER_TICK == 0
        if self.is_active:
            self.inputs.match()
            self.inputs.drain()
            self.on_poll()
            self.on_fed()
            if ticks:
                self.on_tick()
        if ticks:
            self._diagnose()

    def _diagnose(self) -> None:
        now = time.monotonic()
        self._faults = {key: fault for key, fault in self._faults.items() if now - fault[0] < FAULT_SHOWN}
        problems = [(WARN, cause) for _, cause in self._faults.values()]
        well, facts = self.summary() if self.is_active else ("", {})
        lasting = [*self._common_problems(), *self.problems()] if self.is_active else [(WARN, "not active")]
        report = status(self.get_fully_qualified_name().lstrip("/"), problems + lasting, well, facts)
        self._diagnostics.publish(DiagnosticArray(header=self.header(), status=[report]))
        if self._polls % (5 * POLLS_PER_TICK) == 0 and self.is_active:  # by then discovery is over
            for level, cause in set(lasting) - self._logged:
                log.log(logging.ERROR if level == ERROR else logging.WARNING, "%s", cause)
            self._logged = set(lasting)

    def _common_problems(self) -> Iterator[Problem]:
        if self.setting("use_sim_time") and not self.get_clock().now().nanoseconds:
            yield WARN, "use_sim_time is set, and nothing has come on /clock"
        yield from grid_problems(self._grids)


def _overrides() -> list[Parameter]:
    """The launch files' own settings, which win over every parameter file.

    Passed as ROS arguments, they would lose to whichever block of the user's file matched the node last.
    """
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--overrides", type=json.loads, default={})
    return [Parameter(name, value=value) for name, value in parser.parse_known_args()[0].overrides.items()]


def _bond(node: LifecycleNode) -> Bond | None:
    try:
        return Bond(node)
    except MmpError:
        node.get_logger().warning("Nav2's lifecycle manager needs a bond: install the ROS package bond")
        return None


def _descriptor(setting: Setting) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=setting.description)
    if setting.span:
        low, high = setting.span
        if isinstance(setting.default, int):
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor


def _attempt(work: Callable[[], None], made: ExitStack) -> bool:
    """rclpy swallows what a transition raises, so it is logged here."""
    try:
        work()
    except Exception as error:
        log.error("%s", error, exc_info=not isinstance(error, MmpError))
        made.close()
        return False
    return True


def _change_state(change: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
    """rclpy lets a transition that does not apply end the process, where rclcpp answers with a failure."""
    try:
        return change(request, response)
    except RuntimeError:
        log.error(
            "the lifecycle transition does not apply; under a lifecycle manager, set autostart to false"
        )
        return response
