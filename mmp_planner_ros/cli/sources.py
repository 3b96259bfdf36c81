"""What the commands that read demonstrations share: the source flags, and the tally of verdicts."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..bags.topics import BagOptions
from ..demonstrations.demonstration import Demonstration, Verdict, by_kind
from ..errors import MmpError
from ..sources import read_demonstrations
from ..words import counted
from . import console

_REASONS_SHOWN = 6


def require_present(sources: Sequence[Path]) -> None:
    """Find a mistyped last source before an hour is spent on the first."""
    for source in sources:
        if not source.exists():
            raise MmpError(f"{source}: no such file or folder")


def demonstrations(
    sources: Sequence[Path], arguments: Namespace, verdicts: list[Verdict], doing: str = "reading"
) -> Iterator[Demonstration]:
    """Stream the sources' demonstrations. What reading itself rejects is added to `verdicts`."""
    require_present(sources)
    for source in sources:
        prefix = f"{source}: " if len(sources) > 1 else ""
        rejected: list[Verdict] = []
        for demonstration in read_demonstrations(
            source,
            paths=arguments.paths,
            map=arguments.map,
            options=BagOptions.from_arguments(arguments),
            on_verdict=rejected.append,
            progress=console.progress(f"{doing} {source}"),
        ):
            yield replace(
                demonstration,
                name=prefix + demonstration.name,
                site=getattr(arguments, "site", "") or demonstration.site,
            )
        verdicts += [replace(verdict, name=prefix + verdict.name) for verdict in rejected]


def tally(verdicts: Sequence[Verdict]) -> str:
    counts = Counter(verdict.outcome for verdict in verdicts)
    parts = [
        f"{counts[outcome]:,} {outcome}" for outcome in ("used", "trimmed", "rejected") if counts[outcome]
    ]
    return f"{counted(len(verdicts), 'demonstration')}: {', '.join(parts)}"


def reasons(verdicts: Sequence[Verdict], verbose: bool) -> list[str]:
    """One line for each kind of trouble, the commonest first; or every verdict."""
    if verbose:
        return [f"  {verdict}" for verdict in verdicts]
    troubled = [each for each in verdicts if each.reason and not (each.followed and each.outcome == "used")]
    kinds = by_kind(troubled)[:_REASONS_SHOWN]
    lines = [f"  {first}" + (f" (and {len(rest):,} like it)" if rest else "") for first, *rest in kinds]
    return [*lines, "  --verbose lists them all"] if len(troubled) > len(lines) else lines
