"""What a run shows of itself: TensorBoard curves and grids of samples."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from datagen.core.pictures import captioned, resize, tile, write_picture
from datagen.language.description import DescriptionText, one_statement
from datagen.store.dataset import Split
from relmodel.core.model import Model

_STEPS_PER_POINT = 10
_DESCRIPTIONS, _SAMPLES_PER_DESCRIPTION, _CELL_WIDTH = 6, 4, 128
_CHARACTERS_PER_LINE = 85


def preview_descriptions(scenes: Split) -> list[str]:
    """One true statement about each of the first scenes."""
    return [
        DescriptionText.of(one_statement(scene.objects, scene.relations, 0))
        if scene.objects
        else scene.caption.splitlines()[0]
        for scene in scenes[:_DESCRIPTIONS]
    ]


def sample_grid(model: Model, descriptions: Sequence[str]) -> np.ndarray:
    """The first seeds of each."""
    strips, lines = [], min(3, 1 + max(map(len, descriptions)) // _CHARACTERS_PER_LINE)
    for text in descriptions:
        pictures = model.generate(text, _SAMPLES_PER_DESCRIPTION)
        size = (_CELL_WIDTH, max(1, _CELL_WIDTH * pictures.shape[1] // pictures.shape[2]))
        strips.append(captioned(tile([resize(picture, size) for picture in pictures], len(pictures)), text, lines))
    return tile(strips, 2, gap=8)


class Monitor:
    def __init__(self, folder: Path, step: int) -> None:
        self._folder = folder
        # Steps that a killed run logged after its last checkpoint are dropped from the curves.
        self._writer = SummaryWriter(str(folder / "tensorboard"), purge_step=step + 1)
        self._recent: defaultdict[str, list[float]] = defaultdict(list)

    def record(self, step: int, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self._recent[name].append(value)
        if step % _STEPS_PER_POINT == 0 or step == 1:
            for name, values in self._recent.items():
                self._writer.add_scalar(name, statistics.fmean(values), step)
            self._recent.clear()

    def preview(self, step: int, model: Model, descriptions: Sequence[str]) -> None:
        """The same descriptions and seeds each time."""
        grid = sample_grid(model, descriptions)
        write_picture(self._folder / "samples" / f"{step:08d}.png", grid)
        self._writer.add_image("samples", grid, step, dataformats="HWC")

    def close(self) -> None:
        self._writer.close()
