"""Choosing what to read of a bag: topics are found by type, and options settle what is ambiguous."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..codecs.inputs import CAMERA, CLOUD, FIX, GRID, IMAGE, INPUTS, ODOMETRY, POSE, SENSORS, TF, Input
from ..codecs.topics import camera_info_of, is_planner_output
from ..errors import MmpError
from ..files.geotiff import Aerial
from ..grids.grid import AERIAL_GRID, CLOUD_GRID, Grid
from ..grids.transforms import is_world_frame
from ..sensors.terrain import CloudSettings

First = Callable[[str, Input], Any]  # a topic's first message that can be decoded, or None


@dataclass(frozen=True)
class BagOptions:
    """Each is needed only where a source leaves a choice."""

    grids: tuple[str, ...] = ()  # topics to combine
    odometry: str | None = None  # a topic whose poses are taken in place of TF's
    base_frame: str | None = None
    namespace: str | None = None  # one robot's, of several
    ignored_layers: tuple[str, ...] = ()  # left out of every grid, a scene's too
    map_frame: str | None = None  # of a map from a file
    needs_grid: bool = True  # False where only the routes are wanted
    clouds: tuple[str, ...] = ()  # topics to make a grid of, even beside the bag's own
    cloud_settings: CloudSettings = CloudSettings()  # noqa: RUF009 (immutable)

    @classmethod
    def from_arguments(cls, arguments: Namespace) -> BagOptions:
        """From the flags of an `mmp` command."""
        given = {
            "resolution": arguments.cloud_resolution,
            "range": arguments.cloud_range,
            "robot_height": arguments.robot_height,
        }
        given = {name: value for name, value in given.items() if value is not None}
        return cls(
            grids=tuple(arguments.grid),
            odometry=arguments.odom,
            base_frame=arguments.base_frame,
            namespace=arguments.namespace,
            ignored_layers=tuple(arguments.ignore_layer),
            map_frame=arguments.map_frame,
            needs_grid=arguments.command != "extract",
            clouds=tuple(arguments.cloud),
            cloud_settings=CloudSettings(**given),
        )


def choose_topics(
    types: Mapping[str, str], options: BagOptions, first: First, map: Grid | Aerial | None
) -> dict[str, Input]:
    """The role of each topic to read, given their types. With a `map`, the bag's own is not read."""
    rows = (*INPUTS, *SENSORS, FIX)
    every = {topic: role for topic, name in types.items() for role in rows if role.matches(topic, name)}
    roles = _one_robot(every, options.namespace)
    chosen = {
        topic: role for topic, role in roles.items() if role not in (GRID, ODOMETRY, POSE, FIX, *SENSORS)
    }

    grids, clouds = _named_terrain(every, options)
    if not options.grids:
        found = [t for t in _having(roles, GRID) if not _is_replaced(t, types[t], bool(map), bool(clouds))]
        grids = _combinable([t for t in found if not is_planner_output(t)], first, options.ignored_layers)
    if not (clouds or grids or map):
        clouds = _scans(_having(roles, CLOUD), first)
    chosen |= dict.fromkeys(grids, GRID) | dict.fromkeys(clouds, CLOUD)
    if clouds:
        chosen |= _cameras(roles, first)

    if isinstance(map, Aerial):
        named = options.odometry and _named(options.odometry, _having(every, FIX), "NavSatFix")
        chosen |= dict.fromkeys([named] if named else _fixes(_having(roles, FIX)), FIX)
    elif options.odometry:
        with_poses = [topic for topic, name in types.items() if name in (*ODOMETRY.types, *POSE.types)]
        return chosen | {_named(options.odometry, with_poses, "odometry or pose"): ODOMETRY}
    odometry = _only(_having(roles, ODOMETRY), ["odom"] if _having(roles, TF) else [])
    poses = _only(_having(roles, POSE), POSE.topics)
    return chosen | dict.fromkeys(odometry, ODOMETRY) | dict.fromkeys(poses, POSE)


def _named_terrain(roles: Mapping[str, Input], options: BagOptions) -> tuple[list[str], list[str]]:
    """The grids and the clouds that the options name. `--grid` may name a cloud too."""
    if refused := next(filter(is_planner_output, options.grids), None):
        raise MmpError(f"{refused} is a planner's output, and learning from it would feed back on itself")
    named = [_named(topic, _having(roles, GRID) + _having(roles, CLOUD), "grid") for topic in options.grids]
    named += [_named(topic, _having(roles, CLOUD), "point cloud") for topic in options.clouds]
    return [t for t in named if roles[t] is GRID], [t for t in named if roles[t] is CLOUD]


def _is_replaced(topic: str, type_name: str, has_map: bool, has_clouds: bool) -> bool:
    """Whether a recorded grid gives way to `--map`, or to a grid that is made afresh from `--cloud`."""
    if has_map and (type_name.endswith("/OccupancyGrid") or _last_word(topic) == AERIAL_GRID):
        return True
    return has_clouds and _last_word(topic) == CLOUD_GRID


def _fixes(topics: list[str]) -> list[str]:
    chosen = _only(topics, FIX.topics)
    if topics and not chosen:
        raise MmpError(f"there are fixes on {' and '.join(topics)}: pick one with --odom")
    return chosen


def _scans(topics: list[str], first: First) -> list[str]:
    """One topic for each sensor: the densest in its frame, as filters only take points away.

    Clouds in a frame of the world count only where there are no others, since most are a mapper's sum.
    """
    topics = [topic for topic in topics if not is_planner_output(topic)]
    clouds = {topic: cloud for topic in topics if (cloud := first(topic, CLOUD))}
    topics = [topic for topic in topics if not (topic in clouds and clouds[topic].is_planar_scan)]
    clouds = {topic: cloud for topic, cloud in clouds.items() if topic in topics}
    by_frame = {clouds[t].frame: t for t in sorted(clouds, key=lambda topic: clouds[topic].xyz.size)}
    if on_robot := [topic for frame, topic in by_frame.items() if not is_world_frame(frame)]:
        return on_robot
    return sorted(clouds or topics, key=lambda topic: ("map" in topic.lower(), topic))[:1]


def _cameras(roles: Mapping[str, Input], first: First) -> dict[str, Input]:
    """For each calibration, one topic of colour images."""
    images: dict[str, str] = {}
    for topic in _having(roles, IMAGE):
        if (info := camera_info_of(topic)) in roles and info not in images and (image := first(topic, IMAGE)):
            with suppress(MmpError):
                image.pixels()
                images[info] = topic
    return dict.fromkeys(images, CAMERA) | dict.fromkeys(images.values(), IMAGE)


def _only(topics: list[str], usual: Collection[str]) -> list[str]:
    """The only topic, or the only one with a usual name; otherwise none."""
    choices = [topics, *([topic for topic in topics if f"/{topic}".endswith(f"/{name}")] for name in usual)]
    return next((choice for choice in choices if len(choice) == 1), [])


def _last_word(name: str) -> str:
    return name.rpartition("/")[2]


def _having(roles: Mapping[str, Input], role: Input) -> list[str]:
    return [topic for topic in roles if roles[topic] is role]


def _named(wanted: str, candidates: list[str], kind: str) -> str:
    """The topic that an option names, with or without its leading slash."""
    for topic in candidates:
        if topic.strip("/") == wanted.strip("/"):
            return topic
    raise MmpError(f"there is no {kind} topic {wanted}. The bag has: {', '.join(candidates) or 'none'}")


def _one_robot(roles: dict[str, Input], namespace: str | None) -> dict[str, Input]:
    """The topics of one namespace, and those at the root that it has no own version of, such as /map."""
    if not namespace or not namespace.strip("/"):
        if len(trees := _having(roles, TF)) > 1:
            raise MmpError(f"there are several robots ({', '.join(trees)}): pick one with --namespace")
        return roles
    prefix = namespace.strip("/") + "/"
    own = {
        topic.lstrip("/").removeprefix(prefix): topic
        for topic in roles
        if topic.lstrip("/").startswith(prefix)
    }
    if not own:
        raise MmpError(
            f"there are no grids or poses under /{prefix}. The bag has: {', '.join(roles) or 'none'}"
        )
    shared = [topic for topic in roles if "/" not in (name := topic.lstrip("/")) and name not in own]
    return {topic: roles[topic] for topic in [*own.values(), *shared]}


def _combinable(topics: list[str], first: First, ignored_layers: Collection[str]) -> list[str]:
    """Grids with different layers add to each other. Of those with the same, `map` wins."""
    chosen: dict[str, set[str]] = {}
    maps = [topic for topic in topics if _last_word(topic) == "map"]
    for topic in [*maps, *(topic for topic in topics if topic not in maps)]:
        stamped = first(topic, GRID)
        layers = set(stamped[0].without(ignored_layers).layers if stamped else ())
        if _last_word(topic) == CLOUD_GRID:  # whose layers give way to those of any other grid
            layers = set()
        twin = next((other for other in chosen if chosen[other] & layers), None)
        if twin is None:
            chosen[topic] = layers
        elif twin not in maps or topic in maps:
            layer = min(chosen[twin] & layers)
            raise MmpError(f'{twin} and {topic} both have the layer "{layer}": pick with --grid')
    return list(chosen)
