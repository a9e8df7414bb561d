"""Reads the files that a world names: meshes, HDRIs and floor pictures."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image
from scipy.spatial import ConvexHull

from datagen.core.errors import require
from datagen.core.mesh import Mesh, support_points
from datagen.core.pictures import read_picture
from datagen.worlds.assets import ASSETS_NAME, Arrays, Assets, Kind
from datagen.worlds.config import Shape, WorldConfig
from datagen.worlds.folders import ConfigFiles
from datagen.worlds.mesh_files import (
    OWN_APPEARANCE_SUFFIXES,
    SUFFIXES,
    has_volume,
    read_mesh,
    require_mesh_file,
    restore_meshes,
)
from datagen.worlds.surroundings import BLENDER_HDRIS, SHIPPED_FLOORS

_HULL_DIRECTIONS = 500  # A ball's hull then lies within 1% of its radius.
_MAX_FLOOR_SIDE = 2048
_log = logging.getLogger("relc")


class BlenderReader(Protocol):
    """`datagen.file_reader.FileReader` implements it."""

    @property
    def is_installed(self) -> bool: ...

    def triangles(self, path: Path, up: str) -> tuple[np.ndarray, np.ndarray]: ...

    def textured_mesh(self, path: Path, up: str) -> tuple[Arrays, list[str]]: ...

    def hdri(self, path: Path) -> Arrays: ...


@dataclass(frozen=True)
class BegunSet:
    """The data set that a command continues, and the settings in its manifest."""

    folder: Path = Path()
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def assets(self) -> Assets:
        return Assets(self.folder / ASSETS_NAME, self.settings.get("assets", {}))

    @property
    def kept_files(self) -> set[str]:
        return {*self.settings.get("meshes", ()), *(key.partition(":")[2] for key in self.assets.digests)}


def read_sources(
    world: WorldConfig, files: ConfigFiles, begun: BegunSet, blender: BlenderReader
) -> tuple[dict[str, Mesh], Assets]:
    """A recipe's `own_meshes` and `assets`. For a file that is gone, the copy that `begun` keeps is taken."""
    shapes, wanted = _shapes_by_file(world), _wanted_assets(world)
    if gone := [name for name in dict.fromkeys([*shapes, *(name for _, name in wanted)]) if files.is_only_kept(name)]:
        more = f" and {len(gone) - 1:,} more files" if len(gone) > 1 else ""
        _log.warning(f"Did not find {files.path(gone[0])}{more}. Using the copy that {begun.folder} keeps.")

    assets = Assets.temporary() if wanted else Assets()
    for kind, name in wanted:
        if name in gone and begun.assets.has(kind, name):
            arrays = begun.assets.read(kind, name)
        elif kind == "mesh":
            arrays = _read_textured(files.path(name), shapes[name].up, blender)
        else:
            require(files.path(name).is_file(), f"surroundings.{kind}s: {files.path(name)} does not exist.")
            arrays = blender.hdri(files.path(name)) if kind == "hdri" else _read_floor(files.path(name))
        assets.add(kind, name, arrays)

    meshes = {}
    for name, shape in shapes.items():
        if shape.is_own:
            meshes[name] = _hull(assets.read("mesh", name, "vertices", "length"), shape.unit)
        elif name in gone:
            meshes |= restore_meshes(begun.folder, [name])
        else:
            importer = blender.triangles if blender.is_installed else None
            meshes[name] = read_mesh(files.path(name), shape.up, importer, begun.settings.get("meshes", {}).get(name))
    return meshes, assets


def _shapes_by_file(world: WorldConfig) -> dict[str, Shape]:
    shapes: dict[str, Shape] = {}
    for shape in world.shapes.values():
        for name in (name for name in shape.designs if name.lower().endswith(SUFFIXES)):
            other = shapes.get(name, shape)
            is_alike = (other.appearance, other.unit) == (shape.appearance, shape.unit)
            require(is_alike, f"Two shapes have {name}, and differ in appearance or unit. Give one a copy of the file.")
            shapes[name] = shape
    return shapes


def _wanted_assets(world: WorldConfig) -> list[tuple[Kind, str]]:
    wanted: list[tuple[Kind, str]] = [("mesh", name) for name, shape in _shapes_by_file(world).items() if shape.is_own]
    if world.surroundings:
        wanted += [("hdri", name) for name in world.surroundings.hdris if name not in BLENDER_HDRIS]
        wanted += [("floor", name) for name in world.surroundings.floors if name not in SHIPPED_FLOORS]
    return list(dict.fromkeys(wanted))


def _read_textured(path: Path, up: str, blender: BlenderReader) -> Arrays:
    require(
        path.suffix.lower() in OWN_APPEARANCE_SUFFIXES,
        f'appearance = "own" reads {", ".join(OWN_APPEARANCE_SUFFIXES)}, and not {path}. Export it as glTF.',
    )
    require_mesh_file(path)
    arrays, warnings = blender.textured_mesh(path, up)
    require(has_volume(arrays["vertices"]), f"The mesh {path} is flat. An object needs some thickness.")
    for warning in warnings:
        _log.warning(f"The mesh {path} {warning}")
    return arrays


def _read_floor(path: Path) -> Arrays:
    picture = Image.fromarray(read_picture(path))
    picture.thumbnail((_MAX_FLOOR_SIDE, _MAX_FLOOR_SIDE))
    return {"pixels": np.array(picture)}


def _hull(arrays: Arrays, unit: float | None) -> Mesh:
    """A coarse convex hull with the mesh's bounding box. Its longest side is 2, or with `unit` its true length."""
    vertices = arrays["vertices"].astype(float)
    extent = np.ptp(vertices, axis=0) / 2
    outer = vertices[ConvexHull(vertices).vertices]
    extremes = outer[np.concatenate([outer.argmin(0), outer.argmax(0)])]
    corners = np.unique(np.concatenate([support_points(outer / extent, _HULL_DIRECTIONS) * extent, extremes]), axis=0)
    corners *= unit * arrays["length"] / 2 if unit else 1
    faces = ConvexHull(corners).simplices
    return Mesh(corners, np.zeros((0, 3)), faces, np.zeros(0, int))
