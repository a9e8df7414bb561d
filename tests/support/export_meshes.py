"""Has Blender export one scene in every format that relc reads: python FILE FOLDER

The scene is a plinth, a post that leans by its parent, and that post again as a mirrored instance.
"""

import os
import sys
from pathlib import Path

import bpy

bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
bpy.ops.mesh.primitive_cube_add(location=(0, 0, 0.25), scale=(2, 1, 0.25))
bpy.context.object.modifiers.new("bevel", "BEVEL").width = 0.1
bpy.ops.object.empty_add(location=(1, 0, 0.4), rotation=(0, 0.3, 0))
parent = bpy.context.object
bpy.ops.mesh.primitive_cone_add(radius1=0.5, radius2=0.2, depth=2, location=(0, 0.3, 1))
post = bpy.context.object
post.parent = parent
twin = bpy.data.objects.new("twin", post.data)
twin.location, twin.scale = (-1.2, -0.3, 1), (-1, 1, 0.5)
bpy.context.scene.collection.objects.link(twin)
bpy.ops.object.camera_add(location=(9, 9, 9))


def here(name):
    return str(Path(sys.argv[1], name))


bpy.ops.wm.obj_export(filepath=here("scene.obj"))
bpy.ops.wm.obj_export(filepath=here("z-up.obj"), forward_axis="Y", up_axis="Z")
bpy.ops.export_scene.gltf(filepath=here("scene.glb"), export_apply=True)
bpy.ops.export_scene.gltf(filepath=here("z-up.glb"), export_apply=True, export_yup=False)
bpy.ops.export_scene.gltf(filepath=here("scene.gltf"), export_apply=True, export_format="GLTF_SEPARATE")
for name, is_text in (("z-up", False), ("z-up-text", True)):
    bpy.ops.wm.ply_export(filepath=here(f"{name}.ply"), ascii_format=is_text)
    bpy.ops.wm.stl_export(filepath=here(f"{name}.stl"), ascii_format=is_text)
bpy.ops.export_scene.fbx(filepath=here("scene.fbx"))
bpy.ops.wm.collada_export(filepath=here("scene.dae"), apply_modifiers=True)
bpy.ops.wm.alembic_export(filepath=here("scene.abc"), end=1, as_background_job=False)
for suffix in ("usda", "usdc", "usdz"):
    bpy.ops.wm.usd_export(filepath=here(f"scene.{suffix}"))
bpy.ops.mesh.primitive_cube_add(size=50)
bpy.context.object.hide_render = True
bpy.ops.wm.save_as_mainfile(filepath=here("scene.blend"))
os._exit(0)
