"""What the readers of users' files share: size limits, errors that name the file, and YAML settings."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from ..errors import MmpError, concerning
from ..limits import MAX_YAML_BYTES, require_within
from ..words import printable


@contextmanager
def reading(path: str | Path, max_bytes: float) -> Iterator[Path]:
    """Check that `path` is a file of at most `max_bytes`, and put its name before any error in the block."""
    file = Path(path)
    try:
        with concerning(path):
            if not file.is_file():
                raise MmpError("this is not a file" if file.exists() else "no such file")
            advice = "check that it is the right file, or split it"
            require_within("bytes in the file", file.stat().st_size, max_bytes, advice)
            yield file
    except UnicodeDecodeError as error:
        raise MmpError(f"{path}: this is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise MmpError(f"{path}: {error.strerror or error}") from error


def quoted(text: str) -> str:
    """A piece of a user's file, short and on one line, for a message."""
    shown = printable(text[:40])
    return f'"{shown}…"' if len(text) > 40 else f'"{shown}"'


class Settings:
    """A YAML file of `key: value` lines, with keys in any letter case.

    Values stay text until they are asked for as a type, as in map_server: YAML's own guesses would make
    text of `5e-2` and a number of the file name `2024`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.nodes: dict[str, yaml.Node] = {}
        with reading(path, MAX_YAML_BYTES) as file:
            for key, value in _entries(file.read_text(encoding="utf-8-sig", errors="replace")):
                name = key.value.strip().lower()
                if name in self.nodes:
                    raise MmpError(f"line {key.start_mark.line + 1}: {quoted(name)} is given twice")
                if not value.tag.endswith(":null"):
                    self.nodes[name] = value

    def __contains__(self, key: str) -> bool:
        return key in self.nodes

    def error(self, key: str, complaint: str) -> MmpError:
        line = f"line {self.nodes[key].start_mark.line + 1}: " if key in self else ""
        return MmpError(f"{self.path}: {line}{quoted(key)} {complaint}")

    def text(self, key: str) -> str:
        return self._scalar(key, self._node(key))

    def choice(self, key: str, choices: tuple[str, ...]) -> str:
        value = self.text(key)
        if value.lower() not in choices:
            raise self.error(key, f"must be one of {', '.join(choices)}, not {quoted(value)}")
        return value.lower()

    def number(self, key: str) -> float:
        return self._number(key, self._node(key))

    def pose(self, key: str) -> tuple[float, float, float]:
        node = self._node(key)
        if not isinstance(node, yaml.SequenceNode) or len(node.value) != 3:
            raise self.error(key, "must be three numbers with decimal points and commas between: [x, y, yaw]")
        x, y, yaw = (self._number(key, item) for item in node.value)
        return x, y, yaw

    def file(self, key: str) -> Path:
        """A file that exists. Its name is relative to this one."""
        file = self.path.parent / self.text(key)
        if not os.path.exists(file):  # noqa: PTH110 (Path.exists raises for a name that is too long)
            beside = file.name in (entry.name for entry in self.path.parent.iterdir())
            hint = f"; for the one beside this file, write {quoted(file.name)}" if beside else ""
            raise self.error(key, f"names {file}: no such file{hint}")
        return file

    def _node(self, key: str) -> yaml.Node:
        if key not in self:
            raise self.error(key, "is missing")
        return self.nodes[key]

    def _scalar(self, key: str, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self.error(key, "must be a single value")
        return str(node.value).strip()

    def _number(self, key: str, node: yaml.Node) -> float:
        text = self._scalar(key, node)
        value = number(text)
        if value is None:
            hint = "; write a decimal point" if "," in text else ""
            raise self.error(key, f"must be a number, not {quoted(text)}{hint}")
        return value


def number(text: str) -> float | None:
    """The finite number that `text` spells, if it does."""
    try:
        value = float(text.replace("−", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in text else None


def _entries(text: str) -> list[tuple[yaml.Node, yaml.Node]]:
    # map_server's parser takes tabs for spaces and passes over OpenCV's "%YAML:1.0"; PyYAML does neither.
    text = re.sub(r"(?m)^%YAML.*", "", text).replace("\t", " ")
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        raise MmpError(
            f"line {mark.line + 1 if mark else 1}: this is not valid YAML: {error.problem}"
        ) from error
    except yaml.YAMLError as error:
        raise MmpError("this is not a YAML file in UTF-8") from error
    except (RecursionError, ValueError, OverflowError) as error:  # endless nesting, or an impossible escape
        raise MmpError("this is not valid YAML") from error
    if isinstance(root, yaml.MappingNode) and all(isinstance(key, yaml.ScalarNode) for key, _ in root.value):
        return list(root.value)
    raise MmpError("expected a YAML file of `key: value` lines")
