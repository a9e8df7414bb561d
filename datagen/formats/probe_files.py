"""Probes for two evaluation harnesses: SugarCrepe (Hsieh et al., 2023) and VLMEvalKit (Duan et al., 2024)."""

import base64
import csv
import itertools
import json
import logging
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, require
from datagen.core.outputs import output_file
from datagen.core.pictures import portable, suffix_of
from datagen.core.progress import Progress
from datagen.core.vocabulary import SPLITS
from datagen.formats.exporting import export_folder
from datagen.probes.contrasts import MAX_CHOICES
from datagen.probes.probe_set import NEEDS, Probe, ProbeSet, scene_of
from datagen.store.dataset import Dataset, Split
from datagen.store.rows import Row

_SUGARCREPE_FILES = {
    "relation_flipped": "replace_rel.json",
    "arguments_swapped": "swap_obj.json",
    "attributes_swapped": "swap_att.json",
    "object_replaced": "replace_obj.json",
    "attribute_replaced": "replace_att.json",
    "attribute_added": "add_att.json",
    "object_added": "add_obj.json",
}
_SUGARCREPE_LAYOUT = {"": "|".join(_SUGARCREPE_FILES.values()), "images": rf"({'|'.join(SPLITS)})_\d{{6,}}\.\w+"}
_LETTERS = string.ascii_uppercase[:MAX_CHOICES]
_COLUMNS = ("index", "question", *_LETTERS, "answer", "category", "split", "row", "scene", "paired", "image")


def write_sugarcrepe(data: Dataset, splits: Sequence[Split], out: Path, progress: Progress) -> None:
    """One JSON file for each kind of caption, and the pictures in images/."""
    probed = _probed_rows(data, splits, progress)
    entries: dict[str, list[dict[str, Any]]] = defaultdict(list)
    with export_folder(out, _SUGARCREPE_LAYOUT, data, [split.name for split in splits]) as export:
        for split, row, probes in probed:
            picture = portable(row.image)
            name = f"{split}_{row.labels.id:06d}{suffix_of(picture)}"
            export.add(f"images/{name}", picture)
            for probe in (each for each in probes if each.kind in _SUGARCREPE_FILES):
                true, false = probe.choices[probe.answer], probe.choices[1 - probe.answer]
                entries[probe.kind].append({"filename": name, "caption": true, "negative_caption": false})
        for kind, found in entries.items():
            with export.file(_SUGARCREPE_FILES[kind]) as scratch:
                scratch.write_text(json.dumps(dict(enumerate(found)), indent=1) + "\n", encoding="utf-8")
    if missing := [name for kind, name in _SUGARCREPE_FILES.items() if kind not in entries]:
        logging.getLogger("relc").warning(
            f"{data.path} gives no probes for {', '.join(missing)}. SugarCrepe's scripts expect all seven files, so "
            "take these out of their data_dict."
        )


def write_vlmevalkit(data: Dataset, splits: Sequence[Split], out: Path, progress: Progress) -> None:
    """One multiple-choice TSV: `out` itself if it ends in .tsv, or else a file in that folder."""
    probed, numbers = _probed_rows(data, splits, progress), itertools.count()
    if out.suffix.lower() != ".tsv":
        require(not out.is_file(), f"{out} is a file. Choose a folder, or a name that ends in .tsv, for --out.")
        out /= f"relc_{data.path.resolve().name}.tsv"
    with output_file(out) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, _COLUMNS, delimiter="\t", lineterminator="\n")
        writer.writeheader()
        for split, row, probes in probed:
            # VLMEvalKit lets a line point to another's picture, but then the lines could not be filtered.
            picture = base64.b64encode(portable(row.image)).decode()
            shared = {"split": split, "row": row.labels.id, "scene": scene_of(row.labels), "image": picture}
            writer.writerows({"index": next(numbers), **_question(probe), **shared} for probe in probes)


def _question(probe: Probe) -> dict[str, Any]:
    return {
        "question": probe.question,
        **dict(zip(_LETTERS, probe.choices, strict=False)),
        "answer": _LETTERS[probe.answer],
        "category": probe.kind,
        "paired": int(probe.is_paired),
    }


def _probed_rows(data: Dataset, splits: Sequence[Split], progress: Progress) -> Iterator[tuple[str, Row, list[Probe]]]:
    """Each with its split's name. Data without probes is refused at once, before anything is written."""

    def rows() -> Iterator[tuple[str, Row, list[Probe]]]:
        before, total = 0, sum(map(len, splits))
        for split in splits:
            for row, probes in ProbeSet(data, split.name):
                yield split.name, row, probes
                progress(before + row.labels.id + 1, total)
            before += len(split)

    found = rows()
    if (first := next(found, None)) is None:
        raise RelcError(f"No {' or '.join(split.name for split in splits)} scene of {data.path} has {NEEDS}.")
    return itertools.chain([first], found)
