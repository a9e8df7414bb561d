"""What a run shows of itself: TensorBoard curves and grids of samples."""

import functools
import logging
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from datagen.core.errors import RelcError, require
from datagen.core.pictures import captioned, resize, tile, write_picture
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import DescriptionText, one_statement
from datagen.store.dataset import Split
from relmodel.core.model import Model, TrainedModel
from relmodel.training.corpus import Corpus

_STEPS_PER_POINT = 10
_DESCRIPTIONS, _SAMPLES_PER_DESCRIPTION, _CELL_WIDTH = 6, 4, 128
_CHARACTERS_PER_LINE, _GAP = 85, 8
_DETECTED_PICTURES = 12
_log = logging.getLogger("relc")


class Previews(NamedTuple):
    """What every sample grid of a run shows."""

    descriptions: list[str]
    pictures: list[np.ndarray]  # The first training pictures, for `draw_detections`.

    @classmethod
    def of(cls, corpus: Corpus) -> "Previews":
        data = corpus.sets[0]
        descriptions = preview_descriptions(data.get("val") or data[corpus.split], data.vocabulary)
        return cls(descriptions, [scene.image for scene in data[corpus.split][:_DETECTED_PICTURES]])


def preview_descriptions(scenes: Split, vocabulary: Vocabulary) -> list[str]:
    """One true statement about each of the first scenes."""
    descriptions: list[str] = []
    for scene in scenes[:_DESCRIPTIONS]:
        if scene.objects:
            descriptions.append(DescriptionText.of(one_statement(scene.objects, scene.relations, 0, vocabulary)))
        else:
            descriptions += scene.caption.splitlines()[:1]
    return descriptions


def sample_grid(model: Model, descriptions: Sequence[str]) -> np.ndarray:
    """The first seeds of each description that the model takes."""
    strips, lines = [], min(3, 1 + max(map(len, descriptions), default=0) // _CHARACTERS_PER_LINE)
    for text in descriptions:
        try:
            pictures = model.generate(text, _SAMPLES_PER_DESCRIPTION)
        except RelcError as error:
            _log.info("The sample grid leaves out %r: %s", str(text), error)
            continue
        strips.append(
            captioned(tile([_with_width(each, _CELL_WIDTH) for each in pictures], len(pictures)), text, lines)
        )
    require(strips, "The model takes none of the descriptions of its sample grid.")
    return tile(strips, 2, gap=_GAP)


def _with_width(picture: np.ndarray, width: int) -> np.ndarray:
    return resize(picture, (width, max(1, width * picture.shape[0] // picture.shape[1])))


def _stacked(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """One above the other, on white."""
    sheet = np.full((len(top) + _GAP + len(bottom), max(top.shape[1], bottom.shape[1]), 3), 255, np.uint8)
    sheet[: len(top), : top.shape[1]] = top
    sheet[-len(bottom) :, : bottom.shape[1]] = bottom
    return sheet


class Monitor:
    def __init__(self, folder: Path, step: int) -> None:
        self._folder = folder
        # Steps that a killed run logged after its last checkpoint are dropped from the curves.
        self._writer = SummaryWriter(str(folder / "tensorboard"), purge_step=step + 1)
        self._recent: defaultdict[str, list[float]] = defaultdict(list)

    def record(self, step: int, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            self._recent[name].append(value)
        if step % _STEPS_PER_POINT == 0 or step == 1:
            for name, values in self._recent.items():
                self._writer.add_scalar(name, statistics.fmean(values), step)
            self._recent.clear()

    def preview(self, step: int, model: TrainedModel, previews: Previews | None) -> None:
        """Writes a grid of samples, from the same descriptions and seeds each time, and the model's detections."""
        if previews is None:
            return
        parts = []
        with suppress(RelcError):
            parts.append(sample_grid(model, previews.descriptions))
        if (detections := model.draw_detections(previews.pictures)) is not None:
            parts.append(detections)
        if not parts:
            return
        grid = functools.reduce(_stacked, parts)
        write_picture(self._folder / "samples" / f"{step:08d}.png", grid)
        self._writer.add_image("samples", grid, step, dataformats="HWC")

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
