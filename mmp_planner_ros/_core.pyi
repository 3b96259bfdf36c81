from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .grids import Geometry

_Floats = NDArray[np.float32]
_Doubles = NDArray[np.float64]
_Bytes = NDArray[np.uint8]
_Point = tuple[float, float]
_Pose = tuple[float, float, float]
_IsSet = Callable[[], bool] | None

def plan(
    cost: _Floats, drift: _Floats | None, start: _Point, goal: _Point, any_angle: bool, is_set: _IsSet, /
) -> tuple[_Doubles, float]: ...
def trace(points: _Doubles, rows: int, cols: int, /) -> tuple[NDArray[np.int64], _Doubles, _Doubles]: ...
def nav2_factors(allow_unknown: bool) -> _Floats: ...

class LearnedCostmap:
    def __init__(
        self,
        geometry: Geometry,
        cost: _Floats,
        drift: _Floats | None = None,
        neutral: float = 1,
        cheap: float = 1,
        expensive: float = 1,
    ) -> None: ...

class Navigator:
    def __init__(
        self,
        learned: LearnedCostmap,
        geometry: Geometry,
        nav2_cost: _Bytes,
        frame: _Pose,
        tolerance: float,
        allow_unknown: bool,
    ) -> None: ...
    def route(self, start: _Point, goal: _Point, is_set: _IsSet = None) -> _Doubles: ...
    def replan(self, nav2_cost: _Bytes, start: _Point, goal: _Point) -> _Doubles: ...
    def poses(self, route: _Doubles, goal_yaw: float, spacing: float) -> _Doubles: ...

def blend(
    learned: LearnedCostmap,
    geometry: Geometry,
    nav2_cost: _Bytes,
    max_level: int,
    window: tuple[int, int, int, int],
    frame: _Pose,
) -> _Bytes: ...
