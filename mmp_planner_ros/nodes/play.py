"""Play /clock and the topics of a bag that the trainer learns from, but no command to move."""

from __future__ import annotations

import argparse
import sys
import time
from typing import TYPE_CHECKING

import rclpy
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rclpy.utilities import remove_ros_args
from rosgraph_msgs.msg import Clock

from ..bags.names import needing_rosbags
from ..bags.topics import BagOptions
from ..codecs.inputs import CLOUD, GRID, POSE, Input
from ..errors import MmpError, concerning
from .signals import catch_signals
from .subscriptions import Offer, message_class

if TYPE_CHECKING:
    from ..bags.bag import Bag

WAIT = 20.0  # seconds that the nodes may take to subscribe
CLOCK_PERIOD = 0.02  # seconds of real time


class Player(Node):
    def __init__(self, bag: Bag, roles: dict[str, Input], signals: list[int]) -> None:
        super().__init__("player")
        self._bag, self._signals = bag, signals
        self._time = self.create_publisher(Clock, "/clock", 1)
        self._publishers_by_topic = {topic: self._publisher(topic, role) for topic, role in roles.items()}
        self._grids = [
            self._publishers_by_topic[topic] for topic, role in roles.items() if role in (GRID, CLOUD)
        ]

    def wait_for_nodes(self) -> None:
        deadline = time.monotonic() + WAIT
        while not self._signals and time.monotonic() < deadline:
            if self.count_subscribers("demonstration") and not self._unheard():
                time.sleep(1.0)  # for the other node, and for both ends to finish matching
                return
            time.sleep(0.1)
        if unheard := ", ".join(self._unheard()):
            self.get_logger().warning(f"nothing listens to {unheard}: name it in the nodes' grid_topics")

    def play(self, rate: float) -> None:
        began, ticked = time.monotonic(), 0.0
        for record in self._bag.records(self._publishers_by_topic):
            due = began + (record.time - self._bag.start) * 1e-9 / rate
            while not self._signals:
                now = time.monotonic()
                if now - ticked >= CLOCK_PERIOD:
                    played = min(self._bag.start + int((now - began) * rate * 1e9), record.time)
                    self._time.publish(Clock(clock=Time(nanoseconds=played).to_msg()))
                    ticked = now
                if now >= due:
                    break
                time.sleep(min(due - now, CLOCK_PERIOD))
            if self._signals:
                return
            try:
                data = self._bag.serialised(record)
            except MmpError as error:
                self.get_logger().warning(f"skipped on {record.topic}: {error}", throttle_duration_sec=5)
                continue
            self._publishers_by_topic[record.topic].publish(data)
        for publisher in self._publishers_by_topic.values():
            publisher.wait_for_all_acked(Duration(seconds=5))
        self.get_logger().info("the bag has ended")

    def _publisher(self, topic: str, role: Input) -> Publisher:
        offer = Offer(self._bag.topics[topic].type, True, role.latched)
        role = POSE if offer.type in POSE.types else role  # which --odom may have chosen
        relative = topic.removeprefix(self.get_namespace().rstrip("/") + "/").lstrip("/")
        name = role.played_as(topic, offer.type) or relative
        with concerning(topic):
            kind = message_class(offer.type)
        return self.create_publisher(kind, name, offer.qos(role.depth))

    def _unheard(self) -> list[str]:
        return [publisher.topic_name for publisher in self._grids if not publisher.get_subscription_count()]


def main() -> int:
    parser = argparse.ArgumentParser(prog="play", description=__doc__)
    parser.add_argument("bag")
    parser.add_argument("--rate", type=float, default=1.0, help="times real time")
    parser.add_argument("--grid", action="append", default=[], metavar="TOPIC", help="as for mmp train")
    parser.add_argument("--cloud", action="append", default=[], metavar="TOPIC", help="as for mmp train")
    parser.add_argument("--odom", metavar="TOPIC", help="as for mmp train")
    parser.add_argument("--namespace", help="as for mmp train")
    arguments = parser.parse_args(remove_ros_args()[1:])
    if not 0 < arguments.rate < 1e6:
        parser.error("--rate must be above 0")
    signals = catch_signals()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    options = BagOptions(
        tuple(arguments.grid), arguments.odom, namespace=arguments.namespace, clouds=tuple(arguments.cloud)
    )
    try:
        with needing_rosbags():
            from ..bags.diagnosis import problems
            from ..bags.replay import Replay

        with Replay(arguments.bag, None, options) as replay:
            if replay.bag.ros1:
                raise MmpError(f"{arguments.bag} is a ROS 1 bag: mmp train reads it, and it cannot be played")
            if not replay.roles:
                raise MmpError(f"{arguments.bag}: {problems(replay)[0]}")
            player = Player(replay.bag, replay.roles, signals)
            player.wait_for_nodes()
            player.play(arguments.rate)
            for warning in replay.bag.warnings:
                player.get_logger().warning(warning)
            player.destroy_node()
    except MmpError as error:
        print(f"play: {error}", file=sys.stderr)
        return 1
    finally:
        rclpy.shutdown()
    return 0
