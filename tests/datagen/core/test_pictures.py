from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from datagen import RelcError
from datagen.core.pictures import mask_extent, read_picture


@pytest.mark.parametrize(
    ("mode", "stored", "seen"),
    [("RGBA", (9, 9, 9, 0), 255), ("RGBA", (9, 9, 9, 255), 9), ("L", 70, 70), ("I;16", 0x8000, 128)],
)
def test_modes_are_read_as_seen(mode, stored, seen):
    Image.new(mode, (3, 2), stored).save("a.png")
    assert np.array_equal(read_picture(Path("a.png")), np.full((2, 3, 3), seen))


def test_exif_turns_a_picture_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (30, 20)).save("a.jpg", exif=exif)
    assert read_picture(Path("a.jpg")).shape == (30, 20, 3)


def test_a_cut_file_is_refused():
    Image.effect_noise((64, 64), 50).save("a.png")
    Path("a.png").write_bytes(Path("a.png").read_bytes()[:500])
    with pytest.raises(RelcError, match="not an image"):
        read_picture(Path("a.png"))


def test_boxes_end_exclusively():
    shown = np.zeros((5, 9), bool)
    shown[1:3, 4:8] = True
    assert mask_extent(shown) == ((4, 1, 8, 3), 8)
