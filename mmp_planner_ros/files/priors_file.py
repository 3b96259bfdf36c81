"""The YAML file of prior knowledge."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import yaml

from ..errors import MmpError, concerning
from ..grids import Grid
from ..grids.region import Region
from ..learning.priors.priors import Constraint, Priors
from ..learning.priors.terrains import Described, Sampled
from ..limits import MAX_COST_RATIO, MAX_PRIOR_ENTRIES, require_within
from .model_file import load_model
from .reading import Settings, number, quoted
from .scene import load_terrain

_KEYS = ("start", "weights", "poor_regions", "scene", "terrains", "constraints")
_PLACE_KEYS = {"at", "radius", "polygon"}
_AT_MOST = ("<=", "≤", "at most")
_COMPARISON = re.compile(r"(?: costs?)? ?(>=|≥|<=|≤|\bat least\b|\bat most\b) ?", re.IGNORECASE)
_WORDS = {"half": 0.5, "twice": 2.0} | {
    f"{word} times": float(ratio)
    for ratio, word in enumerate(("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 2)
}
_RATIO_LAST = re.compile(r"^([^*×]+?) ?[*×] ?([.,\d]+)$")
_MULTIPLE = re.compile(
    rf"(?:(?P<word>{'|'.join(_WORDS)}) |(?P<ratio>[-+.\d][-+.,\de]*) ?(?:\* ?|× ?|x |times |(?<= )))?"
    r"(?:as much as |what )?(?P<name>.+?)(?: does| costs?)?",
    re.IGNORECASE,
)


def load_priors(path: str | Path) -> Priors:
    """Read prior knowledge. The files that it names are relative to it."""
    settings = Settings(path)
    for key in settings.nodes:
        if key not in _KEYS:
            raise settings.error(key, f"is not a kind of prior knowledge; there are: {', '.join(_KEYS)}")
    start = load_model(settings.file("start")) if "start" in settings else None
    scene = load_terrain(settings.file("scene")) if "scene" in settings else None
    nodes = settings.nodes
    with concerning(str(path)):
        terrains = {name: _terrain(node, scene) for name, node in _mapping(nodes.get("terrains")).items()}
        return Priors(
            start=start,
            weights={name: _number(node) for name, node in _mapping(nodes.get("weights")).items()},
            poor_regions=[_region(node) for node in _items(nodes.get("poor_regions"))],
            terrains=terrains,
            constraints=[_constraint(node, [*terrains]) for node in _items(nodes.get("constraints"))],
        )


def _constraint(node: yaml.Node, terrains: list[str]) -> Constraint:
    """From "grass >= 2 * road", "grass costs at least twice road" or "road costs at most half grass"."""
    text = " ".join(_text(node).split())
    parts = _COMPARISON.split(text.rstrip(".")) if len(text) < 200 else []
    match = _MULTIPLE.fullmatch(_RATIO_LAST.sub(r"\2 * \1", parts[2])) if len(parts) == 3 else None
    if match is None:
        raise _error(
            node, f'write "grass costs at least twice road" or "grass >= 2 * road", not {quoted(text)}'
        )
    ratio = _WORDS[match["word"].lower()] if match["word"] else _number(node, match["ratio"] or "1")
    if not 1 / MAX_COST_RATIO <= ratio <= MAX_COST_RATIO:
        raise _error(
            node, f"a ratio must be from {1 / MAX_COST_RATIO:g} to {MAX_COST_RATIO:g}, not {ratio:g}"
        )
    left, right = (_terrain_name(node, name, terrains) for name in (parts[0], match["name"]))
    if parts[1].lower() in _AT_MOST:
        return Constraint(right, 1 / ratio, left, text)
    return Constraint(left, ratio, right, text)


def _terrain_name(node: yaml.Node, name: str, terrains: list[str]) -> str:
    """A terrain, in any letter case, or else one word that may be a layer's name."""
    known = name if name in terrains else {known.lower(): known for known in terrains}.get(name.lower())
    if known is None and number(name) is not None:
        raise _error(node, f"a constraint compares two terrains, and {name} is a number")
    if known is None and not re.fullmatch(r"[^\s*×]+", name):
        raise _error(
            node, f"{quoted(name)} is not among the terrains: {', '.join(terrains) or 'there are none'}"
        )
    return known or name


def _terrain(node: yaml.Node, scene: Grid | None) -> Described | Sampled:
    if not node.value or isinstance(node, yaml.ScalarNode):
        raise _error(node, "a terrain is a spot, {at: [x, y]}, or values of layers, such as {labels: 3}")
    if isinstance(node, yaml.MappingNode) and not _PLACE_KEYS & {key.lower() for key in _mapping(node)}:
        return Described({name: _number(value) for name, value in _mapping(node).items()})
    regions = [_region(item, spots=True) for item in _items(node)]
    if scene is None:
        raise _error(node, 'a terrain given by where it lies needs "scene", the scene in which it does')
    with concerning(_line(node)):
        return Sampled(scene, regions)


def _region(node: yaml.Node, spots: bool = False) -> Region:
    given = {key.lower(): value for key, value in _mapping(node).items()}
    if given.keys() == {"polygon"}:
        corners = [_point(corner) for corner in _items(given["polygon"])]
        if len(corners) < 3:
            raise _error(node, "a polygon needs at least three corners")
        return Region(np.array(corners))
    if spots and given.keys() == {"at"}:
        return Region(np.array([_point(given["at"])]))
    if given.keys() != {"at", "radius"} or _number(given["radius"]) <= 0:
        raise _error(node, "a region is {at: [x, y], radius: metres above 0} or {polygon: [[x, y], ...]}")
    return Region.disc(_point(given["at"]), _number(given["radius"]))


def _point(node: yaml.Node) -> list[float]:
    if not isinstance(node, yaml.SequenceNode) or len(node.value) != 2:
        raise _error(node, "a point is two numbers with decimal points and a comma between: [x, y]")
    return [_number(item) for item in node.value]


def _mapping(node: yaml.Node | None) -> dict[str, yaml.Node]:
    if node is None:
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise _error(node, "expected `name: value` here")
    require_within(f"entries from {_line(node)}", len(node.value), MAX_PRIOR_ENTRIES)
    entries: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if _text(key) in entries:
            raise _error(key, f"{quoted(_text(key))} is given twice")
        if value.tag.endswith(":null"):  # also what YAML makes of {slope: 0,5} and of {slope:5}
            raise _error(key, f"{quoted(_text(key))} has no value; write `name: 1.5`, with a decimal point")
        entries[_text(key)] = value
    return entries


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    """A list, or one item with no dash before it."""
    if not isinstance(node, yaml.SequenceNode):
        return [] if node is None else [node]
    require_within(f"entries from {_line(node)}", len(node.value), MAX_PRIOR_ENTRIES)
    return list(node.value)


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _error(node, "expected a single value here")
    return str(node.value).strip()


def _number(node: yaml.Node, text: str | None = None) -> float:
    text = text or _text(node)
    value = number(text)
    if value is None or abs(value) > 1e9:
        hint = "; write a decimal point" if "," in text else ""
        raise _error(node, f"expected a number of at most 1e9, not {quoted(text)}{hint}")
    return value


def _line(node: yaml.Node) -> str:
    return f"line {node.start_mark.line + 1}"


def _error(node: yaml.Node, complaint: str) -> MmpError:
    return MmpError(f"{_line(node)}: {complaint}")
