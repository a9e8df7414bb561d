"""Blender meshes from the arrays of `datagen.render.textured_import`."""

import io
import json
from typing import Any

import bpy
import numpy as np
from PIL import Image

from datagen.render.shader_graphs import build_material
from datagen.worlds.assets import Arrays


def build_textured_mesh(arrays: Arrays, max_texture_side: int) -> tuple[Any, list[Any]]:
    """The mesh, and the materials and images that have to be removed with it."""
    faces, mesh = arrays["faces"], bpy.data.meshes.new("own")
    mesh.vertices.add(len(arrays["vertices"]))
    mesh.loops.add(faces.size)
    mesh.polygons.add(len(faces))
    mesh.attributes["position"].data.foreach_set("vector", arrays["vertices"].ravel())
    mesh.attributes[".corner_vert"].data.foreach_set("value", faces.ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(0, faces.size, 3, dtype=np.int32))
    mesh.update(calc_edges=True)
    mesh.attributes.new("material_index", "INT", "FACE").data.foreach_set("value", arrays["face_materials"])
    normals = arrays["normals"].astype(np.float32).ravel()
    mesh.attributes.new("custom_normal", "FLOAT_VECTOR", "CORNER").data.foreach_set("vector", normals)

    images = []
    for key, array in arrays.items():
        kind, _, name = key.partition(":")
        if kind == "uv":
            mesh.uv_layers.new(name=name, do_init=False).uv.foreach_set("vector", array.ravel())
        elif kind == "color":
            layer = mesh.color_attributes.new(name, "FLOAT_COLOR", "CORNER")
            layer.data.foreach_set("color", array.astype(np.float32).ravel())
            mesh.color_attributes.render_color_index = 0
        elif kind == "image":
            images.append(packed_image(Image.open(io.BytesIO(array.tobytes())), max_texture_side))
    materials = [build_material(graph, images) for graph in json.loads(arrays["materials"].tobytes())]
    for material in materials:
        mesh.materials.append(material)
    return mesh, [*materials, *images]


def packed_image(picture: Image.Image, max_side: int) -> Any:
    """An sRGB image in Blender. Cycles has no mipmaps, so detail much finer than a pixel would only be noise."""
    scale = min(1, max_side / max(picture.size))
    size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    # Band by band, since Pillow would blacken the colours under a transparent part.
    reduced = Image.merge(picture.mode, [band.resize(size, Image.Resampling.BOX) for band in picture.split()])
    reduced.save(content := io.BytesIO(), "tga")
    image = bpy.data.images.new("texture", 1, 1)
    image.pack(data=content.getvalue(), data_len=content.tell())
    image.source = "FILE"
    return image
