"""Importing and exporting by the name of a format."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from datagen.core.errors import require, require_choice
from datagen.core.progress import Progress, unwatched
from datagen.core.vocabulary import SPLITS
from datagen.formats import captions, clevr, coco, npz, probe_files, visual_genome, vqa
from datagen.formats.importing import Source, store
from datagen.store.dataset import Dataset, open_dataset
from datagen.store.manifest import MANIFEST_NAME, Manifest

# Each reader with the options that it takes. "begun" is the manifest of the set that the import continues.
_READERS: dict[str, tuple[Callable[..., Source], tuple[str, ...]]] = {
    "clevr": (clevr.read, ("begun",)),
    "npz": (npz.read, ("begun", "world")),
    "visual-genome": (visual_genome.read, ("top_objects", "top_predicates")),
    "vqa": (vqa.read, ()),
    "captions": (captions.read, ("begun", "images")),
}
_PROBE_WRITERS = {"sugarcrepe": probe_files.write_sugarcrepe, "vlmevalkit": probe_files.write_vlmevalkit}
_WRITERS = {"captions": captions.write, "clevr": clevr.write, "coco": coco.write, "npz": npz.write, **_PROBE_WRITERS}


def import_data(
    kind: str,
    source: str | Path,
    out: str | Path | None = None,
    *,
    split: str | None = None,
    images: str | Path | None = None,
    world: str | None = None,
    top_objects: int | None = None,
    top_predicates: int | None = None,
    progress: Progress = unwatched,
) -> Dataset:
    """Makes a data set from another program's files, as `relc data import` does, and returns it.

    `kind` is "captions", "clevr", "npz", "visual-genome" or "vqa". `out` is by default data/<name of source>.
    `split` takes the whole source as that split. Repeating a call continues the set, or mends it.
    """
    require_choice("format", kind, _READERS)
    if split is not None:
        require_choice("split", split, SPLITS)
    read, known = _READERS[kind]
    given = {
        "images": images and Path(images),
        "world": world,
        "top_objects": top_objects,
        "top_predicates": top_predicates,
    }
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    for name in options:
        require(name in known, f"--{name.replace('_', '-')} does not apply to {kind}.")
    source = Path(source)
    require(source.exists(), f"The source {source} does not exist.")
    folder = Path(out) if out else Path("data") / (source.stem if source.is_file() else source.resolve().name)
    if "begun" in known and (folder / MANIFEST_NAME).is_file():
        begun = Manifest.read(folder)
        options["begun"] = begun if begun.shards and begun.config.get("format") == kind else None
    progress(0, None)
    return store(read(source, **options), folder, progress, split)


def export_data(
    kind: str,
    data: str | Path | Dataset,
    out: str | Path | None = None,
    splits: str | Sequence[str] = (),
    *,
    progress: Progress = unwatched,
) -> Path:
    """Writes a data set in another program's format, as `relc data export` does, and returns where.

    `kind` is "captions", "clevr", "coco" or "npz", or for probes "sugarcrepe" or "vlmevalkit". `out` is by default
    exports/<name>-<kind>. `splits` are by default all, but probes take only `test` if the set has it.
    """
    require_choice("format", kind, _WRITERS)
    dataset = open_dataset(data)
    has_enough = dataset.vocabulary.shapes or kind == "captions"
    require(has_enough, f"{dataset.path} labels no objects, and the format {kind} needs them.")
    usual = ["test"] if kind in _PROBE_WRITERS and "test" in dataset else list(dataset)
    names = [splits] if isinstance(splits, str) else splits or usual
    path = Path(out) if out else Path("exports") / f"{dataset.path.resolve().name}-{kind}"
    _WRITERS[kind](dataset, [dataset.split(name) for name in dict.fromkeys(names)], path, progress)
    return path
