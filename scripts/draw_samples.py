"""Draws consecutive seeds of the shipped weights for the README: python scripts/draw_samples.py"""

from pathlib import Path

import relmodel
from datagen.core.pictures import captioned, tile, write_picture

PICTURE = Path(__file__).parents[1] / "docs" / "pictures" / "samples.png"
SEEDS = 7
DESCRIPTIONS = (
    ("clevr", "a red cube left of a blue sphere"),
    (
        "clevr",
        "a small yellow metal sphere on a large green cylinder and the cylinder behind a red rubber cube "
        "and a cyan metal cube right of the cylinder",
    ),
    ("igibson", "a red sofa behind a maple coffee table and a blue stool not left of the table"),
    ("blocks", "a red block on a blue block and a yellow block under the blue block and a green block"),
)

if __name__ == "__main__":
    rows = [
        captioned(tile(relmodel.load(f"pretrained:{world}").generate(text, SEEDS), SEEDS), text, 1)
        for world, text in DESCRIPTIONS
    ]
    write_picture(PICTURE, tile(rows, 1, gap=6))
