"""Meshes that keep their materials, and folders of them."""

import codecs
import io
import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

import datagen
from datagen import RelcError
from datagen.file_reader import FileReader
from datagen.worlds.catalog import load_config
from support.textured_boxes import BOX, COLORS, write_box

RED = COLORS["red"]


@pytest.fixture(scope="module")
def reader(blender):
    with closing(FileReader()) as reader:
        yield reader


def texture_color(reader, path):
    arrays, warnings = reader.textured_mesh(Path(path), "y")
    assert not warnings
    return Image.open(io.BytesIO(arrays["image:0"].tobytes())).getpixel((0, 0))


@pytest.mark.parametrize(
    ("material", "texture"),
    [
        (codecs.BOM_UTF8 + b"newmtl skin\r\nmap_Kd skin.png\r\n", "skin.png"),
        (b"newmtl skin\nmap_Kd Maps\\SKIN.PNG\n", "maps/skin.png"),
        (b"newmtl skin\nmap_Kd C:\\Users\\me\\skin.png\n", "textures/skin.png"),
        (b"newmtl skin\nmap_Kd -s 1 1 1 my skin.png\n", "my skin.png"),
    ],
)
def test_a_texture_is_found_as_other_programs_name_it(reader, material, texture):
    path = write_box("box", RED)
    path.with_suffix(".mtl").write_bytes(material)
    Path("box", texture).parent.mkdir(exist_ok=True)
    Path("box/skin.png").rename(Path("box", texture))
    assert texture_color(reader, path) == RED


@pytest.mark.parametrize("name", ["skin.png", "box.mtl"])
def test_a_missing_file_is_named(reader, name):
    path = write_box("box", RED)
    Path("box", name).unlink()
    with pytest.raises(RelcError, match=f"box.obj cannot be read. Its .* {name} is missing"):
        reader.textured_mesh(path, "y")


def test_a_texture_that_a_gltf_file_lacks_is_named(reader):
    for name, content in trimesh.exchange.gltf.export_gltf(trimesh.load_scene(write_box("box", RED))).items():
        Path("box", name).write_bytes(content)
    model = json.loads(Path("box/model.gltf").read_text())
    Path("box/model.gltf").write_text(json.dumps(model | {"images": [{"uri": "skin.png"}]}))
    assert texture_color(reader, "box/model.gltf") == RED
    Path("box/skin.png").unlink()
    with pytest.raises(RelcError, match=r"skin\.png is missing"):
        reader.textured_mesh(Path("box/model.gltf"), "y")


def test_a_mesh_without_materials_gets_a_warning(reader):
    Path("bare.obj").write_text(BOX.replace("mtllib box.mtl", "").replace("usemtl skin", ""))
    assert "has no material" in reader.textured_mesh(Path("bare.obj"), "y")[1][0]


def test_a_folder_becomes_shapes():
    names = ["006_mustard_bottle/scan/textured.obj", "006_mustard_bottle/scan/nontextured.ply", "CoffeeMug.GLB"]
    for name in [*names, "shoe/a.obj", "shoe/b.obj", "shoe/a.ply", "shoe/collision.obj", "._CoffeeMug.GLB", "a.txt"]:
        Path("things", name).parent.mkdir(parents=True, exist_ok=True)
        Path("things", name).touch()
    Path("w.toml").write_text('meshes = { folder = "things", up = "z" }\nshapes.shoe.color = "white"')
    world = load_config(None, "w.toml")
    assert {name: len(shape.designs) for name, shape in world.shapes.items()} == {
        "mustard bottle": 1,
        "coffee mug": 1,
        "shoe": 2,
    }
    assert sorted(map(str, world.kinds("train"))) == ["coffee mug", "mustard bottle", "white shoe"]


def test_gltf_and_vertex_colours_render_beside_painted_shapes(blender):
    trimesh.load_scene(write_box("box", RED)).export("brick.glb")
    ball = trimesh.creation.icosphere(2)
    ball.visual.vertex_colors = (*COLORS["green"], 255)
    ball.export("pea.ply")
    # Its two halves have a material each, and no texture.
    halves = [trimesh.creation.box(bounds=[(x, 0, 0), (x + 1, 2, 2)]) for x in (0, 1)]
    for half, blue in zip(halves, (255, 120), strict=True):
        half.visual = trimesh.visual.TextureVisuals(
            material=trimesh.visual.material.PBRMaterial(baseColorFactor=(0, 0, blue, 255), metallicFactor=0)
        )
    trimesh.Scene(halves).export("chest.glb")
    files = {"brick": "brick.glb", "pea": "pea.ply", "chest": "chest.glb"}
    own = "".join(f'shapes.{name} = {{ designs = ["{file}"], appearance = "own" }}\n' for name, file in files.items())
    Path("w.toml").write_text(own)
    data = datagen.build(
        "clevr", 2, config="w.toml", val_n=0, test_n=0, size=48, where="a brick, a pea, a chest and a cube", workers=1
    )
    for scene in data["train"]:
        seen = {thing.shape: scene.image[scene.mask == n].mean(0) for n, thing in enumerate(scene.objects, 1)}
        assert all(
            seen[name][channel] > 1.5 * np.delete(seen[name], channel).max() for channel, name in enumerate(files)
        )
        assert all(
            (thing.color is None) == (thing.material is None) == (thing.shape in files) for thing in scene.objects
        )
    assert datagen.verify(data).faults == []


def test_scanned_objects_stand_at_their_true_sizes(blender, real_data):
    if not (real_data / "ycb").is_dir():
        pytest.skip("RELC_REAL_DATA has no folder ycb.")
    Path("w.toml").write_text(f'base = "tabletop"\n[meshes]\nfolder = "{real_data / "ycb"}"\nup = "z"\nunit = 12')
    data = datagen.build(
        None, 1, config="w.toml", val_n=0, test_n=0, size=64, where="an apple and a mustard bottle", workers=1
    )
    heights = {thing.shape: 2 * thing.extent[2] / 12 for thing in data["train"][0].objects}
    assert (heights["apple"], heights["mustard bottle"]) == pytest.approx((0.072, 0.191), abs=0.005)
