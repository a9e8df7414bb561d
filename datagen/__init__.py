"""Scenes with exact relation labels, and the data sets that hold them."""

from typing import TYPE_CHECKING

from datagen.core.errors import RelcError
from datagen.core.lazy import lazy_names

if TYPE_CHECKING:
    from datagen.builder import build
    from datagen.store.dataset import open_dataset as open

__all__ = ["RelcError", "build", "open"]
__getattr__ = lazy_names(__name__, {"build": "builder:build", "open": "store.dataset:open_dataset"})
