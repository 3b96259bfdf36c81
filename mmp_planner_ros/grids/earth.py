"""Frames that are fixed to the Earth: map projections in true metres, named by their EPSG codes."""

from __future__ import annotations

import re
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray
from ..errors import MmpError

WGS84 = 4326
SCALE_ERROR = 0.002  # by which a projection's metres may differ from the ground's; UTM's do by 0.001


def geo_library(name: str) -> Any:
    """A module of the extra `geo`."""
    try:
        return import_module(name)
    except ImportError as error:
        raise MmpError(
            f"GeoTIFF, GPX and latitudes need {name.partition('.')[0]}: pip install rasterio pyproj gpxpy"
        ) from error


def epsg_of(frame: str) -> int | None:
    """The code of a frame such as "epsg_32633"; None for a frame of the robot's."""
    found = re.fullmatch(r"epsg_(\d{4,6})", frame)
    return int(found[1]) if found else None


def utm_frame(latitude: float, longitude: float) -> str:
    return f"epsg_{(32601 if latitude >= 0 else 32701) + int((longitude + 180) // 6) % 60}"


def true_frame(epsg: int | None, latitude: float, longitude: float) -> str:
    """That projection if its axes run east and north in true metres there; otherwise the place's UTM zone."""
    pyproj = geo_library("pyproj")
    if epsg and pyproj.CRS(epsg).is_projected:
        geod = pyproj.Geod(ellps="WGS84")
        steps = [geod.fwd(longitude, latitude, azimuth, 100)[1::-1] for azimuth in (90, 0)]
        here, *ends = to_metres([(latitude, longitude), *steps], f"epsg_{epsg}") @ np.array([1, 1j])
        east, north = (np.array(ends) - here) / 100
        if abs(abs(east) - 1) < SCALE_ERROR and abs(north - 1j * east) < SCALE_ERROR:
            return f"epsg_{epsg}"
    return utm_frame(latitude, longitude)


def to_metres(degrees: ArrayLike, frame: str) -> FloatArray:
    """(n, 2) latitudes and longitudes → (x, y) in an Earth-fixed frame."""
    latitude, longitude = np.asarray(degrees, float).T
    if not ((np.abs(latitude) <= 90) & (np.abs(longitude) <= 360)).all():
        raise MmpError("a latitude lies outside ±90°, or a longitude outside ±360°; are the two swapped?")
    points = np.column_stack(_transformer(frame).transform(longitude.tolist(), latitude.tolist()))
    if not (np.abs(points) < 1e9).all():
        raise MmpError(f"latitude {latitude[0]:g}, longitude {longitude[0]:g} is far from the image")
    return points


def in_metres(points: FloatArray, frame: str) -> FloatArray:
    """Unlabelled points as (x, y). In an Earth-fixed frame they may be degrees, which their size shows."""
    if (epsg := epsg_of(frame)) is None or np.abs(points).max() > 360:
        return points
    area = geo_library("pyproj").CRS(epsg).area_of_use
    for degrees in points, points[:, ::-1]:
        latitude, longitude = degrees[0]
        near = (longitude - area.west + 3) % 360 <= (area.east - area.west) % 360 + 6
        if near and area.south - 1 <= latitude <= area.north + 1:
            return to_metres(degrees, frame)
    return points


def to_degrees(points: ArrayLike, frame: str) -> FloatArray:
    """(n, 2) points of an Earth-fixed frame → (latitude, longitude)."""
    x, y = np.asarray(points, float).T.tolist()
    return np.column_stack(_transformer(frame).transform(x, y, direction="INVERSE")[::-1])


@lru_cache(maxsize=8)
def _transformer(frame: str) -> Any:
    if (epsg := epsg_of(frame)) is None:
        raise MmpError("latitude and longitude need terrain that is placed on the Earth: give a GeoTIFF")
    return geo_library("pyproj").Transformer.from_crs(WGS84, epsg, always_xy=True)
