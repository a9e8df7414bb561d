"""Blender's importers, in a process of their own."""

import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from datagen.core.errors import RelcError, RenderFailure
from datagen.workers import BlenderProcess
from datagen.worlds.assets import Arrays


class FileReader:
    """Its process starts with the first file, and ends with `close`."""

    def __init__(self) -> None:
        self._process: BlenderProcess | None = None

    @property
    def is_installed(self) -> bool:
        return bool(importlib.util.find_spec("bpy"))

    def triangles(self, path: Path, up: str) -> tuple[np.ndarray, np.ndarray]:
        return self._read("mesh", "import_triangles", path, up)

    def textured_mesh(self, path: Path, up: str) -> tuple[Arrays, list[str]]:
        return self._read("mesh", "import_textured", path, up)

    def hdri(self, path: Path) -> Arrays:
        return {"light": self._read("HDRI", "read_hdri", path)}

    def close(self) -> None:
        if self._process:
            self._process.close()

    def _read(self, what: str, method: str, path: Path, *arguments: Any) -> Any:
        self._process = self._process or BlenderProcess()
        try:
            return self._process.call(method, path.absolute(), *arguments)
        except RelcError as error:
            raise RelcError(f"The {what} {path} cannot be read. {error}") from None
        except RenderFailure:
            raise RelcError(f"The {what} {path} cannot be read. Blender fails on it. Export it again.") from None
