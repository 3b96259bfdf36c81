"""What a model keeps of the place where it was taught."""

from __future__ import annotations

import json
import threading
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from ...errors import MmpError
from ..geometry import Pose
from ..grid import OCCUPANCY, Grid
from .appearance import Appearance
from .match import TOO_LITTLE, Match
from .registration import register
from .walls import Walls

# For each grid that is still in use: where sites were found in it, and which sites already include it.
_lock = threading.Lock()
_matches: WeakKeyDictionary[Grid, WeakKeyDictionary[Site, dict[Pose, Match]]] = WeakKeyDictionary()
_included: WeakKeyDictionary[Grid, WeakSet[Site]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Site:
    """A place, in the frame of the first grid that showed it: its walls, or else its appearance."""

    kept: Walls | Appearance

    @classmethod
    def of(cls, grid: Grid) -> Site:
        site = cls(Walls.of(grid) if OCCUPANCY in grid.layers else Appearance.of(grid))
        _note_included(grid, site)
        return site

    def locate(self, grid: Grid, guess: Pose | None = None) -> Match:
        """Where the site lies in `grid`: exactly at `guess`, or else at the identity, if it has not moved."""
        guess = guess or Pose()
        with _lock:
            matches = _matches.setdefault(grid, WeakKeyDictionary()).setdefault(self, {})
        if guess not in matches:
            matches[guess] = match = self._match(grid, list(dict.fromkeys([guess, Pose()])))
            if match.pose is not None:
                matches.setdefault(match.pose, match)  # the caller's next guess
        return matches[guess]

    def _match(self, grid: Grid, guesses: list[Pose]) -> Match:
        if isinstance(self.kept, Appearance):
            return self.kept.match(grid, guesses)
        return register(self.kept, Walls.of(grid), guesses) if OCCUPANCY in grid.layers else TOO_LITTLE

    def including(self, grid: Grid, pose: Pose) -> Site:
        """The site with what `grid` adds or changes, given its `pose` there. Itself, if that is little."""
        if self in _included.get(grid, ()):  # trip after trip comes with the same map
            return self
        kept = self.kept.including(grid, pose)
        site = self if kept is self.kept else Site(kept)
        _note_included(grid, site)
        return site

    def to_json(self) -> dict[str, Any]:
        return dict(json.loads(self._text))

    @classmethod
    def from_json(cls, entry: Any) -> Site:
        try:
            return _parse(json.dumps(entry))
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, zlib.error) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise MmpError(f"the site's map is damaged: {cause}") from error

    @cached_property
    def _text(self) -> str:
        return json.dumps(self.kept.to_json())


def _note_included(grid: Grid, site: Site) -> None:
    with _lock:
        _included.setdefault(grid, WeakSet()).add(site)


@lru_cache(maxsize=4)  # a node reads a model again after every lesson, and its site is mostly the same
def _parse(text: str) -> Site:
    entry = json.loads(text)
    return Site(Walls.from_json(entry) if "walls" in entry else Appearance.from_json(entry))
