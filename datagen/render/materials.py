"""Blender materials from a world's config."""

from typing import Any

import bpy
import numpy as np

from datagen.render.colors import to_linear
from datagen.render.textures import pattern
from datagen.worlds.config import Color, Material


def make_material(surface: Material, color: Color | None) -> Any:
    """Without a colour it shows each object's own, so that recolouring an object recompiles no shader."""
    material = bpy.data.materials.new("surface")
    material.use_nodes = True
    nodes, link = material.node_tree.nodes, material.node_tree.links.new
    if surface.metallic or surface.specular:
        shader = nodes["Principled BSDF"]
        shader.distribution = "GGX"
        shader.inputs["Metallic"].default_value = surface.metallic
        shader.inputs["Roughness"].default_value = surface.roughness
        shader.inputs["Specular IOR Level"].default_value = surface.specular
    else:  # The same look for less work, on the surfaces that most paths meet.
        shader = nodes.new("ShaderNodeBsdfDiffuse")
        link(shader.outputs[0], nodes["Material Output"].inputs["Surface"])

    if color is None:
        base = nodes.new("ShaderNodeObjectInfo").outputs["Color"]
    else:
        base = nodes.new("ShaderNodeRGB").outputs[0]
        base.default_value = (*to_linear(color), 1)
    if surface.texture != "none":
        shaded = nodes.new("ShaderNodeVectorMath")
        shaded.operation = "MULTIPLY"
        link(base, shaded.inputs[0])
        link(_texture(material.node_tree, surface.texture), shaded.inputs[1])
        base = shaded.outputs[0]
    link(base, shader.inputs[0])
    return material


def _texture(tree: Any, name: str) -> Any:
    factors, period = pattern(name)
    image = bpy.data.images.new(name, *factors.shape, float_buffer=True, is_data=True)
    image.pixels.foreach_set(np.dstack([factors, factors, factors, np.ones_like(factors)]).astype(np.float32).ravel())
    image.pack()

    # A slanted projection puts streaks along x on tops and fronts alike, and needs no UV map.
    mapping = tree.nodes.new("ShaderNodeMapping")
    mapping.vector_type = "TEXTURE"
    mapping.inputs["Rotation"].default_value = (0 if name == "planks" else np.pi / 4, 0, 0)
    mapping.inputs["Scale"].default_value = (period,) * 3
    lookup = tree.nodes.new("ShaderNodeTexImage")
    lookup.image = image
    tree.links.new(tree.nodes.new("ShaderNodeTexCoord").outputs["Object"], mapping.inputs["Vector"])
    tree.links.new(mapping.outputs[0], lookup.inputs["Vector"])
    return lookup.outputs["Color"]
