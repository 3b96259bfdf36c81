"""Subscriptions that take their type and their QoS from whoever publishes."""

from __future__ import annotations

import heapq
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription as Reader

from ..errors import MmpError, explained


class Offer(NamedTuple):
    """What a publisher offers, or a subscription asks for."""

    type: str
    reliable: bool
    latched: bool

    def qos(self, depth: int) -> QoSProfile:
        return QoSProfile(
            depth=depth,
            reliability=ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE,
        )


@dataclass(eq=False)
class Subscription:
    """One topic. A `prompt` one wakes the node; the others are read in batches, which is cheaper."""

    topic: str
    types: Sequence[str]
    handle: Callable[[Any], object]
    depth: int
    latched: bool = False  # whether what was published before the node started is wanted
    prompt: bool = False
    refusal: str = ""  # why the newest message of a latched topic was not used
    offers: set[Offer] = field(default_factory=set)
    readers: dict[Offer, Reader] = field(default_factory=dict)
    arrivals: deque[float] = field(default_factory=lambda: deque(maxlen=20))  # on the steady clock

    def wanted(self) -> set[Offer]:
        """The most that all publishers offer; and beside it, the latched past of those that keep one."""
        offers = {offer for offer in self.offers if offer.type in self.types}
        if not offers and len(self.types) == 1:  # listen ahead, so that not even a first message is lost
            return set(self.readers) or {Offer(self.types[0], True, self.latched)}
        if not offers:
            return set(self.readers)
        wanted = {offer for offer in offers if offer.latched and self.latched}
        for kind in {offer.type for offer in offers - wanted}:
            wanted.add(Offer(kind, all(offer.reliable for offer in offers if offer.type == kind), False))
        return wanted


class _Unwatched(ReentrantCallbackGroup):
    """Keeps its subscriptions out of the executor's wait set."""

    def can_execute(self, entity: object) -> bool:
        return False


class Subscriptions:
    """`on_fault` hears of each topic or message that cannot be used, and `on_fed` of each batch's end."""

    def __init__(
        self, node: Node, on_fault: Callable[[str, Exception], None], on_fed: Callable[[], None]
    ) -> None:
        self._node, self._on_fault, self._on_fed = node, on_fault, on_fed
        self._subscriptions: list[Subscription] = []
        self._unwatched = _Unwatched()

    def add(self, subscription: Subscription) -> None:
        self._subscriptions.append(subscription)

    def close(self) -> None:
        for subscription in self._subscriptions:
            for reader in subscription.readers.values():
                self._node.destroy_subscription(reader)
        self._subscriptions.clear()

    def name(self, subscription: Subscription) -> str:
        return str(self._node.resolve_topic_name(subscription.topic))

    def match(self) -> None:
        """Follow the publishers that have come and gone, and repeat each fault that still holds."""
        for subscription in self._subscriptions:
            subscription.offers = {
                Offer(
                    info.topic_type,
                    info.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
                    info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
                )
                for info in self._node.get_publishers_info_by_topic(self.name(subscription))
            }
            try:
                self._subscribe(subscription, subscription.wanted())
                offered = {offer.type for offer in subscription.offers}
                if offered and offered.isdisjoint(subscription.types):
                    raise MmpError(
                        f"its type is {min(offered)}, and must be {' or '.join(subscription.types)}"
                    )
                if subscription.refusal:
                    raise MmpError(subscription.refusal)
            except MmpError as error:
                self._on_fault(self.name(subscription), error)

    def drain(self, subscriptions: Sequence[Subscription] | None = None) -> None:
        """Handle what waits, by default in those that are not prompt, in the order of publishing."""
        if subscriptions is None:
            subscriptions = [subscription for subscription in self._subscriptions if not subscription.prompt]
        streams = [
            islice(_waiting(subscription, each), subscription.depth)
            for subscription in subscriptions
            for each in subscription.readers.values()
        ]
        for _, subscription, message in heapq.merge(*streams, key=itemgetter(0)):
            self._deliver(subscription, message)

    def _subscribe(self, subscription: Subscription, wanted: set[Offer]) -> None:
        for offer in subscription.readers.keys() - wanted:
            self.drain([subscription])
            self._node.destroy_subscription(subscription.readers.pop(offer))
            self._on_fed()
        if len(types := {offer.type for offer in wanted}) > 1:
            raise MmpError(f"its publishers differ in type: {', '.join(sorted(types))}")
        for offer in wanted - subscription.readers.keys():
            subscription.readers[offer] = self._node.create_subscription(
                message_class(offer.type),
                subscription.topic,
                partial(self._woken, subscription),
                offer.qos(subscription.depth),
                callback_group=None if subscription.prompt else self._unwatched,
            )

    def _woken(self, subscription: Subscription, message: Any) -> None:
        self.drain()
        self._deliver(subscription, message)
        self.drain([subscription])
        self._on_fed()

    def _deliver(self, subscription: Subscription, message: Any) -> None:
        subscription.arrivals.append(time.monotonic())
        subscription.refusal = ""
        try:
            subscription.handle(message)
        except Exception as error:  # no message may end the node
            if subscription.latched:  # it stands until another replaces it
                subscription.refusal = explained(error)
            self._on_fault(self.name(subscription), error)


def message_class(name: str) -> Any:
    """The class of a type such as "nav_msgs/msg/Path"."""
    package, _, kind = name.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), kind)
    except (ImportError, AttributeError) as error:
        raise MmpError(f"its type is {name}, which is not installed here") from error


def _waiting(subscription: Subscription, reader: Reader) -> Iterator[tuple[int, Subscription, Any]]:
    """The messages that wait, each with the time at which it was published.

    rclpy has no public call that takes a message without an executor. This is what `wait_for_message` does.
    """
    while True:
        with reader.handle:
            taken = reader.handle.take_message(reader.msg_type, False)
        if taken is None:
            return
        yield taken[1]["source_timestamp"], subscription, taken[0]
