"""Which plans differ between two models, and for better or worse."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..demonstrations.polyline import length, separation
from .evaluate import FOLLOWED, Evaluation, RouteScore


@dataclass(frozen=True, eq=False)
class Change:
    """One route, scored under the `other` model and under this one."""

    other: RouteScore
    route: RouteScore
    apart: float  # metres between the two plans

    @property
    def how(self) -> str:
        if self.route.followed != self.other.followed:
            return "now followed" if self.route.followed else "no longer followed"
        return "closer" if self.route.errors.learned < self.other.errors.learned else "further off"

    @property
    def longer(self) -> float:
        """By how many metres this model's plan is longer than the other's."""
        return length(self.route.planned) - length(self.other.planned)

    def to_dict(self) -> dict[str, Any]:
        errors = {"other": self.other.errors.learned, "learned": self.route.errors.learned}
        return {
            "name": self.route.name,
            "change": self.how,
            **errors,
            "apart": self.apart,
            "longer": self.longer,
        }


def changes(result: Evaluation, other: Evaluation) -> list[Change]:
    """The routes whose plans part, or that only one model follows; the worst loss first."""
    every = (
        Change(old, new, separation(old.planned, new.planned))
        for old, new in zip(other.routes, result.routes)
    )
    found = [
        each for each in every if each.apart > FOLLOWED / 2 or each.route.followed != each.other.followed
    ]
    return sorted(found, key=lambda each: each.other.errors.learned - each.route.errors.learned)
