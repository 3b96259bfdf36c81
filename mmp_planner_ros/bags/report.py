"""What a bag holds, what it would teach, and what stands in the way."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..codecs.inputs import CLOUD, FIX
from ..codecs.topics import is_planner_output
from ..demonstrations.demonstration import Demonstration, Verdict
from ..demonstrations.polyline import length
from ..errors import MmpError
from ..features.spec import FeatureSpec
from ..learning.example import prepare
from ..words import printable, table
from . import diagnosis
from .replay import Replay
from .statistics import commonest_reasons
from .topics import BagOptions

_VERDICTS_SHOWN = 10


@dataclass(frozen=True)
class BagReport:
    """`problems` stop all learning; `warnings` do not. Lengths are metres, and times seconds."""

    source: str
    format: str
    seconds: float
    topics: dict[str, dict[str, Any]]
    grids: dict[str, dict[str, Any]]
    poses: dict[str, Any] | None
    sensors: list[str]  # what was made of the clouds, the cameras and the GPS fixes
    frames: dict[str, str]  # each frame's parent
    features: list[str]
    demonstrations: int  # that can be learned from
    metres: float  # of those
    verdicts: list[Verdict]
    warnings: list[str]
    problems: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "bag", **vars(self), "verdicts": [verdict.to_dict() for verdict in self.verdicts]}

    def __str__(self) -> str:
        sections = {
            "Topics": self._topic_lines(),
            "Sensors": self.sensors,
            "Grids": self._grid_lines(),
            "Poses": self._pose_lines(),
            "Demonstrations": self._demonstration_lines(),
            "Warnings": self.warnings,
            "It would teach nothing, because": self.problems,
        }
        lines = [f"{self.source}: {self.format}, {self.seconds:.1f} s"]
        for title, section in sections.items():
            if body := [f"  {line}" for line in section]:
                lines += ["", title, *body]
        return "\n".join(map(printable, lines))

    def _topic_lines(self) -> Iterator[str]:
        rows = [
            (name, topic["type"], f"{topic['messages']:,}", topic["use"] or "")
            for name, topic in self.topics.items()
        ]
        yield from (line.removeprefix("  ") for line in table(rows, "<<><"))

    def _grid_lines(self) -> Iterator[str]:
        for topic, grid in self.grids.items():
            size = f"{grid['width']} × {grid['height']} cells of {grid['resolution']:g} m"
            yield f'{topic}: {size} in "{grid["frame"]}", {"moving" if grid["moves"] else "fixed"}'
            for name, layer in grid["layers"].items():
                aside = f"; left out, as {layer['left_out']}" if layer["left_out"] else ""
                yield f"  {name}: {layer['nan_share']:.0%} NaN{aside}"
        if self.features:
            yield f"features: {', '.join(self.features)}"

    def _pose_lines(self) -> Iterator[str]:
        if poses := self.poses:
            yield (
                f'{poses["messages"]:,} from {poses["source"]}, of "{poses["child"]}" in "{poses["frame"]}": '
                f"{poses['metres']:,.1f} m in {poses['stamps'][1] - poses['stamps'][0]:.1f} s"
            )
        if self.frames:
            yield f"roots of TF: {', '.join(sorted(set(self.frames.values()) - set(self.frames)))}"

    def _demonstration_lines(self) -> Iterator[str]:
        if self.verdicts:
            yield f"{self.demonstrations} of {len(self.verdicts)} are usable, {self.metres:,.0f} m in all"
        notable = [verdict for verdict in self.verdicts if verdict.outcome != "used"]
        yield from map(str, notable[:_VERDICTS_SHOWN])
        if len(notable) > _VERDICTS_SHOWN:
            yield f"and {len(notable) - _VERDICTS_SHOWN} more, which --json lists"


def inspect_bag(
    path: str | Path,
    *,
    paths: str | Path | None = None,
    map: str | Path | None = None,
    options: BagOptions = BagOptions(),  # noqa: B008 (immutable)
    progress: Callable[[float], None] | None = None,
) -> BagReport:
    """Read the bag as training would, and judge each demonstration without learning from it."""
    trial = _Trial()
    with Replay(path, map, options, paths) as replay:
        for outcome in replay.outcomes(progress):
            trial.verdicts.append(outcome if isinstance(outcome, Verdict) else trial.judge(outcome))
        usable = sum(verdict.outcome != "rejected" for verdict in trial.verdicts)
        problems = diagnosis.problems(replay)
        if not usable and not problems:
            problems = replay.statistics.faults_of_grids(replay.poses) + commonest_reasons(trial.verdicts)
        return BagReport(
            source=str(path),
            format="ROS 1 bag" if replay.bag.ros1 else "ROS 2 bag",
            seconds=max(replay.bag.end - replay.bag.start, 0) / 1e9,
            topics={
                name: {**topic._asdict(), "use": _use(name, replay)}
                for name, topic in replay.bag.topics.items()
            },
            grids={topic: grids.to_dict() for topic, grids in replay.statistics.grids.items()},
            poses=_poses(replay),
            sensors=[line for feed in (replay.clouds, replay.fixes) if feed for line in feed.summary()],
            frames={child: link.parent for child, link in replay.intake.transforms.links.items()},
            features=list(trial.spec.names),
            demonstrations=usable,
            metres=trial.metres,
            verdicts=trial.verdicts,
            warnings=[warning for warning in diagnosis.warnings(replay) if warning not in problems],
            problems=problems,
        )


class _Trial:
    """The checks that training makes of each demonstration, with features that grow as training's do."""

    def __init__(self) -> None:
        self.spec = FeatureSpec()
        self.verdicts: list[Verdict] = []
        self.metres = 0.0

    def judge(self, demonstration: Demonstration) -> Verdict:
        try:
            spec = self.spec.grown(demonstration.cropped().grid, demonstration.points)
            example = prepare(spec, demonstration)
        except MmpError as error:
            return Verdict(demonstration.name, "rejected", str(error))
        self.spec = spec
        self.metres += length(example.route) * example.features.geometry.resolution
        return example.verdict


def _use(topic: str, replay: Replay) -> str | None:
    if topic in replay.roles:
        return replay.roles[topic].use
    if CLOUD.matches(topic, kind := replay.bag.topics[topic].type):
        return "not used; --cloud adds it"
    if FIX.matches(topic, kind) and not replay.fixes:
        return "not used; with --map and a GeoTIFF, it places the drive"
    return "a planner's output: never learned from" if is_planner_output(topic) else None


def _poses(replay: Replay) -> dict[str, Any] | None:
    track = replay.poses
    if track is None or track.newest is None:
        return None
    sources = [
        topic or "odometry" for topic, other in replay.statistics.pose_topics.items() if other is track
    ]
    return {
        "source": replay.fixes.topic if replay.fixes else next(iter(sources), "TF"),
        "frame": track.newest.parent,
        "child": track.newest.child or replay.intake.transforms.base,
        "messages": track.messages,
        "stamps": [track.first, track.last],
        "metres": track.metres,
    }
