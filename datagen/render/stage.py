"""Blender's counterpart of a `Scene`."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from datagen.core.mesh import MAIN_PAINT
from datagen.core.scene import Scene, SceneObject, Surroundings
from datagen.render.colors import to_linear
from datagen.render.materials import make_material
from datagen.render.recent_blocks import RecentBlocks
from datagen.render.surroundings import Floor, Sky
from datagen.render.textured_meshes import build_textured_mesh
from datagen.worlds.config import Color, Lamp, Material
from datagen.worlds.designs import paints
from datagen.worlds.recipe import Recipe

_PARKING = (0, 0, -500)  # Under the floor.
_PARKED_SCALE = (1e-4,) * 3  # For a world without a floor.
_MOST_TEXTURED = 16  # Meshes with their own appearance in memory, unless two scenes may have more.
_TEXTURE_SIDES = 4  # A texture is at most this many of the picture's sides wide.
_GRAY = (158, 158, 158)


class Stage:
    """Built once and rearranged for each scene.

    Objects are pooled. One that a scene does not need is parked out of sight, since removing or hiding it would make
    Cycles rebuild what it keeps between renders. Only textured meshes are removed, once too many are loaded.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._materials: dict[tuple[Material, Color | None], Any] = {}
        self._pool: dict[tuple[str, Material], list[Any]] = {}
        self._textured = RecentBlocks(max(_MOST_TEXTURED, 2 * recipe.world.objects[1]))
        self._on_stage: list[Any] = []
        self._shown: Scene | None = None
        self._scene = bpy.context.scene
        kinds = ("objects", "meshes", "materials", "images", "lights", "cameras", "worlds")
        bpy.data.batch_remove([block for kind in kinds for block in getattr(bpy.data, kind)])

        world = recipe.world
        self._scene.world = bpy.data.worlds.new("sky")
        self._scene.world.color = world.sky
        self._scene.world.cycles.sampling_method = "NONE"
        self._scene.camera = self._add(bpy.data.cameras.new("camera"))
        self._scene.camera.data.sensor_fit = "HORIZONTAL"
        self._lamps = {name: self._add(_make_lamp(lamp)) for name, lamp in sorted(world.lights.items())}
        self._varied: list[Sky | Floor] = []
        if world.surroundings and world.surroundings.hdris:
            self._varied.append(Sky(recipe, self._scene.world, self._add(bpy.data.lights.new("hdri", "SUN"))))
        for name, prop in world.props.items():
            mesh = self._add(self._make_mesh(prop.design, prop.material, prop.color, centred=False)).data
            if name == "floor" and world.surroundings and world.surroundings.floors:
                self._varied.append(floor := Floor(recipe))
                mesh.materials[recipe.mesh(prop.design).paints.index(MAIN_PAINT)] = floor.material

    def arrange(self, scene: Scene) -> None:
        """Leaves alone what the last scene had too, so that Cycles need not prepare it again for a further view."""
        last, self._shown = self._shown, scene
        camera, eye = scene.camera, self._scene.camera
        eye.data.lens = camera.focal * eye.data.sensor_width / self._recipe.world.size[0]
        eye.location = camera.position
        eye.rotation_quaternion = (
            Matrix([camera.right, camera.up, -Vector(camera.forward)]).transposed().to_quaternion()
        )
        for light in () if last and last.lights == scene.lights else scene.lights:
            lamp, target = self._lamps[light.name], self._recipe.world.lights[light.name].target
            lamp.location = light.position
            lamp.rotation_quaternion = (Vector(target) - lamp.location).to_track_quat("-Z", "Y")

        if not last or self._surroundings(last) != self._surroundings(scene):
            for part in self._varied:
                part.show(self._surroundings(scene))
        if not last or _without_camera(last) != _without_camera(scene):
            for body in self._on_stage:
                _park(body)
            used: Counter[tuple[str, Material]] = Counter()
            self._on_stage = [self._pose(thing, index + 1, used) for index, thing in enumerate(scene.objects)]

    @contextmanager
    def objects_unseen(self) -> Iterator[None]:
        """The camera looks through the objects, which still cast shadows and reflect light."""
        for body in self._on_stage:
            body.visible_camera = False
        yield
        for body in self._on_stage:
            body.visible_camera = True

    def _surroundings(self, scene: Scene) -> Surroundings:
        """The scene's own. One that was not drawn from the world, as a given layout, gets some."""
        config = self._recipe.world.surroundings
        return scene.surroundings or (config.draw(scene.seed) if config else Surroundings())

    def _pose(self, thing: SceneObject, mask_id: int, used: Counter[tuple[str, Material]]) -> Any:
        assert thing.design and thing.rotation
        world, design = self._recipe.world, thing.design
        key = (thing.design, world.materials[thing.material] if thing.material else world.finish)
        extent = self._recipe.mesh(design).extent
        if self._recipe.assets.has("mesh", design):
            key, extent = (design, world.finish), extent / extent.max()
            blocks = self._textured.get(design, self._load_textured)
            bodies = [block for block in blocks if isinstance(block, bpy.types.Object)]
        else:
            if key not in self._pool:
                self._pool[key] = [self._add_spare(self._make_mesh(*key, None, centred=True))]
            blocks = bodies = self._pool[key]
        used[key] += 1
        if used[key] == len(bodies):
            blocks.append(body := self._add(bodies[0].data))
        else:
            body = bodies[used[key]]
        x, y, z, w = thing.rotation
        body.location, body.rotation_quaternion = thing.position, (w, x, y, z)
        body.scale = np.array(thing.extent) / extent
        body.color = (*to_linear(world.colors.get(str(thing.color), _GRAY)), 1)
        body.pass_index = mask_id
        return body

    def _load_textured(self, design: str) -> list[Any]:
        side = _TEXTURE_SIDES * max(self._recipe.world.size)
        mesh, blocks = build_textured_mesh(self._recipe.assets.read("mesh", design), side)
        return [self._add_spare(mesh), mesh, *blocks]

    def _add_spare(self, mesh: Any) -> Any:
        """A body that never leaves its parking.

        Cycles rounds differently for a mesh that has a single user, which would make a picture depend on the scenes
        before it.
        """
        _park(body := self._add(mesh))
        return body

    def _add(self, data: Any) -> Any:
        body = bpy.data.objects.new(data.name, data)
        body.rotation_mode = "QUATERNION"
        self._scene.collection.objects.link(body)
        return body

    def _make_mesh(self, design: str, surface: Material, color: Color | None, centred: bool) -> Any:
        mesh = self._recipe.mesh(design)
        data = bpy.data.meshes.new("mesh")
        vertices = mesh.vertices - mesh.middle if centred else mesh.vertices
        data.from_pydata(vertices.tolist(), [], mesh.faces.tolist(), shade_flat=False)
        data.polygons.foreach_set("material_index", mesh.face_paints.astype(np.int32))
        data.attributes.new("custom_normal", "FLOAT_VECTOR", "POINT").data.foreach_set("vector", mesh.normals.ravel())
        for paint in mesh.paints:
            key = (surface, color) if paint == MAIN_PAINT else (paints()[paint].material, paints()[paint].color)
            if key not in self._materials:
                self._materials[key] = make_material(*key)
            data.materials.append(self._materials[key])
        return data


def _park(body: Any) -> None:
    body.location, body.scale = _PARKING, _PARKED_SCALE


def _without_camera(scene: Scene) -> list[SceneObject]:
    return [replace(thing, center=None) for thing in scene.objects]


def _make_lamp(lamp: Lamp) -> Any:
    data = bpy.data.lights.new("lamp", lamp.kind.upper())
    data.energy, data.color = lamp.power, lamp.color
    if lamp.kind == "sun":
        data.angle = math.radians(lamp.size)
    else:
        data.size = lamp.size
    return data
