"""A mesh file with its materials and textures, as plain arrays that `datagen.render.textured_meshes` rebuilds.

| Array | Content |
|---|---|
| vertices (V, 3), faces (F, 3) | With z up, centred, and the longest side from -1 to 1 |
| length () | The longest side in the file's own units |
| normals (3F, 3), uv:NAME (3F, 2), color:NAME (3F, 4) | For each corner of each face |
| face_materials (F,), materials | Indices into a JSON list of shader graphs |
| image:N | The bytes of a texture's file |
"""

import codecs
import io
import json
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import bpy
import numpy as np
from PIL import Image

from datagen.core.errors import RelcError, require
from datagen.core.files import is_file
from datagen.render.mesh_import import import_file, shown_meshes
from datagen.render.shader_graphs import describe_graph, vertex_color_material
from datagen.worlds.assets import Arrays

_MAX_TEXTURE_SIDE = 2048
_CREASE = np.radians(35)
_TEXTURE_FOLDERS = (".", "textures", "../textures", "../materials/textures")  # Where exporters and archives put them.


def import_textured(path: Path, up: str) -> tuple[Arrays, list[str]]:
    """The arrays, and warnings that each continue the sentence "The mesh ..."."""
    warnings: list[str] = []
    homes = [path.parent]
    with tempfile.TemporaryDirectory() as scratch:
        if path.suffix.lower() == ".obj":
            homes = _copy_obj(path, Path(scratch), warnings)
            import_file(Path(scratch) / "mesh.obj", up)
            for image in bpy.data.images:  # Blender has looked for each beside the copy.
                if Path(image.filepath_raw).is_absolute() and not is_file(Path(image.filepath_raw)):
                    image.filepath_raw = os.path.relpath(image.filepath_raw, scratch)
        else:
            import_file(path, up)
    materials: list[Any] = []
    parts = [_part(mesh, np.array(matrix), materials) for mesh, matrix in list(shown_meshes()) if mesh.polygons]
    require(parts, "It has no faces, or is damaged.")
    arrays = _joined(parts)
    if up == "z" and path.suffix.lower() in (".gltf", ".glb"):  # Its importer always takes y for up.
        arrays |= {key: arrays[key][:, [0, 2, 1]] * (1, 1, -1) for key in ("vertices", "normals")}
    _normalise(arrays)

    if any(name.startswith("color:") for name in arrays):
        materials = [material or vertex_color_material() for material in materials]
    if not any(materials):
        warnings.append('has no material, so it is gray. Give it one, or set appearance = "painted".')
    images: list[Any] = []
    graphs = [material and describe_graph(material, images) for material in materials]
    has_coordinates = any(name.startswith("uv:") for name in arrays)
    require(has_coordinates or not images, "It has a texture, but no texture coordinates. Export it with its UV map.")
    arrays["materials"] = np.frombuffer(json.dumps(graphs).encode(), np.uint8)
    for index, image in enumerate(images):
        arrays[f"image:{index}"] = np.frombuffer(_texture_file(image, homes), np.uint8)
    return arrays, warnings


def _copy_obj(path: Path, scratch: Path, warnings: list[str]) -> list[Path]:
    """Writes mesh.obj, and all its material files as mesh.mtl. Returns the folders that they came from.

    Blender goes on without a material file that it cannot find, and skips a line that starts with a byte order mark.
    """
    content, libraries = path.read_bytes().removeprefix(codecs.BOM_UTF8), []
    for line in dict.fromkeys(_arguments(b"mtllib", content)):
        for name in [line] if _find(line.strip('"'), [path.parent]) or line.lower().count(".mtl") < 2 else line.split():
            found = _find(name.strip('"'), [path.parent])
            libraries.append(found or _missing(f"Its material file {name} is missing from {path.parent}."))
    libraries = libraries or list(filter(None, [_find(f"{path.stem}.mtl", [path.parent])]))
    definitions = b"\n".join(library.read_bytes().removeprefix(codecs.BOM_UTF8) for library in libraries)
    defined, used = (_arguments(*each) for each in ((b"newmtl", definitions), (b"usemtl", content)))
    if undefined := sorted(set(used) - set(defined)):
        warnings.append(f"uses the material {undefined[0]!r}, which no material file defines. That part is gray.")
    head = b"mtllib mesh.mtl\n"
    if len(defined) == 1:  # Some scanners leave out usemtl.
        head += b"usemtl " + os.fsencode(defined[0]) + b"\n"
    (scratch / "mesh.mtl").write_bytes(definitions + b"\n")
    (scratch / "mesh.obj").write_bytes(head + re.sub(rb"(?m)^[ \t]*mtllib\b.*", b"", content))
    return [*(library.parent for library in libraries), path.parent]


def _arguments(keyword: bytes, content: bytes) -> list[str]:
    lines = re.findall(rb"(?m)^[ \t]*" + keyword + rb"[ \t]+(\S.*)", content)
    return [line.strip().decode(errors="surrogateescape") for line in lines]


def _missing(message: str) -> Path:
    raise RelcError(f'{message} Restore it, or set appearance = "painted".')


def _find(name: str, homes: Sequence[Path]) -> Path | None:
    """The file that a mesh means, though it was saved on another machine or where letter case does not matter."""
    written = PurePosixPath(name.replace("\\", "/"))
    candidates = [(home, written) for home in homes]
    candidates += [(home, PurePosixPath(folder, written.name)) for home in homes for folder in _TEXTURE_FOLDERS]
    for path, relative in candidates:
        for part in relative.parts:
            if not os.path.exists(path / part) and os.path.isdir(path):  # noqa: PTH110, PTH112 (They never raise.)
                part = next((each.name for each in sorted(path.iterdir()) if each.name.lower() == part.lower()), part)
            path /= part
        if is_file(path):
            return path
    return None


def _texture_file(image: Any, homes: Sequence[Path]) -> bytes:
    """The texture as a PNG or JPEG file of 8 bits and a bounded size."""
    name = image.filepath_raw.removeprefix("//") or image.name
    if image.packed_file:
        content = image.packed_file.data
    else:
        found = _find(name, homes) or _find(unquote(name), homes)
        content = (found or _missing(f"Its texture {name} is missing.")).read_bytes()
    try:
        picture: Image.Image = Image.open(io.BytesIO(content))
        picture.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise RelcError(f"Its texture {name} is not a picture that can be read. Save it as PNG or JPEG.") from None
    if picture.format in ("PNG", "JPEG") and picture.mode in ("RGB", "RGBA") and max(picture.size) <= _MAX_TEXTURE_SIDE:
        return content
    if picture.mode.startswith("I"):  # Pillow clips 16-bit gray instead of scaling it.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail((_MAX_TEXTURE_SIDE, _MAX_TEXTURE_SIDE))
    picture.save(buffer := io.BytesIO(), "png", compress_level=3)
    return buffer.getvalue()


def _part(mesh: Any, matrix: np.ndarray, materials: list[Any]) -> Arrays:
    """One object's arrays in the world's frame. The materials that it uses are added to `materials`."""
    if not mesh.has_custom_normals:
        mesh.shade_smooth()
        mesh.set_sharp_from_angle(angle=_CREASE)
    corners = _values(mesh.loop_triangles, "loops", 3, np.int32)
    corners = (corners if np.linalg.det(matrix) > 0 else corners[:, ::-1]).ravel()
    vertex_of_corner = _values(mesh.loops, "vertex_index", 1, np.int32)[corners, 0]
    used, faces = np.unique(vertex_of_corner, return_inverse=True)

    slots = [material and material.original for material in mesh.materials] or [None]
    slot_of_face = _values(mesh.loop_triangles, "material_index", 1, np.int32)[:, 0].clip(0, len(slots) - 1)
    materials.extend(dict.fromkeys(slots[slot] for slot in np.unique(slot_of_face) if slots[slot] not in materials))
    arrays = {
        "vertices": _values(mesh.vertices, "co", 3)[used] @ matrix[:3, :3].T + matrix[:3, 3],
        "faces": faces.reshape(-1, 3),
        "normals": _values(mesh.corner_normals, "vector", 3)[corners] @ np.linalg.pinv(matrix[:3, :3]),
        "face_materials": np.array([materials.index(each) if each in materials else 0 for each in slots])[slot_of_face],
    }
    for layer in mesh.uv_layers:
        arrays[f"uv:{layer.name}"] = _values(layer.uv, "vector", 2)[corners]
    for layer in mesh.color_attributes:
        colors = _values(layer.data, "color", 4).astype(np.float16)
        arrays[f"color:{layer.name}"] = colors[corners if layer.domain == "CORNER" else vertex_of_corner]
    return arrays


def _values(collection: Any, name: str, width: int, dtype: type = np.float32) -> np.ndarray:
    values: np.ndarray = np.empty((len(collection), width), dtype)
    collection.foreach_get(name, values.ravel())
    return values


def _joined(parts: list[Arrays]) -> Arrays:
    """A part that lacks another's layer gets ones for it, which as a colour change nothing."""
    starts = np.cumsum([0, *(len(part["vertices"]) for part in parts[:-1])])
    parts = [part | {"faces": part["faces"] + start} for part, start in zip(parts, starts, strict=True)]
    examples = {name: array for part in parts for name, array in part.items()}
    return {
        name: np.concatenate(
            [part[name] if name in part else np.ones((part["faces"].size, like.shape[1]), like.dtype) for part in parts]
        )
        for name, like in examples.items()
    }


def _normalise(arrays: Arrays) -> None:
    vertices, normals = arrays["vertices"], np.nan_to_num(arrays["normals"])
    require(np.isfinite(vertices).all(), "It has a vertex that is not a number.")
    arrays["length"] = length = np.array(np.ptp(vertices, axis=0).max())
    require(length > 0, "It has no faces, or is damaged.")
    arrays["vertices"] = ((vertices - (vertices.min(0) + vertices.max(0)) / 2) * 2 / length).astype(np.float32)
    arrays["normals"] = (normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)).astype(np.float16)
    arrays |= {name: arrays[name].astype(np.int32) for name in ("faces", "face_materials")}
