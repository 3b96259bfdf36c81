"""From a robot's messages to demonstrations. The trainer node and the bag reader both feed this.

Topics overtake each other on the way, and never twice alike. So while poses are being taught, nothing is
acted on until every stream has passed its stamp, and the outcome depends on the stamps alone.
"""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Iterable
from functools import partial

from ..errors import MmpError
from ..grids import Grid
from ..grids.fusion import NO_GRID, MapFusion
from ..grids.links import LONGEST_GAP, Link, clocks_differ
from ..grids.transforms import Transform, Transforms
from ..limits import MAX_WAITING_BYTES
from .clock import Delivery, StampGate
from .drive import Drive
from .obstacles import LethalCells, LethalPatch
from .override import Twist
from .pairing import Outcome
from .paths import PathQueue, StampedPath

LAG = 2.0  # seconds to wait for a stream that has not been heard from yet
PATIENCE = LONGEST_GAP  # seconds by which a stream may trail the poses and still be waited for
SILENT_TICKS = 10  # without a pose, after which the drive is over


class Intake:
    """Every method returns the demonstrations and rejections that it completes, in order."""

    def __init__(
        self,
        teaching: bool = False,
        base_frame: str | None = None,
        name: str = "drive",
        prefer_odometry: bool = False,
        ignored_layers: Iterable[str] = (),
    ) -> None:
        self.teaching = teaching
        self.takeovers = False  # whether they are learned outside teach mode too
        self._ignored_layers = tuple(ignored_layers)
        self.transforms = Transforms(base_frame)
        self.fusion = MapFusion(self.transforms)
        self._drive = Drive(self.transforms, self.fusion, name, prefer_odometry)
        self._grids: dict[str, deque[tuple[float, Grid]]] = defaultdict(deque)  # waiting, by topic
        self._grid_stamps: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=2))  # the last two
        self._paths = PathQueue(self.transforms, self.fusion)
        self._gate = StampGate(self._rewind)
        self._outcomes: list[Outcome] = []
        self._grid_faults: dict[str, str] = {}  # by topic
        self._grid_frame = ""  # of the newest grid
        self._ticks = self._last_pose_tick = 0

    def add_grid(self, topic: str, grid: Grid, stamp: float) -> list[Outcome]:
        grid = grid.without(self._ignored_layers)
        if grid.layers:
            # Only a rolling grid shows the time: a map may have any stamp.
            last = max(self._grid_stamps[topic], default=None) if self.fusion.rolls(topic) else None
            self._gate.receive(topic, stamp, last, self._now, partial(self._take_grid, topic, grid, stamp))
        return self._advance()

    def add_transforms(self, transforms: Iterable[Transform], static: bool = False) -> list[Outcome]:
        for transform in transforms:
            deliver = partial(self.transforms.add, transform, static)
            if static:
                deliver()
            else:
                link = self.transforms.links.get(transform.child)
                self._receive(transform.child, transform.stamp, link, deliver)
        return self._advance()

    def add_odometry(self, transform: Transform, topic: str = "") -> list[Outcome]:
        """Odometry; or with `topic`, a localiser's pose, for where nothing else locates the robot."""

        def deliver() -> None:
            self.transforms.add_odometry(transform, topic)
            frame = self.fusion.frame if self.fusion else self._grid_frame
            self.transforms.choose_odometry(frame or transform.parent)

        self._receive(topic, transform.stamp, self.transforms.pose_topics.get(topic), deliver)
        return self._advance()

    def add_path(self, path: StampedPath, name: str | None = None) -> list[Outcome]:
        """A whole demonstration, which counts in or out of teach mode and is never cut."""
        self._outcomes += self._paths.add(path, self._dated(path.latest), name)
        return self._advance()

    def add_plan(self, plan: StampedPath) -> list[Outcome]:
        """A plan of Nav2's. Nothing is learned while the robot follows it."""
        if self._reads_poses:
            self._drive.autonomy.note_plan(self._dated(plan.stamp), plan)
        return self._advance()

    def add_command(self, twist: Twist) -> list[Outcome]:
        """A velocity command of Nav2's."""
        self._drive.autonomy.note_command(self._now, twist)
        return self._advance()

    def add_teleop(self, twist: Twist) -> list[Outcome]:
        """A person's velocity command, which Nav2's AssistedTeleop passes on as its own."""
        self._drive.autonomy.note_teleop(self._now, twist)
        return self._advance()

    def add_manual(self, twist: Twist) -> list[Outcome]:
        """A person's velocity command to a multiplexer, where it outranks Nav2's."""
        self._drive.autonomy.note_manual(self._now, twist)
        return self._advance()

    def add_costmap(self, topic: str, lethal: LethalCells | LethalPatch) -> list[Outcome]:
        """One of Nav2's live costmaps, or an update of the one on `topic`."""
        self._drive.obstacles.note(
            topic, self._dated(lethal.stamp) if self._reads_poses else -math.inf, lethal
        )
        return self._advance()

    def set_autonomous(self, on: bool, action: str = "") -> list[Outcome]:
        """Whether one of Nav2's actions has a goal under way."""
        self._drive.autonomy.note_goal(self._now, action, on)
        return self._advance()

    def set_assisted(self, on: bool) -> list[Outcome]:
        """Whether Nav2's AssistedTeleop is running."""
        self._drive.autonomy.note_assisted(self._now, on)
        return self._advance()

    def set_teaching(self, on: bool) -> list[Outcome]:
        return self._set_mode(on, self.takeovers)

    def set_takeovers(self, on: bool) -> list[Outcome]:
        """Whether takeovers are learned outside teach mode too."""
        return self._set_mode(self.teaching, on)

    def tick(self) -> list[Outcome]:
        """Call about once a second of real time, so that what waits in vain gets an end."""
        self._ticks += 1
        self._paths.tick()
        if self._ticks - self._last_pose_tick == SILENT_TICKS and self.fusion:
            self._close_drive()
        return self._advance()

    def flush(self) -> list[Outcome]:
        """No more is coming: settle everything that waits."""
        self._close_drive()
        self._outcomes += self._paths.take(math.inf, give_up=True)
        return self._advance()

    @property
    def has_goal(self) -> bool:
        """Whether Nav2 has a goal under way."""
        return bool(self._drive.autonomy.actions)

    @property
    def follows_tf(self) -> bool:
        """Whether poses come from TF, and not from odometry."""
        return self._drive.follows_tf

    @property
    def problem(self) -> str | None:
        """What stands in the way of learning from what is coming in, if anything."""
        if self._grid_faults or not self.fusion:
            return "; ".join(self._grid_faults.values()) or NO_GRID
        try:
            self.fusion.poses()
            ahead = max((link.stamps[-1] for link in self._streams().values()), default=0) - self._now
            if PATIENCE < ahead < math.inf and self._ticks - self._last_pose_tick < 2:
                return f"the robot's poses trail its other transforms: {clocks_differ(ahead)}"
            if self._reads_poses and not self._pose_links():
                if faults := self.transforms.second_parents():
                    return faults[0]
                frame = self.transforms.base or "base_link or base_footprint"
                return f"no pose has come: no odometry, pose topic or moving transform to {frame}"
            if self._reads_poses:
                self._drive.position(math.inf, by_odometry=not self.follows_tf)
        except MmpError as error:
            return str(error)
        return None

    @property
    def _reads_poses(self) -> bool:
        return self.teaching or self.takeovers

    def _set_mode(self, teaching: bool, takeovers: bool) -> list[Outcome]:
        if not self._reads_poses:
            self._drive.restart(self._now)
        elif teaching != self.teaching or not (teaching or takeovers):
            self._close_drive()
        self.teaching, self.takeovers, self._drive.only_takeovers = teaching, takeovers, not teaching
        return self._advance()

    # Time

    def _pose_links(self) -> list[Link]:
        return [link for link in (self.transforms.mover, self.transforms.odometry) if link]

    @property
    def _now(self) -> float:
        """The stamp of the newest pose."""
        return max((link.stamps[-1] for link in self._pose_links()), default=-math.inf)

    def _dated(self, stamp: float) -> float:
        """`stamp`, or now if it is missing or of another clock."""
        now = self._now
        return stamp if stamp and abs(stamp - now) < PATIENCE else now

    def _streams(self) -> dict[str, Link]:
        """The moving links between the robot and the world, by child or by topic."""
        transforms = self.transforms
        links = {link.child: link for link in transforms.to_world if not link.static}
        return links | {
            topic: link for topic, link in transforms.pose_topics.items() if link is transforms.odometry
        }

    def _settled(self, now: float) -> float:
        """The time up to which every stream that keeps pace has been heard."""
        # Many bases publish no odometry while they stand, so it is waited for only where it gives the poses.
        unused = self.transforms.odometry if self.follows_tf else None
        stamps = [link.stamps[-1] for link in self._streams().values() if link is not unused]
        stamps += [last[-1] for last in self._grid_stamps.values() if len(last) == 2]
        return min(stamp for stamp in [*stamps, now] if stamp > now - PATIENCE) - LAG

    def _receive(self, stream: str, stamp: float, link: Link | None, deliver: Delivery) -> None:
        if link is None or link in self._pose_links():
            self._last_pose_tick = self._ticks
        carries_robot = link is self.transforms.odometry or link in self.transforms.to_world
        last = link.stamps[-1] if link and carries_robot and len(link.stamps) > 1 else None
        self._gate.receive(stream, stamp, last, self._now, deliver)

    def _rewind(self, stream: str) -> None:
        """The clock has run back, as `stream` is the first to show."""
        self._close_drive()
        newest = {name: link.stamps[-1] for name, link in self._streams().items()}
        newest |= {
            topic: last[-1] for topic, last in self._grid_stamps.items() if last and self.fusion.rolls(topic)
        }
        self._grid_stamps.clear()
        self.transforms.forget_motion()
        self.fusion.forget_rolling()
        self._drive.restart(-math.inf)
        self._drive.autonomy.rewind()
        self._drive.obstacles.forget()
        self._gate.rewound({name: last for name, last in newest.items() if name != stream})

    # Acting on what has settled

    def _advance(self) -> list[Outcome]:
        now = self._now
        if self._reads_poses and now > -math.inf and self._ticks - self._last_pose_tick < SILENT_TICKS:
            self._follow_drive(self._settled(now))
        else:
            self._catch_up(math.inf)
        outcomes, self._outcomes = self._outcomes, []
        return outcomes

    def _follow_drive(self, until: float) -> None:
        if not self.fusion:  # the first grid serves the poses before it too
            for topic in [topic for topic, waiting in self._grids.items() if waiting]:
                if self._grids[topic][0][0] <= until:
                    self._lay_grids(topic, self._grids[topic][0][0])
        while self.fusion and (stamp := self._drive.next_stamp()) <= until and stamp < math.inf:
            self._catch_up(stamp)
            self._outcomes += self._drive.step()

    def _close_drive(self) -> None:
        if self._reads_poses:
            self._follow_drive(math.inf)
        self._catch_up(math.inf)
        if self.teaching and not self.fusion:
            self._outcomes += self._drive.skip_to(self._now, self.problem or NO_GRID)
        self._outcomes += self._drive.close()

    def _catch_up(self, stamp: float) -> None:
        for topic in self._grids:
            self._lay_grids(topic, stamp)
        self._outcomes += self._paths.take(stamp)

    def _take_grid(self, topic: str, grid: Grid, stamp: float) -> None:
        self._grid_stamps[topic].append(stamp)
        self._grids[topic].append((stamp, grid))
        self._grid_frame = grid.frame
        # Poses that lag far behind, or keep another clock, are not waited for.
        if stamp > self._now + PATIENCE:
            self._lay_grids(topic, math.inf)
        elif len(self._grids[topic]) * grid.nbytes > MAX_WAITING_BYTES:
            self._lay_grids(topic, self._grids[topic][0][0])

    def _lay_grids(self, topic: str, until: float) -> None:
        waiting = self._grids[topic]
        while waiting and waiting[0][0] <= until:
            stamp, grid = waiting.popleft()
            try:
                self.fusion.add(topic, grid, stamp)
                self._grid_faults.pop(topic, None)
            except MmpError as error:
                self._grid_faults[topic] = f"{topic}: {error}"
