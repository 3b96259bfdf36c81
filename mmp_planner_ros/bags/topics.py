"""Choosing what to read of a bag: topics are found by type, and options settle what is ambiguous."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from ..codecs.inputs import GRID, INPUTS, ODOMETRY, POSE, TF, Input
from ..codecs.topics import is_planner_output
from ..errors import MmpError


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

    @classmethod
    def from_arguments(cls, arguments: Namespace) -> BagOptions:
        """From the flags of an `mmp` command."""
        return cls(
            tuple(arguments.grid),
            arguments.odom,
            arguments.base_frame,
            arguments.namespace,
            tuple(arguments.ignore_layer),
            arguments.map_frame,
            needs_grid=arguments.command != "extract",
        )


def choose_topics(
    types: Mapping[str, str], options: BagOptions, layers_of: Callable[[str], Collection[str]], has_map: bool
) -> dict[str, Input]:
    """The role of each topic to read, given their types. With `has_map`, the bag's own map is not."""
    roles = {topic: role for topic, name in types.items() for role in INPUTS if role.matches(topic, name)}
    grids = [_named(topic, _having(roles, GRID), "grid") for topic in options.grids]
    with_poses = [topic for topic, name in types.items() if name in (*ODOMETRY.types, *POSE.types)]
    odometry = [_named(options.odometry, with_poses, "odometry or pose")] if options.odometry else []
    roles = _one_robot(roles, options.namespace)
    if refused := next(filter(is_planner_output, grids), None):
        raise MmpError(f"{refused} is a planner's output, and learning from it would feed back on itself")
    if not grids:
        found = [topic for topic in _having(roles, GRID) if not is_planner_output(topic)]
        grids = _combinable(
            [t for t in found if not (has_map and types[t].endswith("/OccupancyGrid"))], layers_of
        )
    poses = []
    if not odometry:
        odometry = _only(_having(roles, ODOMETRY), ["odom"] if _having(roles, TF) else [])
        poses = _only(_having(roles, POSE), POSE.topics)
    others = {topic: role for topic, role in roles.items() if role not in (GRID, ODOMETRY, POSE)}
    return (
        others | dict.fromkeys(grids, GRID) | dict.fromkeys(odometry, ODOMETRY) | dict.fromkeys(poses, POSE)
    )


def _only(topics: list[str], usual: Collection[str]) -> list[str]:
    """The only topic, or the only one with a usual name; otherwise none."""
    choices = [topics, *([topic for topic in topics if _last_word(topic) == name] for name in usual)]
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


def _combinable(topics: list[str], layers_of: Callable[[str], Collection[str]]) -> list[str]:
    """Grids with different layers add to each other. Of those with the same, `map` wins."""
    chosen: dict[str, set[str]] = {}
    maps = [topic for topic in topics if _last_word(topic) == "map"]
    for topic in [*maps, *(topic for topic in topics if topic not in maps)]:
        layers = set(layers_of(topic))
        twin = next((other for other in chosen if chosen[other] & layers), None)
        if twin is None:
            chosen[topic] = layers
        elif twin not in maps or topic in maps:
            layer = min(chosen[twin] & layers)
            raise MmpError(f'{twin} and {topic} both have the layer "{layer}": pick with --grid')
    return list(chosen)
