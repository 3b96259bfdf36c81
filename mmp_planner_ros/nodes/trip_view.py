"""The kept trips as RViz markers, on the map as it is now."""

from __future__ import annotations

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from geometry_msgs.msg import Point, Vector3
from geometry_msgs.msg import Pose as PoseMessage
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ..demonstrations.demonstration import CONFLICTING, FOLLOWED, NOT_FOLLOWED, SET_ASIDE
from ..demonstrations.polyline import points_at
from ..grids import Grid, Pose
from ..store.trips import LISTED, UNCHECKED, Snapshot, Trip

COLOURS = {
    FOLLOWED: (0.0, 0.55, 0.2),
    CONFLICTING: (0.9, 0.0, 0.0),
    SET_ASIDE: (0.35, 0.35, 0.35),
    NOT_FOLLOWED: (0.85, 0.0, 0.85),
    UNCHECKED: (0.75, 0.75, 0.75),
}

log = logging.getLogger(__name__)


class TripView:
    """Finding a site in a map can take a second, so the work is done on a thread of its own."""

    def __init__(self, publish: Callable[[MarkerArray], None]) -> None:
        self.site_problem: str | None = None
        self._publish = publish
        self._worker = ThreadPoolExecutor(1, "view")
        self._work: Future[None] | None = None
        self._inputs: tuple[Snapshot, Grid | None, str] | None = None
        self._drawn: dict[tuple[int, str, Pose], list[Marker]] | None = None  # by number, state and pose

    def close(self) -> None:
        self._worker.shutdown()

    def update(self, snapshot: Snapshot, grid: Grid | None, site: str) -> None:
        """Call it often; it never blocks. `grid` is the present map, if there is one that stays in place."""
        if self._inputs != (snapshot, grid, site) and (self._work is None or self._work.done()):
            self._inputs = snapshot, grid, site
            self._work = self._worker.submit(self._show, snapshot, grid, site)

    def _show(self, snapshot: Snapshot, grid: Grid | None, site: str) -> None:
        self.site_problem = snapshot.model.at(site, must_know=False).site_problem(grid) if grid else None
        try:
            self._draw([trip for trip in snapshot.trips if site in ("", trip.site)], grid)
        except Exception:
            log.exception("the trips could not be drawn")

    def _draw(self, trips: list[Trip], grid: Grid | None) -> None:
        drawn, before = {}, self._drawn or {}
        for trip in trips:
            if (pose := trip.pose_in(grid)) is not None:
                key = trip.number, trip.state, pose
                drawn[key] = before.get(key) or _markers(trip, pose)
        if self._drawn is None or drawn.keys() != before.keys():
            lines, labels = ([markers[at] for markers in drawn.values()] for at in (0, 1))
            self._publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *lines, *labels[-LISTED:]]))
        self._drawn = drawn


def _markers(trip: Trip, pose: Pose) -> list[Marker]:
    """Its line, in a namespace that RViz can hide, and its number."""
    height = 0.01 if trip.state == FOLLOWED else 0.015  # so that the many hide none of the few
    corners = pose.apply(trip.corners)
    points = [Point(x=x, y=y, z=height) for x, y in corners.tolist()]
    red, green, blue = COLOURS[trip.state]
    common = {"header": Header(frame_id=trip.frame), "id": trip.number}
    line = {"points": points, "scale": Vector3(x=0.12), "color": ColorRGBA(r=red, g=green, b=blue, a=1.0)}
    share = 0.2 + 0.1 * (3 * trip.number % 7)  # trips often share their ends and their middles
    ((x, y),) = points_at(corners, np.array([share])).tolist()
    return [
        Marker(ns=trip.state, type=Marker.LINE_STRIP, **line, **common),
        Marker(
            ns="numbers",
            type=Marker.TEXT_VIEW_FACING,
            text=str(trip.number),
            pose=PoseMessage(position=Point(x=x, y=y + 0.5, z=0.2)),
            scale=Vector3(z=0.8),
            color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),  # it often lands on a dark obstacle
            **common,
        ),
    ]
