"""What is wrong with a bag, once it has been played."""

from __future__ import annotations

from ..codecs.inputs import CLOUD, FIX, GRID, ODOMETRY, POSE, Input
from ..codecs.topics import is_planner_output
from ..grids.grid import unknown_layers
from ..words import listed
from .replay import Replay, is_odometry_frame
from .statistics import commonest_reasons

LONGEST_CONFLICT = 0.2  # share of a drive over which two publishers may contradict each other


def warnings(replay: Replay) -> list[str]:
    """What was lost or looks wrong."""
    statistics, found = replay.statistics, [*replay.bag.warnings, *replay.notes]
    for topic, count in replay.skipped.items():
        total, fault = replay.bag.topics[topic].messages, replay.first_faults[topic]
        found.append(f"{count:,} of {total:,} messages on {topic} were skipped: {fault}")
    if replay.clouds and replay.clouds.mapper.used:
        found += replay.clouds.warnings()
    if replay.fixes:
        found += replay.fixes.warnings()
    if statistics.demonstrations:  # or else these are among the problems
        found += statistics.faults_of_grids(replay.poses) + _faults_of_tf(replay)
    seen = {name for grids in statistics.grids.values() for name in grids.having}
    return found + unknown_layers(replay.options.ignored_layers, seen)


def problems(replay: Replay) -> list[str]:
    """Why the bag cannot be learned from; none if it can."""
    statistics, poses = replay.statistics, None if replay.given else replay.poses
    if conflicts := _conflicts(replay):
        return conflicts
    if statistics.demonstrations:
        return []
    if faults := _faults_of_tf(replay):
        return faults
    if replay.undecided:
        return [replay.undecided]
    if not replay.bag.topics:
        return ["the bag holds no messages"]
    if replay.fixes and not replay.given and (problem := replay.fixes.problem()):
        return [problem]
    of_grids = statistics.faults_of_grids(poses)
    of_poses = statistics.faults_of_poses(poses) if poses else []
    if missing := _missing(replay, of_poses):
        return missing + of_grids
    found = of_grids + (of_poses or commonest_reasons(statistics.rejections))
    return found or ["the poses jump about, and form no route"]


def _missing(replay: Replay, faults_of_poses: list[str]) -> list[str]:
    """What the user must supply: a grid, poses, or the map's frame."""
    statistics, world, missing = replay.statistics, replay.intake.transforms.world, []
    if not statistics.grids:
        missing += [_no_grid(replay), *faults_of_poses]
    if replay.given:
        return missing
    needs_map = replay.map or not (statistics.grids or replay.clouds)
    if not (replay.poses or statistics.paths):
        missing.append(_no_poses(replay))
    elif replay.poses and is_odometry_frame(world) and needs_map and not replay.options.map_frame:
        missing.append(f'the poses are in "{world}", which drifts: a --map needs --map-frame to lie in it')
    return missing


def _faults_of_tf(replay: Replay) -> list[str]:
    transforms, poses = replay.intake.transforms, replay.poses
    frames = [link.child for link in transforms.to_world]
    return transforms.second_parents() + (replay.statistics.faults_of_clocks(frames, poses) if poses else [])


def _conflicts(replay: Replay) -> list[str]:
    """Publishers that contradict each other for much of the drive leave none of it to be trusted."""
    transforms, poses, found = replay.intake.transforms, replay.poses, []
    if replay.given or not poses:
        return []
    for link in transforms.to_world:
        if link.conflict_seconds > LONGEST_CONFLICT * poses.seconds > 0:
            if link is not transforms.mover:
                found.append(f"{link.conflict}: stop one of the publishers")
            elif replay.intake.follows_tf:
                found.append(f"{link.conflict}: stop one of the publishers, or choose the poses with --odom")
    return found


def _no_grid(replay: Replay) -> str:
    if replay.clouds and (faults := replay.clouds.warnings()):
        return f"no cloud can be used: {faults[0]}"
    for topic, role in replay.roles.items():
        if role in (GRID, CLOUD):
            kind = "grid" if role is GRID else "cloud"
            return f"no {kind} on {topic} can be read: {replay.first_faults.get(topic, 'all are lost')}"
    outputs = ", ".join(filter(is_planner_output, _topics_of(replay, GRID)))
    aside = f" ({outputs} is a planner's output, which is never learned from)" if outputs else ""
    supply = "a GeoTIFF, on which its GPS fixes place the drive" if _topics_of(replay, FIX) else "one"
    return (
        f"there is no grid{aside}: record a PointCloud2, GridMap, FeatureGrid or OccupancyGrid; "
        f"--map can supply {supply}"
    )


def _no_poses(replay: Replay) -> str:
    odometry = _topics_of(replay, ODOMETRY) + _topics_of(replay, POSE)
    if len(odometry) > 1 and {ODOMETRY, POSE}.isdisjoint(replay.roles.values()):
        return f"there are poses on {' and '.join(odometry)}: pick one with --odom"
    if frames := [*replay.statistics.frames]:
        base = replay.intake.transforms.base or "base_link or base_footprint"
        return (
            f"there are no poses: no odometry, and TF does not move {base}. "
            f"Name the robot's frame with --base-frame; TF moves {listed(frames, 12)}"
        )
    return "there are no poses: record /tf, odometry or a pose topic, or paths on /demonstration"


def _topics_of(replay: Replay, role: Input) -> list[str]:
    return [name for name, topic in replay.bag.topics.items() if role.matches(name, topic.type)]
