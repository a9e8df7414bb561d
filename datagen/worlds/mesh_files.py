"""Users' OBJ and glTF files as meshes."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from datagen.core.errors import RelcError, require
from datagen.core.files import replacing
from datagen.core.mesh import Mesh

SUFFIXES = (".obj", ".gltf", ".glb")
MAX_FACES = 500_000
MAX_BYTES = 200_000_000
_CREASE_DEGREES = 35
_STORE_NAME, _STORED_ARRAYS = "meshes.npz", ("vertices", "normals", "faces", "face_paints")


def read_mesh(path: Path, up: str) -> Mesh:
    """The geometry of a file with z up, scaled so that its longest side runs from -1 to 1."""
    import trimesh  # Slow to import, and absent on hosts that only train.

    require(path.is_file(), f"The mesh {path} does not exist.")
    require(path.stat().st_size <= MAX_BYTES, f"The mesh {path} is larger than {MAX_BYTES // 10**6} MB. Simplify it.")
    try:
        loaded = trimesh.load_mesh(path, skip_materials=True)
    except Exception as error:  # trimesh's readers raise whatever the damage leads to.
        raise RelcError(f"The mesh {path} cannot be read ({error}). Export it again as OBJ or glTF.") from error
    require(len(loaded.faces), f"The mesh {path} has no faces.")
    require(len(loaded.faces) <= MAX_FACES, f"The mesh {path} has more than {MAX_FACES:,} faces. Simplify it.")
    spread = np.linalg.svd(loaded.vertices - loaded.vertices.mean(0), compute_uv=False)
    require(spread[-1] > 1e-6 * spread[0], f"The mesh {path} is flat. An object needs some thickness.")

    whole = trimesh.Trimesh(loaded.vertices, loaded.faces)
    if up == "y":
        whole.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0)))
    whole.apply_translation(-whole.bounds.mean(0))
    whole.apply_scale(2 / whole.extents.max())
    creased = trimesh.graph.smooth_shade(whole, angle=np.radians(_CREASE_DEGREES), facet_minarea=None)
    faces = np.array(creased.faces)
    return Mesh(np.array(creased.vertices), np.array(creased.vertex_normals), faces, np.zeros(len(faces), int))


def store_meshes(folder: Path, meshes: Mapping[str, Mesh]) -> None:
    """Keeps them with a data set, so that more of its world can be rendered without the user's files."""
    arrays = {f"{name}:{key}": getattr(mesh, key) for name, mesh in meshes.items() for key in _STORED_ARRAYS}
    if arrays:
        with replacing(folder / _STORE_NAME) as partial, partial.open("wb") as file:
            np.savez_compressed(file, **arrays)


def restore_meshes(folder: Path, names: Sequence[str]) -> dict[str, Mesh]:
    if not names:
        return {}
    try:
        with np.load(folder / _STORE_NAME) as arrays:
            return {name: Mesh(*(arrays[f"{name}:{key}"] for key in _STORED_ARRAYS)) for name in names}
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
        remedy = "Repeat the 'relc datagen' command that made the data set."
        raise RelcError(f"{folder / _STORE_NAME} is missing or damaged. {remedy}") from error
