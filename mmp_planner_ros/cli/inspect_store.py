"""`mmp inspect` of a trainer's store."""

from __future__ import annotations

from argparse import Namespace

from ..demonstrations.polyline import length
from ..store.reader import Reader
from ..store.trips import Trip
from ..words import counted
from . import console
from .inspect_parts import Findings

_SHOWN = 20  # of the newest trips


def store(arguments: Namespace) -> Findings:
    reader = Reader(arguments.source)
    revision = reader.newest()
    files = {number: file for number in revision.numbers if (file := reader.trip_file(number))}
    trips = [Trip.of(number, file.frame, file.fields) for number, file in files.items()]
    model = reader.model(revision.model)
    facts = {
        "kind": "store",
        "demonstrations": len(trips),
        "metres": sum(length(trip.corners) for trip in trips),
        "layers": list(model.recipe.layers) if model else [],
        "trips": [
            {
                "number": each.number,
                "date": each.date,
                "site": each.site,
                "ends": each.corners[[0, -1]].tolist(),
            }
            for each in trips
        ],
        "problems": reader.damage,
    }
    lines = [f"{arguments.source}: a store of {counted(len(trips), 'trip')}, {facts['metres']:,.0f} m"]
    if model:
        lines.append(f"  Its model is by {model.method}, from {', '.join(model.recipe.layers) or 'no layer'}")
    newest, more = console.cut_short(trips[::-1], _SHOWN, arguments.verbose)
    lines += [f"  {trip.number}: {trip.when_and_where}" for trip in reversed(newest)]
    return facts, lines + more + [f"  {damage}" for damage in reader.damage]
