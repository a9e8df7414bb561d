"""Boxes with textures of one colour, and a world that has them and every kind of surroundings."""

from pathlib import Path

import numpy as np
from PIL import Image

COLORS = {"red": (220, 20, 20), "green": (20, 200, 20), "blue": (20, 20, 220)}
_CORNERS = "v 0 0 0\nv 4 0 0\nv 4 3 0\nv 0 3 0\nv 0 0 2\nv 4 0 2\nv 4 3 2\nv 0 3 2\n"
_QUADS = [(1, 4, 3, 2), (5, 6, 7, 8), (1, 2, 6, 5), (4, 8, 7, 3), (1, 5, 8, 4), (2, 3, 7, 6)]
_FACES = "".join("f " + " ".join(f"{v}/{t}" for t, v in enumerate(quad, 1)) + "\n" for quad in _QUADS)
BOX = f"mtllib box.mtl\n{_CORNERS}vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl skin\n{_FACES}"
WORLD = """
base = "tabletop"
name = "boxes"
size = [32, 32]
meshes = { folder = "things", scale = 0.7 }
surroundings = { hdris = ["skies", "city"], floors = ["floor.png", "oak"] }
"""


def write_box(folder, texture):
    """`texture` is a colour or a picture. Returns the path of the OBJ file."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    (folder / "box.obj").write_text(BOX)
    (folder / "box.mtl").write_text("newmtl skin\nmap_Kd skin.png\n")
    picture = Image.fromarray(texture) if isinstance(texture, np.ndarray) else Image.new("RGB", (8, 8), texture)
    picture.save(folder / "skin.png")
    return folder / "box.obj"


def write_world(folder):
    """A config whose shapes are "redbox", "greenbox" and "bluebox". Returns its path."""
    folder = Path(folder)
    for name, color in COLORS.items():
        write_box(folder / "things" / f"{name}box", color)
    (folder / "skies").mkdir()
    Image.new("RGB", (16, 8), (200, 200, 200)).save(folder / "skies/overcast.png")
    Image.new("RGB", (8, 8), (230, 230, 40)).save(folder / "floor.png")
    (folder / "world.toml").write_text(WORLD)
    return folder / "world.toml"
