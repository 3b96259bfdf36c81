"""The part of the costmap node that lays a GeoTIFF under a robot that navigates by GPS.

The image stays in its own Earth-fixed frame, which TF joins to `map`. So what is learned of a place holds
wherever `map` begins on the next day, and a better fit moves a transform and not the image.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from geometry_msgs.msg import Transform as TransformMessage
from tf2_msgs.msg import TFMessage

from mmp_planner_ros.msg import FeatureGrid

from ..arrays import FloatArray
from ..codecs.inputs import FIX
from ..costs.costmap import Costmap
from ..errors import MmpError
from ..files.geotiff import Windows
from ..files.scene import aerial_of
from ..grids import Geometry, Grid, Pose
from ..grids.earth import to_metres
from ..grids.grid import AERIAL_GRID
from ..grids.resample import block_round, placed, resample
from ..grids.transforms import Transforms
from ..sensors.gps import WORST_ERROR, Anchor, Fix
from .health import WARN, Problem
from .managed import LATCHED, ManagedNode
from .messages import encode_features
from .subscriptions import Subscription

SLIP = 0.2  # metres by which a better fit must move the image before TF is told
SILENCE = 5.0  # seconds after which the next topic of fixes is used
HOLD = 0.3  # seconds that a fix waits for the pose of its time


def seen_from_parent(costmap: Costmap, pose: Pose) -> Costmap:
    """The costmap of a frame that lies at `pose`, on upright cells, since Nav2 ignores a map's yaw."""
    turned = placed(costmap.geometry, pose)
    lattice = Geometry((1, 1), turned.resolution)
    onto = lattice.crop(block_round(lattice, turned.corners))

    def moved(layer: FloatArray, outside: float) -> FloatArray:
        return np.nan_to_num(resample(Grid(turned, {"": layer}), onto).layers[""], nan=outside)

    drift = costmap.drift
    if drift is not None:
        drift = np.dstack([moved(drift[..., axis], 0) for axis in (0, 1)])
        drift = (drift @ pose.rotation.T).astype(np.float32)
    return replace(costmap, geometry=onto, cost=moved(costmap.cost, costmap.neutral), drift=drift)


class AerialGrids:
    """It lasts while the node is active. The node feeds `transforms`, and calls `work` once a second."""

    def __init__(self, node: ManagedNode, transforms: Transforms) -> None:
        path = Path(node.setting("aerial_image")).expanduser()
        if (aerial := aerial_of(path)) is None:
            raise MmpError(f"aerial_image: {path} is not a GeoTIFF, a folder of them or a scene of them")
        self._node, self._transforms, self._aerial = node, transforms, aerial
        self._windows = Windows(aerial, node.setting("aerial_range"))
        self._anchor = Anchor(transforms, aerial.frame)
        self._topics = node.names("fix_topics")
        self._heard = dict.fromkeys(self._topics, -np.inf)  # on the steady clock
        self._waiting: deque[tuple[float, Fix]] = deque(maxlen=1000)
        self._told: tuple[str, Pose] | None = None  # what TF has
        self._problem = f"no fix has come on {', '.join(self._topics)}; fix_topics names the topics"
        self._grid = node.create_publisher(FeatureGrid, AERIAL_GRID, LATCHED)
        self._tf = node.create_publisher(TFMessage, "tf_static", LATCHED)
        for publisher in self._grid, self._tf:
            node.active.callback(node.destroy_publisher, publisher)
        for topic in self._topics:
            node.inputs.add(Subscription(topic, FIX.types, partial(self._on_fix, topic), FIX.depth))

    def work(self) -> None:
        frame = "map" if "map" in self._transforms.frames else self._transforms.world
        fix = None
        try:
            while self._waiting and self._waiting[0][0] < time.monotonic() - HOLD:
                self._anchor.add(fix := self._waiting.popleft()[1], frame)
            if fix:
                self._place(fix, frame)
        except MmpError as error:
            self._problem = f"the image cannot be placed: {error}"
            self._waiting.clear()

    def problems(self) -> Iterator[Problem]:
        if self._problem:
            yield WARN, self._problem
        elif self._told and not self._anchor.heading_is_measured:
            frame, _ = self._told
            yield WARN, f'"{frame}" is taken to point east, until a few metres of driving show its heading'

    def _on_fix(self, topic: str, message: Any) -> None:
        fix, now = FIX.decode(message), time.monotonic()
        if not fix.is_usable:
            if not self._told:
                self._problem = f"{topic} has no fix, or states an error over {WORST_ERROR:g} m"
            return
        self._heard[topic] = now
        if topic == next(each for each in self._topics if self._heard[each] > now - SILENCE):
            self._waiting.append((now, fix))

    def _place(self, fix: Fix, frame: str) -> None:
        (point,) = to_metres([(fix.latitude, fix.longitude)], self._aerial.frame)
        pose = self._anchor.pose
        assert pose is not None
        if not self._aerial.reaches(point, self._windows.reach):
            raise MmpError(
                f"the robot is at latitude {fix.latitude:.5f}, longitude {fix.longitude:.5f}, "
                f"and {self._aerial.name} spans {self._aerial.place}"
            )
        self._problem = ""
        corners = np.clip(point + self._windows.reach * np.array([[-1], [1]]), *self._aerial.bounds)
        told = self._told
        if not told or told[0] != frame or np.abs(pose.apply(corners) - told[1].apply(corners)).max() > SLIP:
            self._told = frame, pose
            self._tell_tf()
        if grid := self._windows.moved_to(point):
            self._grid.publish(encode_features(self._node.header(grid.frame), grid))

    def _tell_tf(self) -> None:
        link = self._anchor.transform(0.0)
        self._transforms.add(link, static=True)
        x, y, _, _, _, qz, qw = map(float, link.pose)
        transform = TransformMessage(translation=Vector3(x=x, y=y), rotation=Quaternion(z=qz, w=qw))
        header = self._node.header(link.parent)
        stamped = TransformStamped(header=header, child_frame_id=link.child, transform=transform)
        self._tf.publish(TFMessage(transforms=[stamped]))
