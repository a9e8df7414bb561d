"""Scenes with exact relation labels, and the data sets that hold them."""

import importlib
from typing import TYPE_CHECKING, Any

from datagen.core.errors import RelcError

if TYPE_CHECKING:
    from datagen.builder import build
    from datagen.store.dataset import open_dataset as open

__all__ = ["RelcError", "build", "open"]
_HOMES = {"build": ("datagen.builder", "build"), "open": ("datagen.store.dataset", "open_dataset")}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `relc --help` and the core need neither pyarrow nor scipy.
    if name not in _HOMES:
        raise AttributeError(f"module 'datagen' has no attribute {name!r}")
    module, attribute = _HOMES[name]
    return getattr(importlib.import_module(module), attribute)
