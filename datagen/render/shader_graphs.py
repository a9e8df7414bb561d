"""A Blender material's shader nodes as JSON, and back. Unlike a .blend file, the same material gives the same bytes."""

from collections.abc import Sequence
from typing import Any

import bpy

Graph = list[dict[str, Any]]  # Nodes. The first feeds the material's surface.
_PLAIN_PROPERTIES = ("ENUM", "STRING", "BOOLEAN", "INT", "FLOAT")


def describe_graph(material: Any, images: list[Any]) -> Graph | None:
    """The nodes that the surface depends on. Their images are added to `images`, and named by their place in it."""
    output = material.node_tree and material.node_tree.get_output_node("ALL")
    if not output or not output.inputs["Surface"].links:
        return None
    nodes, graph = [output.inputs["Surface"].links[0].from_node], []
    common = set(bpy.types.ShaderNode.bl_rna.properties.keys())
    for node in nodes:  # The list grows as links lead to further nodes.
        entry: dict[str, Any] = {"type": node.bl_idname, "links": []}
        entry["properties"] = {
            each.identifier: _plain(getattr(node, each.identifier))
            for each in node.bl_rna.properties
            if each.identifier not in common and each.type in _PLAIN_PROPERTIES and not each.is_readonly
        }
        for side in ("inputs", "outputs"):
            entry[side] = [_plain(getattr(socket, "default_value", None)) for socket in getattr(node, side)]
        for place, socket in enumerate(node.inputs):
            for link in socket.links:
                if link.from_node not in nodes:
                    nodes.append(link.from_node)
                entry["links"].append(
                    [place, nodes.index(link.from_node), list(link.from_node.outputs).index(link.from_socket)]
                )
        if image := getattr(node, "image", None):
            if image not in images:
                images.append(image)
            entry["image"] = [images.index(image), image.colorspace_settings.name, image.alpha_mode]
        graph.append(entry)
    return graph


def build_material(graph: Graph | None, images: Sequence[Any]) -> Any:
    """Without a graph, Blender's plain gray."""
    material = bpy.data.materials.new("own")
    material.use_nodes = True
    # As a lamp, a glowing object would take paths from a scene even while it is parked.
    material.cycles.emission_sampling = "NONE"
    tree = material.node_tree
    nodes = [tree.nodes.new(entry["type"]) for entry in graph or ()]
    for node, entry in zip(nodes, graph or (), strict=True):
        for name, value in entry["properties"].items():
            setattr(node, name, value)
        for side in ("inputs", "outputs"):
            for socket, value in zip(getattr(node, side), entry[side], strict=True):
                if value is not None and _plain(socket.default_value) != value:
                    socket.default_value = value
        if "image" in entry:
            node.image = images[entry["image"][0]]
            node.image.colorspace_settings.name, node.image.alpha_mode = entry["image"][1:]
    for node, entry in zip(nodes, graph or (), strict=True):
        for place, source, source_place in entry["links"]:
            tree.links.new(nodes[source].outputs[source_place], node.inputs[place])
    if nodes:
        tree.links.new(nodes[0].outputs[0], tree.nodes["Material Output"].inputs["Surface"])
    return material


def vertex_color_material() -> Any:
    material = build_material(None, ())
    tree = material.node_tree
    shader = tree.nodes["Principled BSDF"]
    shader.inputs["Roughness"].default_value = 0.8
    tree.links.new(tree.nodes.new("ShaderNodeVertexColor").outputs["Color"], shader.inputs["Base Color"])
    return material


def _plain(value: Any) -> Any:
    return value if value is None or isinstance(value, str | int | float) else list(value)
