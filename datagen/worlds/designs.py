"""Shipped designs: lists of parts in `relc_assets/designs`, assembled into meshes."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from datagen.core.mesh import MAIN_PAINT, Mesh
from datagen.core.scene import Vector
from datagen.core.settings import from_plain, read_toml
from datagen.worlds import solids
from datagen.worlds.config import Color, Material
from relc_assets import ASSETS


@dataclass(frozen=True)
class Part:
    """Exactly one of the first eight fields gives the solid."""

    box: Vector | None = None  # Half-sides.
    ball: Vector | None = None  # Radii.
    cylinder: tuple[float, float] | None = None  # Radius and half-height.
    ring: tuple[float, float] | None = None  # Radius and thickness.
    lathe: tuple[tuple[float, float], ...] | None = None
    wrap: tuple[tuple[float, float, float, float], ...] | None = None
    tube: tuple[tuple[float, float, float], ...] | None = None
    sheet: tuple[float, float] | None = None  # Half-sides of a flat rectangle.
    at: Vector = (0.0, 0.0, 0.0)
    turn: Vector = (0.0, 0.0, 0.0)  # Degrees about x, then y, then z.
    bevel: float = 0.02
    segments: int = 20
    mirror: str = ""  # Axes across which the part is repeated.
    paint: str = MAIN_PAINT


@dataclass(frozen=True)
class Paint:
    """The fixed surface of a detail, such as a tyre or a handle."""

    color: Color
    material: Material = Material()


@functools.cache
def paints() -> dict[str, Paint]:
    return {name: from_plain(Paint, table) for name, table in read_toml(ASSETS / "paints.toml").items()}


@functools.cache
def shipped_designs() -> dict[str, tuple[Part, ...]]:
    return {
        name: tuple(from_plain(Part, part, name) for part in parts)
        for path in sorted((ASSETS / "designs").glob("*.toml"))
        for name, parts in read_toml(path).items()
    }


@functools.cache
def assemble(design: str) -> Mesh:
    pieces = [(part.paint, solid) for part in shipped_designs()[design] for solid in _placed(part)]
    names = tuple(dict.fromkeys(paint for paint, _ in pieces))
    vertices, normals, faces = zip(*(solid for _, solid in pieces), strict=True)
    starts = np.cumsum([0, *map(len, vertices[:-1])])
    return Mesh(
        np.concatenate(vertices),
        np.concatenate(normals),
        np.concatenate([indices + start for indices, start in zip(faces, starts, strict=True)]),
        np.repeat([names.index(paint) for paint, _ in pieces], [len(indices) for indices in faces]),
        names,
    )


def _placed(part: Part) -> Iterator[solids.Solid]:
    vertices, normals, faces = _solid(part)
    turn = Rotation.from_euler("xyz", part.turn, degrees=True).as_matrix().T
    vertices, normals = vertices @ turn + part.at, normals @ turn
    for signs in itertools.product(*((1, -1) if axis in part.mirror else (1,) for axis in "xyz")):
        yield vertices * signs, normals * signs, faces if np.prod(signs) > 0 else faces[:, ::-1]


def _solid(part: Part) -> solids.Solid:
    if part.box:
        return solids.box(np.array(part.box), min(part.bevel, 0.9 * min(part.box)))
    if part.ball:
        vertices, normals, faces = solids.ball(part.segments)
        normals = normals / part.ball
        return vertices * part.ball, normals / np.linalg.norm(normals, axis=1, keepdims=True), faces
    if part.cylinder:
        return solids.cylinder(*part.cylinder, min(part.bevel, 0.9 * min(part.cylinder)), part.segments)
    if part.ring:
        return solids.ring(*part.ring, part.segments)
    if part.lathe:
        return solids.lathe(np.array(part.lathe), part.segments)
    if part.tube:
        return solids.tube(np.array(part.tube), part.segments)
    if part.sheet:
        corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (*part.sheet, 0)
        return corners, np.tile((0.0, 0.0, 1.0), (4, 1)), np.array([(0, 1, 2), (0, 2, 3)])
    return solids.wrap(np.array(part.wrap))
