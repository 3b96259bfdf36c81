"""Grids of named layers, and where they lie in the world."""

from .geometry import Geometry, Pose, Window
from .grid import COLOUR, ELEVATION, OCCUPANCY, Grid

__all__ = ["COLOUR", "ELEVATION", "OCCUPANCY", "Geometry", "Grid", "Pose", "Window"]
