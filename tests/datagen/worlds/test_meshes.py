"""A mesh comes out as Blender shows it, whatever its format and dialect."""

import codecs
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import datagen
from datagen import RelcError
from datagen.file_reader import FileReader
from datagen.worlds.catalog import load_config
from datagen.worlds.inspection import world_warnings
from datagen.worlds.mesh_files import mesh_digest, read_mesh
from datagen.worlds.recipe import Recipe
from datagen.worlds.surfaces import look_alike
from support.commands import ROOT, relc

CORNERS = "v 0 0 0\nv 4 0 0\nv 4 3 0\nv 0 3 0\nv 0 0 2\nv 4 0 2\nv 4 3 2\nv 0 3 2\n"
QUADS = [(1, 4, 3, 2), (5, 6, 7, 8), (1, 2, 6, 5), (4, 8, 7, 3), (1, 5, 8, 4), (2, 3, 7, 6)]
WEDGE = "v 0 0 0\nv 4 0 0\nv 0 3 0\nv 0 0 2\nv 4 0 2\nv 0 3 2\nf 1 3 2\nf 4 5 6\nf 1 2 5 4\nf 2 3 6 5\nf 3 1 4 6\n"


def faces(polygons, shift=0):
    return "".join(f"f {' '.join(str(index + shift) for index in polygon)}\n" for polygon in polygons)


def split(quads):
    return [triangle for a, b, c, d in quads for triangle in ((a, b, c), (a, c, d))]


BOX, BACKS = CORNERS + faces(QUADS), [quad[::-1] for quad in QUADS]
DIALECTS = {
    "negative indices": CORNERS + faces(QUADS[:3], -9) + "o second\n" + CORNERS + faces(QUADS[3:], -9),
    "double-sided triangles": CORNERS + faces(split(QUADS)) + faces(each[::-1] for each in split(QUADS)),
    "double-sided quads": BOX + CORNERS + faces(BACKS, 8),
    "double-sided along other diagonals": CORNERS + faces(split(QUADS + BACKS)),
    "mixed winding": CORNERS + faces(split(QUADS)[::2]) + faces(each[::-1] for each in split(QUADS)[1::2]),
    "inside out": CORNERS + faces(BACKS),
    "loose points and lines": BOX + "v 50 50 50\nv 60 50 50\nl 9 10\n",
    "faces without area": BOX + "v 9 0 0\nf 1 2 9\nf 1 1 2\n",
    "vertex colours": BOX.replace("v 4 0 0", "v 4 0 0 1 0 0"),
    "missing materials": "mtllib lost.mtl\nusemtl red\n" + BOX,
    "continued lines": BOX.replace("f 1 4", "f 1 \\\n4"),
    "saved on Windows": codecs.BOM_UTF8.decode() + BOX.replace("\n", "\r\n"),
}


@pytest.fixture(scope="module")
def importer(blender):
    with closing(FileReader()) as reader:
        yield reader.triangles


@pytest.fixture
def read(importer):
    def read(text, name="mesh.obj", **options):
        Path(name).write_bytes(text.encode())
        return read_mesh(Path(name), "y", importer, **options)

    return read


def area(mesh):
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def is_flat_shaded(mesh):
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    return np.allclose(mesh.normals[mesh.faces], (normals / np.linalg.norm(normals, axis=1)[:, None])[:, None])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dialect_of_obj_gives_the_same_box(read, dialect):
    mesh = read(DIALECTS[dialect])
    assert mesh.extent == pytest.approx((1, 0.5, 0.75)) and area(mesh) == pytest.approx(13)
    assert len(mesh.faces) == 12 and is_flat_shaded(mesh)


def test_a_concave_polygon_keeps_its_notch(read):
    outline = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]
    corners = "".join(f"v {x} {y} {z}\n" for z in (0, 1) for x, y in outline)
    sides = [(index + 1, (index + 1) % 6 + 1, (index + 1) % 6 + 7, index + 7) for index in range(6)]
    assert area(read(corners + faces([range(6, 0, -1), range(7, 13), *sides]))) == pytest.approx(2 * 3 + 8)


def test_a_solid_with_only_sharp_edges_has_flat_faces(read):
    assert is_flat_shaded(read("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n"))


def test_draco_compression_is_read(read, importer):
    assert look_alike(read_mesh(Path(__file__).parent / "meshes" / "draco.glb", "y", importer), read(WEDGE))


def test_every_format_that_blender_exports_gives_one_mesh(importer, tmp_path):
    script = ROOT / "tests" / "support" / "export_meshes.py"
    subprocess.run([sys.executable, "-P", script, tmp_path], check=True, env=os.environ | {"TMPDIR": str(tmp_path)})
    reference = read_mesh(Path("scene.blend"), "y", importer)
    assert reference.extent[:2] == pytest.approx((1, 0.5)) and 0.55 < reference.extent[2] < 0.65
    paths = [path for path in Path().glob("*.*") if path.suffix not in (".mtl", ".bin")]
    assert len(paths) == 16
    meshes = {path.name: read_mesh(path, "z" if "z-up" in path.name else "y", importer) for path in paths}
    assert not [name for name, mesh in meshes.items() if not look_alike(mesh, reference)]


@pytest.mark.parametrize("suffix", [".obj", ".glb", ".gltf", ".ply", ".stl", ".fbx", ".dae", ".usd", ".abc", ".blend"])
def test_a_damaged_file_is_named(read, suffix):
    with pytest.raises(RelcError, match=f"The mesh broken{suffix} "):
        read("no mesh", f"broken{suffix}")
    assert len(read(BOX).faces) == 12


def test_a_mesh_that_format_1_read_rightly_stays_as_it_was(importer):
    # What format 1 gave: the numbers of vertices and faces, and the sum of the coordinates' sizes. Its digests
    # differ between processors, so they are compared with trimesh's reading on this one.
    released = {"house.obj": (38, 18, 71.13), "pawn.glb": (530, 720, 522.854)}
    for name, expected in released.items():
        mesh, former = (read_mesh(ROOT / "examples" / "own_world" / name, "y", each) for each in (importer, None))
        assert (len(mesh.vertices), len(mesh.faces), abs(mesh.vertices).sum()) == pytest.approx(expected, abs=0.01)
        assert mesh_digest(mesh) == mesh_digest(former)


def test_a_set_that_began_with_a_wrong_reading_keeps_it(read):
    right = read(DIALECTS["double-sided triangles"])
    wrong = read_mesh(Path("mesh.obj"), "y", importer=None)
    assert (len(right.faces), len(wrong.faces)) == (12, 24)
    assert len(read(DIALECTS["double-sided triangles"], stored_digest=mesh_digest(wrong)).faces) == 24


def test_a_double_sided_mesh_renders_as_its_twin(blender):
    pictures = []
    for name, text in (("clean", BOX), ("double", DIALECTS["double-sided triangles"])):
        Path(f"{name}.obj").write_text(text)
        Path("world.toml").write_text(f"objects = [1, 1]\nshapes.box = {{ designs = ['{name}.obj'], scale = 1.5 }}")
        data = datagen.build(None, 1, name, val_n=0, test_n=0, size=48, config="world.toml", workers=1)
        pictures.append(data["train"][0].image.astype(int))
    assert np.abs(pictures[0] - pictures[1]).mean() < 0.5


def test_a_scan_stands_on_its_up_axis(importer, real_data):
    bottle = read_mesh(real_data / "ycb" / "mustard_bottle" / "textured.obj", "z", importer)
    assert bottle.extent[2] == pytest.approx(1) and bottle.extent[:2].max() < 0.6


def test_a_shape_that_cannot_be_placed_is_named_before_rendering(blender):
    Path("world.toml").write_text("shapes.ramp = { designs = ['cube'], scale = 16 }")
    printed = relc("datagen", "clevr", "--config", "world.toml", "--n", 1, "--size", 24, "--workers", 1).stderr
    assert (
        "'ramp' (cube, small) will be in few scenes or none: it does not fit in the frame. Lower its scale" in printed
    )


@pytest.mark.parametrize(
    ("config", "warning"),
    [
        ("shapes.speck = { designs = ['cube'], scale = 0.02 }", "'speck' (cube, small) will be in few scenes or none"),
        ("relations.facing = { rule = 'facing', within = 30 }", "without a visible front: cube, sphere, cylinder"),
    ],
)
def test_other_things_that_no_picture_will_show(config, warning):
    Path("world.toml").write_text(config)
    assert warning in world_warnings(Recipe(load_config("clevr", "world.toml")))[0]


@pytest.mark.parametrize("world", ["clevr", "igibson", "blocks", "zeroshot"])
def test_a_shipped_world_gets_no_warning(blender, world):
    assert world_warnings(Recipe(load_config(world))) == []
