"""Choosing what to read of a bag: topics are found by type, and options settle what is ambiguous."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum

from ..codecs.topics import is_planner_output
from ..errors import MmpError

GRID_TYPES = ("FeatureGrid", "GridMap", "OccupancyGrid")


@dataclass(frozen=True)
class BagOptions:
    """Each is needed only where a bag leaves a choice."""

    grids: tuple[str, ...] = ()  # topics to combine
    odometry: str | None = None  # a topic whose poses are taken in place of TF's
    base_frame: str | None = None
    namespace: str | None = None  # one robot's, of several


class Role(str, Enum):
    GRID = "grid"
    TF = "transforms"
    STATIC_TF = "static transforms"
    ODOMETRY = "odometry"
    DEMONSTRATION = "demonstrations"
    GOAL = "shows when Nav2 has a goal"
    COMMAND = "shows when Nav2 steers"
    PLAN = "shows when Nav2's plan is followed"


# The role of a topic that has one of these types, and whose name matches.
_ROLES = (
    (Role.STATIC_TF, ("TFMessage", "tfMessage"), r"(^|/)tf_static$"),
    (Role.TF, ("TFMessage", "tfMessage"), r"(^|/)tf$"),
    (Role.ODOMETRY, ("Odometry",), r""),
    (Role.GRID, GRID_TYPES, r""),
    (Role.DEMONSTRATION, ("Path",), r"(^|/)demonstrations?$"),
    (Role.PLAN, ("Path",), r"(^|/)(plan|received_global_plan|global_plan)$"),
    (Role.COMMAND, ("Twist", "TwistStamped"), r"(^|/)cmd_vel_nav$"),
    (Role.GOAL, ("GoalStatusArray",), r"(^|/)((navigate|follow)_\w+/_action|move_base)/status$"),
)


def choose_topics(
    types: Mapping[str, str], options: BagOptions, layers_of: Callable[[str], Collection[str]], has_map: bool
) -> dict[str, Role]:
    """The role of each topic to read, given their types. With `has_map`, the bag's own map is not."""
    roles = {topic: role for topic, name in types.items() if (role := _role(topic, name))}
    grids = [_named(topic, roles, Role.GRID) for topic in options.grids]
    odometry = [_named(options.odometry, roles, Role.ODOMETRY)] if options.odometry else []
    roles = _one_robot(roles, options.namespace)
    if refused := next(filter(is_planner_output, grids), None):
        raise MmpError(f"{refused} is a planner's output, and learning from it would feed back on itself")
    if not grids:
        found = [topic for topic in _having(roles, Role.GRID) if not is_planner_output(topic)]
        grids = _combinable(
            [t for t in found if not (has_map and types[t].endswith("/OccupancyGrid"))], layers_of
        )
    if not odometry:
        odometry = _having(roles, Role.ODOMETRY)
        usual = [topic for topic in odometry if _last_word(topic) == "odom"]
        odometry = (
            odometry if len(odometry) == 1 else usual if len(usual) == 1 and _having(roles, Role.TF) else []
        )
    others = {topic: role for topic, role in roles.items() if role not in (Role.GRID, Role.ODOMETRY)}
    return others | dict.fromkeys(grids, Role.GRID) | dict.fromkeys(odometry, Role.ODOMETRY)


def _role(topic: str, type_name: str) -> Role | None:
    kind = _last_word(type_name)
    return next((role for role, kinds, name in _ROLES if kind in kinds and re.search(name, topic)), None)


def _last_word(name: str) -> str:
    return name.rpartition("/")[2]


def _having(roles: Mapping[str, Role], role: Role) -> list[str]:
    return [topic for topic in roles if roles[topic] is role]


def _named(wanted: str, roles: Mapping[str, Role], role: Role) -> str:
    """The topic that an option names, with or without its leading slash."""
    candidates = _having(roles, role)
    for topic in candidates:
        if topic.strip("/") == wanted.strip("/"):
            return topic
    raise MmpError(f"there is no {role.value} topic {wanted}. The bag has: {', '.join(candidates) or 'none'}")


def _one_robot(roles: dict[str, Role], namespace: str | None) -> dict[str, Role]:
    """The topics of one namespace, and those at the root that it has no own version of, such as /map."""
    if not namespace or not namespace.strip("/"):
        if len(trees := _having(roles, Role.TF)) > 1:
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
    """Grids with different layers add to each other. Those with the same are rivals, of which `map` wins."""
    chosen: dict[str, set[str]] = {}
    maps = [topic for topic in topics if _last_word(topic) == "map"]
    for topic in [*maps, *(topic for topic in topics if topic not in maps)]:
        layers = set(layers_of(topic))
        rival = next((other for other in chosen if chosen[other] & layers), None)
        if rival is None:
            chosen[topic] = layers
        elif rival not in maps or topic in maps:
            layer = min(chosen[rival] & layers)
            raise MmpError(f'{rival} and {topic} both have the layer "{layer}": pick with --grid')
    return list(chosen)
