"""The answer to where a site lies in a grid."""

from typing import NamedTuple

from ..geometry import Pose


class Match(NamedTuple):
    """The pose of the site's frame in the grid's frame, or the reason why there is none."""

    pose: Pose | None
    reason: str = ""
    plausible: bool = True  # False if the grid is clearly another place


ELSEWHERE = Match(None, "the map shows another place", plausible=False)
CHANGED = Match(None, "the map fits the site only in part")
REPEATS = Match(None, "the site repeats itself, so the map fits it in more than one way")
TOO_LITTLE = Match(None, "too little of the site is in view")
