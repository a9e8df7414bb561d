"""Importing and exporting by the name of a format."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from datagen.core.errors import require
from datagen.core.progress import Progress, unwatched
from datagen.formats import captions, clevr, coco, npz, visual_genome, vqa
from datagen.formats.importing import Source, store
from datagen.store.dataset import Dataset, open_dataset
from datagen.store.manifest import MANIFEST_NAME, Manifest

_READERS: dict[str, Callable[..., Source]] = {
    "clevr": clevr.read,
    "npz": npz.read,
    "visual-genome": visual_genome.read,
    "vqa": vqa.read,
    "captions": captions.read,
}
_WRITERS = {"clevr": clevr.write, "coco": coco.write, "npz": npz.write}


def import_data(kind: str, source: Path, out: Path, progress: Progress = unwatched, **options: Any) -> Dataset:
    require(source.exists(), f"The source {source} does not exist.")
    progress(0, None)
    if kind == "clevr" and (out / MANIFEST_NAME).is_file():  # A set that was begun without questions goes on without.
        options["with_questions"] = "questions" in Manifest.read(out).config
    return store(_READERS[kind](source, **options), out, progress)


def export_data(kind: str, data: Path, out: Path, splits: Sequence[str] = (), progress: Progress = unwatched) -> None:
    dataset = open_dataset(data)
    require(dataset.vocabulary.shapes, f"{data} labels no objects, and every format to export to needs them.")
    _WRITERS[kind](dataset, [dataset.split(name) for name in dict.fromkeys(splits or dataset)], out, progress)
