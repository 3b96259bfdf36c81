"""The part of the costmap node that turns point clouds into a grid, which both nodes then subscribe to."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from mmp_planner_ros.msg import FeatureGrid

from ..codecs.inputs import CAMERA, CLOUD, IMAGE, ODOMETRY, Input
from ..codecs.topics import camera_info_of
from ..errors import MmpError
from ..grids.grid import CLOUD_GRID
from ..grids.transforms import Transforms
from ..sensors.mapper import PATIENCE, CloudMapper, StampedGrid
from ..sensors.terrain import CloudSettings
from .health import WARN, Problem
from .managed import ManagedNode
from .messages import encode_features
from .subscriptions import Subscription, Subscriptions

# The common drivers' names, for where nothing publishes a grid and no topic is named.
USUAL_CLOUDS = ("points", "velodyne_points", "ouster/points", "rslidar_points", "lidar_points", "livox/lidar")
USUAL_IMAGES = ("camera/image_raw/compressed",)
_KEPT = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # until the trainer has subscribed


class CloudGrids:
    """It lasts while the node is active. The node feeds `transforms`, and calls `work` at each poll."""

    def __init__(self, node: ManagedNode, transforms: Transforms) -> None:
        settings = CloudSettings(*map(node.setting, ("cloud_resolution", "cloud_range", "robot_height")))
        self._node, self._mapper = node, CloudMapper(settings, transforms)
        self._clouds, self._images = node.names("cloud_topics"), node.names("image_topics")
        self._inputs = Subscriptions(node, node.note_fault, lambda: None)
        self._batch: deque[tuple[Input, str, Any]] = deque()
        self._stands_in: bool | None = None  # for a grid that nobody publishes
        self._publisher: Publisher | None = None
        self._heard: float | None = None  # when the last cloud came, on the steady clock
        node.active.callback(self._stop)
        self.work()

    def work(self) -> None:
        node = self._node
        others = any(node.count_publishers(topic) for topic in node.names("grid_topics"))
        stands_in = not (self._clouds or others or node.setting("aerial_image"))
        if stands_in != self._stands_in:
            self._stands_in = stands_in
            self._stop()
            self._listen(USUAL_CLOUDS if stands_in else self._clouds)
        self._inputs.match()
        # All are read before any is worked on, and TF last, or on a busy machine clouds would outrun TF.
        self._inputs.drain()
        node.inputs.drain()
        while self._batch:
            row, topic, message = self._batch.popleft()
            try:
                self._take(row, topic, message)
            except MmpError as error:
                node.note_fault(node.resolve_topic_name(topic), error)
        self._publish(self._mapper.add_transforms(()))  # the poses that clouds wait for may have come
        if self._heard and time.monotonic() - self._heard > PATIENCE:
            self._publish(self._mapper.flush())

    def problems(self) -> Iterator[Problem]:
        if self._clouds and self._heard is None:
            yield WARN, f"no cloud has come on {', '.join(self._clouds)}"
        for frame, fault in self._mapper.faults.items():
            yield WARN, f'the sensor in "{frame}": {fault}'

    def _listen(self, clouds: Sequence[str]) -> None:
        """To these, to their cameras, and to what `play` plays."""
        images = [*IMAGE.topics, *((self._images or USUAL_IMAGES) if clouds else ())]
        for row, topics in (
            (CLOUD, [*CLOUD.topics, *clouds]),
            (ODOMETRY, ODOMETRY.topics if clouds else ()),  # for a robot whose pose is not in TF
            (IMAGE, images),
            (CAMERA, {*map(camera_info_of, images)}),
        ):
            for topic in topics:
                self._subscribe(row, topic)

    def _subscribe(self, row: Input, topic: str) -> None:
        def keep(message: Any) -> None:
            self._batch.append((row, topic, message))

        self._inputs.add(Subscription(topic, row.types, keep, row.depth))

    def _take(self, row: Input, topic: str, message: Any) -> None:
        if row is CLOUD:
            self._heard = time.monotonic()
            if self._publisher is None:  # not before, or the nodes would report that no grid comes on it
                self._publisher = self._node.create_publisher(FeatureGrid, CLOUD_GRID, _KEPT)
        self._publish(row.take(self._mapper, topic, message))

    def _publish(self, grids: list[StampedGrid]) -> None:
        if self._publisher is None:
            return
        for grid, stamp in grids:
            header = Header(frame_id=grid.frame)
            header.stamp.sec = int(stamp)
            header.stamp.nanosec = min(round(stamp % 1 * 1e9), 999_999_999)
            self._publisher.publish(encode_features(header, grid))

    def _stop(self) -> None:
        self._inputs.close()
        self._mapper.faults.clear()
        if self._publisher:
            self._node.destroy_publisher(self._publisher)
            self._publisher = None
