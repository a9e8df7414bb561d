"""Public names that load on first use, so that `relc --help` needs neither torch nor pyarrow."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any


def lazy_names(package: str, targets: Mapping[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for `package`. Each target is "module:attribute", relative to it."""

    def find(name: str) -> Any:
        if name not in targets:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module, attribute = targets[name].split(":")
        return getattr(importlib.import_module(f"{package}.{module}"), attribute)

    return find
