"""The costmap node: grids and a model in, the learned costmap out."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from nav2_msgs.msg import Costmap as Nav2Costmap
from nav2_msgs.msg import CostmapFilterInfo
from nav_msgs.msg import OccupancyGrid
from nav_msgs.msg import Path as PathMessage

from mmp_planner_ros.msg import LearnedCostmap

from ..arrays import FloatArray
from ..codecs.common import decode_frame
from ..codecs.grids import decode_grid
from ..codecs.poses import decode_tf
from ..costs.costmap import Costmap
from ..costs.grades import grades
from ..errors import MmpError
from ..files.model_file import load_model, model_from_json
from ..grids import Pose
from ..grids.earth import epsg_of
from ..grids.fusion import MapFusion
from ..grids.resample import placed
from ..grids.transforms import Transforms
from .aerial import AerialGrids, seen_from_parent
from .clouds import CloudGrids
from .health import ERROR, WARN, Problem
from .managed import ManagedNode
from .messages import encode_learned, encode_nav2, encode_occupancy, encode_path, encode_view
from .running import run
from .server import Server
from .settings import COSTMAP
from .speed_limits import SpeedLimits
from .subscriptions import Subscription

GRIDS_QUEUED = 5
VIEW_PERIOD = 0.5  # seconds between updates of the 8-bit views and the preview

log = logging.getLogger(__name__)


class CostmapNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("costmap", COSTMAP)

    def set_up(self) -> None:
        self._learned = self.publisher(LearnedCostmap, "mmp/learned_costmap")
        self._nav2 = self.publisher(Nav2Costmap, "mmp/costmap")
        self._grid = self.publisher(OccupancyGrid, "mmp/grid")
        self._filter_info = self.publisher(CostmapFilterInfo, "mmp/filter_info")
        self._speed_mask = self.publisher(OccupancyGrid, "mmp/speed_mask")
        self._speed_info = self.publisher(CostmapFilterInfo, "mmp/speed_filter_info")
        self._feature = self.publisher(OccupancyGrid, "mmp/feature")
        self._preview = self.publisher(PathMessage, "mmp/preview")
        self._transforms = Transforms(self.setting("base_frame") or None)
        self._server = Server(MapFusion(self._transforms, self.setting("reach")))
        self._trainers_model: str | None = None  # the newest, as JSON
        self._failure: str | None = None  # why the costmap is not up to date
        self._served: Costmap | None = None  # in `_frame`, where the terrain's own frame lies at `_pose`
        self._frame, self._pose = "", Pose()
        self._clicks: list[FloatArray] = []
        self._outdated = self._views_outdated = False
        self._viewed = -VIEW_PERIOD
        for name in "model", "feature", "site":
            self.on_setting(name, self.setting(name))

    def start(self) -> None:
        self.take_grids(self._on_grid, GRIDS_QUEUED, prompt=True)
        self.take_transforms(self._on_transforms)
        self._clouds = CloudGrids(self, self._transforms)
        self._aerial = AerialGrids(self, self._transforms) if self.setting("aerial_image") else None
        self._speed_limits = SpeedLimits(self, self._transforms, self._speed_mask, self._speed_info)
        self.inputs.add(
            Subscription("mmp/model", ["std_msgs/msg/String"], self._on_model, 1, latched=True, prompt=True)
        )
        self.inputs.add(
            Subscription("clicked_point", ["geometry_msgs/msg/PointStamped"], self._on_click, 10, prompt=True)
        )
        # The filter would resolve a relative name in its own costmap's namespace.
        mask = self.resolve_topic_name("mmp/grid")
        self._filter_info.publish(
            CostmapFilterInfo(header=self.header(), filter_mask_topic=mask, multiplier=1.0)
        )

    def on_setting(self, name: str, value: Any) -> None:
        if name == "feature":
            if value and self._server.choices and value not in self._server.choices:
                raise MmpError(self._no_such_feature(value))
            self._server.show(value)
        elif name == "site":
            self._server.name_site(value)
        elif name != "model":  # one of the speed mask's
            self._views_outdated = True
        elif value:
            self._server.offer(load_model(Path(value).expanduser()))
            log.info("loaded the model %s", value)
        elif self._trainers_model:
            self._server.offer(model_from_json(self._trainers_model))
        self._outdated = True

    # Inputs

    def _on_grid(self, topic: str, message: Any) -> None:
        self._server.fusion.add(topic, *decode_grid(message))
        self._outdated = True

    def _on_transforms(self, static: bool, message: Any) -> None:
        for transform in decode_tf(message):
            self._transforms.add(transform, static)

    def _on_model(self, message: Any) -> None:
        if message.data == self._trainers_model:
            return
        if file := self.setting("model"):
            log.warning("the trainer's new model is not served, since the model parameter names %s", file)
        else:
            self._server.offer(model_from_json(message.data))
            self._outdated = True
        self._trainers_model = message.data

    def _on_click(self, message: Any) -> None:
        """The first click is a start, and the second a goal."""
        if self._served is None:
            raise MmpError("there is no costmap to preview a route on yet")
        point, frame = message.point, self._frame
        source = decode_frame(message.header.frame_id) or frame
        clicked = self._transforms.locate([(point.x, point.y, point.z)], source, frame)[0]
        self._clicks = [*self._clicks, clicked] if len(self._clicks) == 1 else [clicked]
        self._publish_preview()

    def on_poll(self) -> None:
        self._clouds.work()

    def on_tick(self) -> None:
        if self._aerial:
            self._aerial.work()
        self._speed_limits.publish()
        self._outdated = True  # transforms may have moved the terrain, or joined its frames

    # Outputs

    def on_fed(self) -> None:
        if not self.is_active:
            return
        if self._outdated:
            self._outdated = False
            self._publish_costmap()
        if self._views_outdated and time.monotonic() - self._viewed >= VIEW_PERIOD:
            self._views_outdated, self._viewed = False, time.monotonic()
            self._publish_views()

    def _publish_costmap(self) -> None:
        server = self._server
        try:
            is_new, self._failure = server.refresh(), None
        except MmpError as error:
            self._served, self._failure = None, str(error)
            return
        if not (server.costmap and server.model):
            return
        frame, pose = server.fusion.frame, Pose()
        if epsg_of(frame) and (link := self._transforms.links.get(frame)):  # an aerial image
            frame, pose = link.parent, link.at(math.inf).flattened()
        if is_new or (frame, pose) != (self._frame, self._pose):
            self._frame, self._pose = frame, pose
            self._served = server.costmap if pose == Pose() else seen_from_parent(server.costmap, pose)
            self._learned.publish(encode_learned(self.header(frame), self._served, server.model.steps))
            self._views_outdated = True

    def _publish_views(self) -> None:
        if (costmap := self._served) is None or self._server.costmap is None:
            return
        header, graded = self.header(self._frame), grades(costmap)
        self._grid.publish(encode_occupancy(header, costmap.geometry, graded))
        self._nav2.publish(encode_nav2(header, costmap, graded))
        self._speed_limits.take(self._server, self._frame, self._pose)
        if (shown := self._server.shown) is not None:
            self._feature.publish(
                encode_view(header, placed(self._server.costmap.geometry, self._pose), shown)
            )
        if len(self._clicks) == 2:
            self._publish_preview()

    def _publish_preview(self) -> None:
        route = np.empty((0, 2))
        if self._served and len(self._clicks) == 2:
            try:
                route = self._served.navigator().route(self._clicks[0], self._clicks[1])
            except MmpError as error:
                self._clicks = []
                self.note_fault("preview", error)
        self._preview.publish(encode_path(self.header(self._frame), route))

    # Diagnostics

    def problems(self) -> Iterator[Problem]:
        server = self._server
        if server.refusal:
            stays = "; the last good one stays" if server.model else ""
            yield ERROR, f"the model is refused: {server.refusal}{stays}"
        elif not (self.setting("model") or self._trainers_model or server.model):
            topic = self.resolve_topic_name("mmp/model")
            yield WARN, f"no model: nothing has come on {topic}, and the model parameter names no file"
        yield from self._clouds.problems()
        yield from self._speed_limits.problems()
        yield from self._aerial.problems() if self._aerial else ()
        if self._failure:
            yield ERROR, f"the costmap cannot be updated: {self._failure}"
        if server.site_problem:
            yield WARN, server.site_problem
        if server.costmap and server.shown is None:
            yield WARN, self._no_such_feature(self.setting("feature"))

    def _no_such_feature(self, name: str) -> str:
        return f'there is no feature "{name}" to show. Choose from: {", ".join(self._server.choices)}'

    def summary(self) -> tuple[str, dict[str, object]]:
        server = self._server
        facts: dict[str, object] = {
            "layers": ", ".join(server.fusion.layers),
            "features": ", ".join(server.choices),
        }
        if server.model:
            facts |= {"method": server.model.method, "steps": server.model.steps}
        if self.is_active and self._speed_limits.top:
            facts["controller's top speed"] = self._speed_limits.top
        return "serving", facts


def main() -> int:
    return run(CostmapNode)
