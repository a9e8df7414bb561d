"""Blender's counterpart of a scene's `Surroundings`: an HDRI for the sky, and a texture for the floor."""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector
from PIL import Image

from datagen.core.scene import Surroundings
from datagen.render.hdri import blender_hdri, read_hdri, split_lighting
from datagen.render.materials import make_material
from datagen.render.recent_blocks import RecentBlocks
from datagen.render.textured_meshes import packed_image
from datagen.render.textures import floor_texture
from datagen.worlds.recipe import Recipe

_BACKGROUND_SIDES = 4  # The background is at most this many of the picture's sides wide.
_MOST_KEPT = 8  # HDRIs, and floors, in memory.


class Sky:
    """Lights a scene as `hdri.Lighting` says. It takes over Blender's `world`, and a `sun` lamp's object."""

    def __init__(self, recipe: Recipe, world: Any, sun: Any) -> None:
        self._sun = sun
        self._suns: dict[str, tuple[np.ndarray, np.ndarray, float]] = {}
        self._recipe, self._images = recipe, RecentBlocks(_MOST_KEPT)
        world.use_nodes = True
        nodes, link = world.node_tree.nodes, world.node_tree.links.new
        self._mapping, choice = nodes.new("ShaderNodeMapping"), nodes.new("ShaderNodeMixShader")
        self._mapping.vector_type = "TEXTURE"
        link(nodes.new("ShaderNodeTexCoord").outputs["Generated"], self._mapping.inputs["Vector"])
        link(nodes.new("ShaderNodeLightPath").outputs["Is Diffuse Ray"], choice.inputs[0])
        link(choice.outputs[0], nodes["World Output"].inputs["Surface"])
        self._layers = [(nodes.new("ShaderNodeTexEnvironment"), nodes.new("ShaderNodeBackground")) for _ in range(2)]
        for (lookup, glow), socket in zip(self._layers, choice.inputs[1:], strict=True):
            link(self._mapping.outputs[0], lookup.inputs["Vector"])
            link(lookup.outputs["Color"], glow.inputs["Color"])
            link(glow.outputs[0], socket)

    def show(self, surroundings: Surroundings) -> None:
        assert surroundings.hdri and surroundings.turn is not None
        self._mapping.inputs["Rotation"].default_value = (0, 0, math.radians(surroundings.turn))
        for (lookup, glow), image in zip(self._layers, self._images.get(surroundings.hdri, self._load), strict=True):
            lookup.image, glow.inputs["Strength"].default_value = image, surroundings.strength
        (direction, power, degrees), lamp = self._suns[surroundings.hdri], self._sun.data
        toward = Matrix.Rotation(math.radians(surroundings.turn), 3, "Z") @ Vector(direction)
        self._sun.rotation_quaternion = toward.to_track_quat("Z", "Y")
        lamp.energy, lamp.color = power.max() * surroundings.strength, power / max(power.max(), 1e-9)
        lamp.angle = math.radians(degrees)

    def _load(self, name: str) -> list[Any]:
        """The panorama and the ambient light, as images."""
        assets = self._recipe.assets
        light = assets.read("hdri", name)["light"] if assets.has("hdri", name) else read_hdri(blender_hdri(name))
        lighting = split_lighting(light, _BACKGROUND_SIDES * max(self._recipe.world.size))
        self._suns[name] = (lighting.sun_direction, lighting.sun_power, lighting.sun_degrees)
        return [_float_image(lighting.panorama), _float_image(lighting.ambient)]


class Floor:
    def __init__(self, recipe: Recipe) -> None:
        world = recipe.world
        assert world.surroundings
        self._recipe, self._images, self._width = recipe, RecentBlocks(_MOST_KEPT), world.surroundings.floor_width
        self.material = make_material(world.props["floor"].material, None)
        nodes, link = self.material.node_tree.nodes, self.material.node_tree.links.new
        self._mapping, self._lookup = nodes.new("ShaderNodeMapping"), nodes.new("ShaderNodeTexImage")
        self._mapping.vector_type = "TEXTURE"
        link(nodes.new("ShaderNodeTexCoord").outputs["Object"], self._mapping.inputs["Vector"])
        link(self._mapping.outputs[0], self._lookup.inputs["Vector"])
        link(self._lookup.outputs["Color"], nodes["Material Output"].inputs["Surface"].links[0].from_node.inputs[0])

    def show(self, surroundings: Surroundings) -> None:
        assert surroundings.floor
        (self._lookup.image,) = self._images.get(surroundings.floor, self._load)
        across, along = self._lookup.image.size
        self._mapping.inputs["Scale"].default_value = (self._width, self._width * along / across, 1)

    def _load(self, name: str) -> list[Any]:
        assets, world = self._recipe.assets, self._recipe.world
        pixels = assets.read("floor", name)["pixels"] if assets.has("floor", name) else floor_texture(name)
        # About a texel for each pixel, which covers more of the floor the flatter the camera looks.
        distance = math.dist(world.camera.position, world.camera.target)
        pixel = 2 * distance * math.tan(math.radians(world.camera.fov) / 2) / min(world.size)
        side = self._width / (1.5 * pixel) * max(1, pixels.shape[0] / pixels.shape[1])
        return [packed_image(Image.fromarray(pixels), math.ceil(side))]


def _float_image(light: np.ndarray) -> Any:
    image = bpy.data.images.new("hdri", light.shape[1], light.shape[0], float_buffer=True)
    image.pixels.foreach_set(np.dstack([light, np.ones_like(light[..., 0])]).ravel())
    return image
