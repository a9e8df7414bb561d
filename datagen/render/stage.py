"""Blender's counterpart of a `Scene`."""

import math
from collections import Counter
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from datagen.core.mesh import MAIN_PAINT
from datagen.core.scene import Scene, SceneObject
from datagen.render.colors import to_linear
from datagen.render.materials import make_material
from datagen.worlds.config import Color, Lamp, Material
from datagen.worlds.designs import paints
from datagen.worlds.recipe import Recipe

_PARKING = (0, 0, -500)  # Under the floor.


class Stage:
    """Built once and rearranged for each scene.

    Objects are pooled. One that a scene does not need is parked out of sight, since removing or hiding it would make
    Cycles rebuild what it keeps between renders.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._materials: dict[tuple[Material, Color | None], Any] = {}
        self._pool: dict[tuple[str, Material], list[Any]] = {}
        self._on_stage: list[Any] = []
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
        for prop in world.props.values():
            self._add(self._make_mesh(prop.design, prop.material, prop.color, centred=False))

    def arrange(self, scene: Scene) -> None:
        camera, eye = scene.camera, self._scene.camera
        eye.data.lens = camera.focal * eye.data.sensor_width / self._recipe.world.size[0]
        eye.location = camera.position
        eye.rotation_quaternion = (
            Matrix([camera.right, camera.up, -Vector(camera.forward)]).transposed().to_quaternion()
        )
        for light in scene.lights:
            lamp, target = self._lamps[light.name], self._recipe.world.lights[light.name].target
            lamp.location = light.position
            lamp.rotation_quaternion = (Vector(target) - lamp.location).to_track_quat("-Z", "Y")

        for body in self._on_stage:
            body.location = _PARKING
        used: Counter[tuple[str, Material]] = Counter()
        self._on_stage = [self._pose(thing, index + 1, used) for index, thing in enumerate(scene.objects)]

    def _pose(self, thing: SceneObject, mask_id: int, used: Counter[tuple[str, Material]]) -> Any:
        assert thing.design and thing.color and thing.rotation
        world = self._recipe.world
        key = (thing.design, world.materials[thing.material] if thing.material else world.finish)
        if key not in self._pool:
            # The first body never leaves its parking. Cycles rounds differently for a mesh that has a single user,
            # which would make a picture depend on the scenes before it.
            self._pool[key] = [self._add(self._make_mesh(*key, None, centred=True))]
            self._pool[key][0].location = _PARKING
        bodies = self._pool[key]
        used[key] += 1
        if used[key] == len(bodies):
            bodies.append(self._add(bodies[0].data))
        body = bodies[used[key]]
        x, y, z, w = thing.rotation
        body.location, body.rotation_quaternion = thing.position, (w, x, y, z)
        body.scale = np.array(thing.extent) / self._recipe.mesh(thing.design).extent
        body.color = (*to_linear(world.colors[thing.color]), 1)
        body.pass_index = mask_id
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


def _make_lamp(lamp: Lamp) -> Any:
    data = bpy.data.lights.new("lamp", lamp.kind.upper())
    data.energy, data.color = lamp.power, lamp.color
    if lamp.kind == "sun":
        data.angle = math.radians(lamp.size)
    else:
        data.size = lamp.size
    return data
