"""Mesh files to triangles, by Blender's own importers."""

import codecs
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import bpy  # isort: skip. It makes bmesh importable.
import bmesh
import numpy as np

from datagen.core.errors import RelcError, require
from datagen.worlds.mesh_files import MAX_FACES

_WELD_DISTANCE = 1e-6  # Of the longest side.
_Z_UP = {"forward_axis": "Y", "up_axis": "Z"}


def _axes(up: str) -> dict[str, str]:
    return _Z_UP if up == "z" else {"forward_axis": "NEGATIVE_Z", "up_axis": "Y"}


_IMPORTERS: dict[str, Callable[[str, str], object]] = {
    ".obj": lambda path, up: bpy.ops.wm.obj_import(filepath=path, **_axes(up)),
    ".ply": lambda path, up: bpy.ops.wm.ply_import(filepath=path, **_axes(up)),
    ".stl": lambda path, up: bpy.ops.wm.stl_import(filepath=path, **_axes(up)),
    **dict.fromkeys(
        (".gltf", ".glb"), lambda path, _: bpy.ops.import_scene.gltf(filepath=path, disable_bone_shape=True)
    ),
    ".fbx": lambda path, _: bpy.ops.wm.fbx_import(filepath=path),
    ".dae": lambda path, _: bpy.ops.wm.collada_import(filepath=path),
    ".abc": lambda path, _: bpy.ops.wm.alembic_import(filepath=path, as_background_job=False),
    **dict.fromkeys(
        (".usd", ".usda", ".usdc", ".usdz"),
        lambda path, _: bpy.ops.wm.usd_import(filepath=path, import_materials=False),
    ),
    ".blend": lambda path, _: bpy.ops.wm.open_mainfile(filepath=path, load_ui=False, use_scripts=False),
}


def import_file(path: Path, up: str) -> None:
    """Makes the file all that Blender holds."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    try:
        _IMPORTERS[path.suffix.lower()](str(path), up)
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[-1].removeprefix("Error: ").rstrip(".")
        raise RelcError(f"Blender says: {cause}. Export it again as OBJ or glTF.") from None


def import_triangles(path: Path, up: str) -> tuple[np.ndarray, np.ndarray]:
    """Vertices (V, 3) with z up, and faces (F, 3), of all that Blender shows of the file. Equal vertices are welded."""
    with tempfile.TemporaryDirectory() as folder:
        if path.suffix.lower() == ".obj":  # Blender skips a line that starts with a byte order mark.
            content, path = path.read_bytes(), Path(folder) / "mesh.obj"
            path.write_bytes(content.removeprefix(codecs.BOM_UTF8))
        import_file(path, up)
    whole = bmesh.new()
    try:
        for mesh, matrix in shown_meshes():
            mesh.transform(matrix)
            whole.from_mesh(mesh)
        require(len(whole.faces), "It has no faces, or is damaged.")
        points = np.array([vertex.co for vertex in whole.verts])
        require(np.isfinite(points).all(), "It has a vertex that is not a number.")
        # This also drops the second copy of a polygon, before the two can be split along different diagonals.
        bmesh.ops.remove_doubles(whole, verts=whole.verts, dist=_WELD_DISTANCE * np.ptp(points, axis=0).max())
        whole.verts.index_update()
        vertices = np.array([vertex.co for vertex in whole.verts], float)
        faces = np.array([[loop.vert.index for loop in triangle] for triangle in whole.calc_loop_triangles()], int)
    finally:
        whole.free()
    if up == "z" and path.suffix.lower() in (".gltf", ".glb"):  # Its importer always takes y for up.
        vertices = vertices[:, [0, 2, 1]] * (1, 1, -1)
    return vertices, faces.reshape(-1, 3)


def shown_meshes() -> Iterator[tuple[Any, Any]]:
    """A copy of every visible surface, with instances, modifiers and poses applied, and its matrix into the world."""
    triangles = 0
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        # A curve or a text shows up again as an instance of its mesh.
        if instance.object.type != "MESH" or instance.object.hide_render or not instance.show_self:
            continue
        mesh = instance.object.data.copy()
        triangles += len(mesh.loops) - 2 * len(mesh.polygons)
        require(triangles <= MAX_FACES, f"It has more than {MAX_FACES:,} faces. Simplify it.")
        yield mesh, instance.matrix_world.copy()
