"""Draws the first scenes of each world for the docs: python scripts/draw_worlds.py"""

import tempfile
from pathlib import Path

import datagen
from datagen.core.pictures import tile, write_picture
from datagen.worlds.catalog import WORLDS

PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
ROWS, WIDTH = 2, 800
SCENES = 12


def draw(world: str, config: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data = datagen.build(world, SCENES, folder, val_n=0, config=config, pairs=world == "tabletop")
        images = [sample.image for sample in next(iter(data.values()))[:SCENES]]
    columns = WIDTH // images[0].shape[1]
    write_picture(PICTURES / f"{data.manifest.world}.png", tile(images[: ROWS * columns], columns))


if __name__ == "__main__":
    for world in WORLDS:
        draw(world)
    draw("clevr", "clevr-v1")
