"""Learn what ground costs from how people drive, and plan the same way."""

from importlib import import_module
from pkgutil import extend_path
from typing import Any

# Lets the generated `msg` and `srv` packages be found when this one is imported from the source tree.
__path__ = extend_path(__path__, __name__)

# Imported on first use, so that `mmp --help` does not wait for NumPy.
_HOMES = {
    "MmpError": "errors",
    "NoRouteError": "errors",
    "Geometry": "grids",
    "Grid": "grids",
    "Demonstration": "demonstrations.demonstration",
    "Route": "planning.search",
    "plan": "planning.search",
    "Model": "costs.model",
    "train": "learning.train",
    "evaluate": "evaluation.evaluate",
    "explain": "evaluation.explain",
    "load_model": "files.model_file",
    "save_model": "files.model_file",
    "load_scene": "files.scene",
    "save_scene": "files.scene",
    "read_demonstrations": "sources",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
