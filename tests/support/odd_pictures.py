"""Pictures of no world, and copies of those of one."""

import io

import matplotlib.cbook
import numpy as np
from PIL import Image, ImageDraw

FLOOR = (147, 147, 146)  # That of clevr.


def photograph():
    """A portrait that matplotlib has among its sample data."""
    return np.array(Image.open(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))


def noise(seed=0):
    return np.random.default_rng(seed).integers(0, 256, (96, 96, 3), np.uint8)


def others():
    """By kind. All but the noise are on clevr's own floor."""
    blank, drawing, text = (Image.new("RGB", (128, 128), FLOOR) for _ in range(3))
    ImageDraw.Draw(drawing).rectangle((20, 50, 50, 80), (173, 35, 35))
    ImageDraw.Draw(drawing).ellipse((70, 50, 100, 80), (42, 75, 215))
    ImageDraw.Draw(text).text((10, 40), "a red cube\nleft of a sphere", "black")
    return {"blank": np.array(blank), "drawing": np.array(drawing), "text": np.array(text), "noise": noise()}


def copies(pixels):
    """As it is, mirrored, smaller, larger and as a JPEG file."""
    picture = Image.fromarray(pixels)
    picture.save(content := io.BytesIO(), "jpeg", quality=75)
    changed = (picture.resize((64, 64)), picture.resize((480, 320)), Image.open(content))
    return [pixels, pixels[:, ::-1], *map(np.array, changed)]
