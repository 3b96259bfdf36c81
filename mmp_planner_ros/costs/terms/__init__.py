"""The kinds of feature term. Each has a file, which also holds its JSON, and that is all a new kind needs."""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
