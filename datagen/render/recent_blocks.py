"""A bounded cache of Blender's data, so that memory does not grow with the number of a world's files."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import bpy

from datagen.render import cycles_engine


class RecentBlocks:
    """Blender's data blocks by name. At `most` names, the half that were used longest ago are removed."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._blocks: OrderedDict[str, list[Any]] = OrderedDict()

    def get(self, name: str, make: Callable[[str], list[Any]]) -> list[Any]:
        if name not in self._blocks:
            if len(self._blocks) == self._most:
                # Cycles would keep a removed material's textures, and take a new image at the same address for one.
                cycles_engine.forget_scene()
                oldest = [self._blocks.popitem(last=False)[1] for _ in range(self._most // 2)]
                bpy.data.batch_remove([block for blocks in oldest for block in blocks])
            self._blocks[name] = make(name)
        self._blocks.move_to_end(name)
        return self._blocks[name]
