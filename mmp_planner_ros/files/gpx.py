"""GPX tracks and routes, as latitudes and longitudes by name."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..arrays import FloatArray
from ..errors import MmpError
from ..grids.earth import geo_library
from ..limits import MAX_GPX_BYTES, MAX_PATHS, require_within
from .atomic import write_atomically
from .reading import reading


def is_gpx(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".gpx"


def read_gpx(path: str | Path) -> dict[str, FloatArray]:
    """Each route, and each segment of each track: a logger starts one where it has lost its fix.

    A third column has the time in seconds, or NaN.
    """
    with reading(path, MAX_GPX_BYTES) as file:
        gpxpy = geo_library("gpxpy")
        try:
            document = gpxpy.parse(file.read_text(encoding="utf-8-sig", errors="replace").lstrip())
        except Exception as error:  # of whichever XML parser is installed
            raise MmpError(f"this is not valid GPX: {error}") from error
        lines = [(track.name, segment.points) for track in document.tracks for segment in track.segments]
        lines += [(route.name, route.points) for route in document.routes]
        require_within("paths in the file", len(lines), MAX_PATHS, "split the file")
        paths: dict[str, FloatArray] = {}
        for number, (given, points) in enumerate(lines, 1):
            name = " ".join((given or file.stem).split())
            while name in paths:
                name = f"{name} {number}"
            if points:
                paths[name] = np.array(
                    [(at.latitude, at.longitude, at.time and at.time.timestamp()) for at in points], float
                )
        if not paths:
            raise MmpError("there is no track or route" + (", only waypoints" if document.waypoints else ""))
    return paths


def write_gpx(path: str | Path, paths: Mapping[str, FloatArray]) -> None:
    """One track for each, to the millimetre."""
    gpx = geo_library("gpxpy.gpx")
    document = gpx.GPX()
    document.creator = "mmp_planner_ros"
    for name, degrees in paths.items():
        track = gpx.GPXTrack("".join(filter(str.isprintable, str(name))))
        track.segments.append(
            gpx.GPXTrackSegment([gpx.GPXTrackPoint(*at) for at in degrees.round(8).tolist()])
        )
        document.tracks.append(track)
    write_atomically(path, document.to_xml())
