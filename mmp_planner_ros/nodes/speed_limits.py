"""The costmap node's mask for Nav2's SpeedFilter: the learned speed, under the user's own limits."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from nav2_msgs.msg import CostmapFilterInfo
from nav_msgs.msg import OccupancyGrid
from rclpy.exceptions import InvalidTopicNameException

from ..codecs.grids import decode_grid
from ..costs.speed_mask import NONE, Limits, braking, combined, percentages
from ..errors import MmpError
from ..grids import OCCUPANCY, Geometry, Grid, Pose
from ..grids.resample import block_round, placed
from ..grids.transforms import Transforms
from .health import WARN, Problem
from .managed import LATCHED, ManagedNode
from .messages import encode_occupancy
from .remote import RemoteParameters
from .server import Server
from .subscriptions import Subscription

PERCENT, ABSOLUTE = 1, 2  # the types of filter info that a SpeedFilter takes
USUAL_INFO = "costmap_filter_info"  # the default of Nav2's filter info server
FASTEST_CONTROLLER = 5.0  # m/s: assumed of an unknown one, so that the user's limits in m/s still hold
BLANK = Geometry((1, 1), 10.0)  # the cells of a mask with no limit


class _Controllers(RemoteParameters):
    """`top` is the speed of the fastest, in m/s; 0 until it is known."""

    top = 0.0

    def __init__(self, node: ManagedNode) -> None:
        speeds = "desired_linear_vel", "max_linear_vel", "vx_max", "v_linear_max", "max_vel_x"
        super().__init__(node, "controller_server", speeds)

    def on_reading(self, parameters: dict[str, Any]) -> None:
        self.top = max((each for each in parameters.values() if isinstance(each, float)), default=self.top)


class SpeedLimits:
    """It lasts while the node is active. `publish` sends the mask only if it has changed."""

    def __init__(self, node: ManagedNode, transforms: Transforms, mask: Any, info: Any) -> None:
        self._node, self._transforms, self._publisher = node, transforms, mask
        self._controllers = _Controllers(node)
        node.active.callback(self._controllers.close)
        node.active.callback(self._stop_listening)
        self._users_info: Any = None
        self._users_mask: Grid | None = None
        self._reader: Any = None
        self._learned: Limits | None = None  # in m/s
        self._blank = BLANK
        self._frame, self._teachers_top = "", 0.0
        self._inputs: object = None  # of the last mask
        self._sent: object = None
        self._failure: str | None = None
        self._topic = node.resolve_topic_name("mmp/speed_mask")
        for topic in filter(None, {node.setting("speed_mask_info"), USUAL_INFO}):
            kind = ["nav2_msgs/msg/CostmapFilterInfo"]
            node.inputs.add(Subscription(topic, kind, self._on_info, 10, latched=True))
        info.publish(
            CostmapFilterInfo(
                header=node.header(), type=PERCENT, filter_mask_topic=self._topic, multiplier=1.0
            )
        )

    @property
    def top(self) -> float:
        return float(self._node.setting("max_speed") or self._controllers.top)

    def take(self, server: Server, frame: str, pose: Pose) -> None:
        """The server's speeds, whose own frame lies at `pose` in `frame`."""
        speed = server.speed()
        self._frame = frame
        self._learned = None
        self._inputs = None
        if server.costmap:
            self._blank = BLANK.crop(block_round(BLANK, pose.apply(server.costmap.geometry.corners)))
        if speed is not None and server.costmap and server.model and server.model.speed:
            geometry, values = braking(speed, server.costmap, self._node.setting("deceleration"))
            self._learned = Limits(placed(geometry, pose), values)
            self._teachers_top = server.model.speed.top
        self.publish()

    def publish(self) -> None:
        self._controllers.poll()
        users, parts, self._failure = self._users_mask, [], None
        frame, pose = users.frame if users else self._frame, Pose()  # of the user's mask, in `frame`
        if users and self._learned:
            try:
                pose = self._transforms.lookup(users.frame, self._frame).flattened()
                frame = self._frame
            except MmpError as error:
                self._failure = str(error)
        if not frame or (self._users_info and not users) or self._inputs == (self.top, users, frame, pose):
            return
        self._inputs = self.top, users, frame, pose
        if self._learned and not self._failure:
            top = self.top or self._teachers_top
            parts.append(Limits(self._learned.geometry, self._learned.values / top))
        if users:
            parts.append(Limits(placed(users.geometry, pose), self._shares(users)))
        geometry, shares = combined(parts or [Limits(self._blank, np.ones(self._blank.shape))])
        cells = percentages(shares)
        cells[cells == 100] = 0
        if self._sent != (sent := (frame, geometry, cells.tobytes())):  # the filter logs a warning for each
            self._sent = sent
            self._publisher.publish(encode_occupancy(self._node.header(frame), geometry, cells))

    def problems(self) -> Iterator[Problem]:
        if self._users_info and not self._users_mask:
            yield WARN, f"no speed mask goes out until yours comes on {self._users_info.filter_mask_topic}"
        if self._failure:
            yield WARN, f"only your own speed mask applies: {self._failure}"
        is_absolute = self._users_info and self._users_info.type == ABSOLUTE
        is_used = self._node.count_subscribers("mmp/speed_filter_info")
        if (self._learned or is_absolute) and is_used and not self.top:
            yield WARN, "speed limits are out of scale: controller_server gives no top speed; set max_speed"

    def _shares(self, mask: Grid) -> np.ndarray:
        """The user's limits, read as the filter would read them."""
        info, cells = self._users_info, mask.layers[OCCUPANCY]
        limit = cells * np.float32(info.multiplier) + np.float32(info.base)
        full = 100 if info.type == PERCENT else self.top or FASTEST_CONTROLLER
        return np.where((cells == 0) | (limit <= 0), np.float32(NONE), limit / np.float32(full))

    def _on_info(self, message: Any) -> None:
        if message.type not in (PERCENT, ABSOLUTE) or message.filter_mask_topic == self._topic:
            return
        self._stop_listening()
        self._users_info, self._users_mask = message, None
        try:
            self._reader = self._node.create_subscription(
                OccupancyGrid, message.filter_mask_topic, self._on_mask, LATCHED
            )
        except InvalidTopicNameException as error:
            raise MmpError(f'"{message.filter_mask_topic}" is not a valid topic name') from error

    def _on_mask(self, message: Any) -> None:
        try:
            self._users_mask = decode_grid(message)[0]
            self.publish()
        except MmpError as error:
            self._node.note_fault("your speed mask", error)

    def _stop_listening(self) -> None:
        if self._reader:
            self._node.destroy_subscription(self._reader)
        self._reader = None
