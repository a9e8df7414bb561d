"""Users' mesh files as meshes, and the copy that a data set keeps of them."""

import hashlib
import logging
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from datagen.core.errors import RelcError, require
from datagen.core.files import replacing
from datagen.core.mesh import Mesh
from datagen.worlds.surfaces import look_alike, repaired, shaded

_FORMAT_1_SUFFIXES = (".obj", ".gltf", ".glb")
SUFFIXES = (*_FORMAT_1_SUFFIXES, ".ply", ".stl", ".fbx", ".dae", ".usd", ".usda", ".usdc", ".usdz", ".abc", ".blend")
OWN_APPEARANCE_SUFFIXES = (*_FORMAT_1_SUFFIXES, ".ply")
MAX_FACES = 500_000
MAX_BYTES = 200_000_000
_STORE_NAME, _STORED_ARRAYS = "meshes.npz", ("vertices", "normals", "faces", "face_paints")
_log = logging.getLogger("relc")
_SILENCE = logging.NullHandler()

Importer = Callable[[Path, str], tuple[np.ndarray, np.ndarray]]
"""From a file and its up axis, the vertices (V, 3), with z up, and the faces (F, 3) that Blender shows."""


def read_mesh(path: Path, up: str, importer: Importer | None, stored_digest: str | None = None) -> Mesh:
    """The geometry of a file with z up, scaled so that its longest side runs from -1 to 1.

    Blender decides what the file shows. Format 1 read files with trimesh, which numbers and rounds vertices in its own
    way. Its reading is kept where it shows the same, or where `stored_digest` says that a set was begun with it, so
    that such worlds give the same scenes as ever. Without Blender, `importer` is None, and it is the only reading.
    """
    import trimesh  # Slow to import, and absent on hosts that only train.

    require_mesh_file(path)
    if importer is None:
        _log.warning(f"Blender is not installed here, so {path} is read without it and may come out differently.")
        former = _read_as_format_1(path, up)
        require(former, f"The mesh {path} cannot be read without Blender, which installs with relc on Python 3.11.")
        assert former is not None
        return former

    surface = repaired(trimesh.Trimesh(*importer(path, up), process=False))
    require(has_volume(surface.vertices), f"The mesh {path} is flat. An object needs some thickness.")
    if up == "y" and path.suffix.lower() in (".ply", ".stl"):
        _log.info(f'Reading {path} with y up. Many such files have z up; for those, set up = "z".')
    mesh, former = shaded(surface), _read_as_format_1(path, up)
    if former and look_alike(former, mesh):
        return former
    if former and mesh_digest(former) == stored_digest:
        _log.warning(f"This set was begun with a wrong reading of {path}, and keeps it. A new --out reads it rightly.")
        return former
    return mesh


def require_mesh_file(path: Path) -> None:
    require(path.is_file(), f"The mesh {path} does not exist.")
    require(path.stat().st_size <= MAX_BYTES, f"The mesh {path} is larger than {MAX_BYTES // 10**6} MB. Simplify it.")


def mesh_digest(mesh: Mesh) -> str:
    return hashlib.sha256(mesh.vertices.round(6).tobytes() + mesh.faces.tobytes()).hexdigest()


def _read_as_format_1(path: Path, up: str) -> Mesh | None:
    import trimesh

    if path.suffix.lower() not in _FORMAT_1_SUFFIXES:
        return None
    logging.getLogger("trimesh").addHandler(_SILENCE)
    try:
        with np.errstate(all="ignore"):  # Scans often have normals that are not numbers.
            loaded = trimesh.load_mesh(path, skip_materials=True)
        if not (0 < len(loaded.faces) <= MAX_FACES and has_volume(loaded.vertices)):
            return None
    except Exception:  # trimesh's readers raise whatever a dialect that they lack leads to.
        return None
    surface = trimesh.Trimesh(loaded.vertices, loaded.faces)
    if up == "y":
        surface.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0)))
    return shaded(surface, mend_sharp=False)


def has_volume(vertices: np.ndarray) -> bool:
    if len(vertices) < 4:
        return False
    spread = np.linalg.svd(vertices - vertices.mean(0), compute_uv=False)
    return spread[-1] > 1e-6 * spread[0]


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
