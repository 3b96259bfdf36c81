"""Whether a grid shows a site that was seen before, and where."""

from .match import Match
from .site import Site

__all__ = ["Match", "Site"]
