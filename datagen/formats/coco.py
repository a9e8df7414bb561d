"""COCO's instances and captions, with relations as a further list."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from datagen.core.errors import require
from datagen.core.pictures import decode
from datagen.core.progress import Progress
from datagen.core.vocabulary import SPLITS
from datagen.formats.exporting import Export, Tally, export_folder
from datagen.formats.json_streams import write_lists
from datagen.store.dataset import Dataset, Split
from datagen.store.rows import Labels, Row

_LAYOUT = {
    "annotations": rf"(instances|captions)_({'|'.join(SPLITS)})\.json",
    **{f"images/{split}": r"\d{12}(\.\w+)?" for split in SPLITS},
}


def write(data: Dataset, splits: Sequence[Split], out: Path, progress: Progress) -> None:
    require(splits[0][0].objects[0].box, f"COCO needs boxes, and {data.path} has none. Export another format.")
    category_ids = {shape: number for number, shape in enumerate(data.vocabulary.shapes, 1)}
    head = {"info": {"description": data.manifest.world}, "licenses": []}
    categories = [{"id": number, "name": shape, "supercategory": "object"} for shape, number in category_ids.items()]
    tally = Tally(splits, progress)
    with export_folder(out, _LAYOUT, data) as export:
        for split in splits:
            instances = {
                "images": (_write_image(row, split.name, export) for row in tally.rows(split)),
                "annotations": (
                    entry for row, first in _numbered(split) for entry in _instances(row, first, category_ids)
                ),
                "relations": (
                    {"image_id": row.labels.id, "subject_id": first + a, "predicate": predicate, "object_id": first + b}
                    for row, first in _numbered(split)
                    for a, predicate, b in row.labels.relations
                ),
            }
            with export.file(f"annotations/instances_{split.name}.json") as scratch:
                write_lists(scratch, head | {"categories": categories}, instances)
            captions = {
                "images": (_image_entry(row.labels) for row in split.rows()),
                "annotations": (
                    {"id": row.labels.id + 1, "image_id": row.labels.id, "caption": row.labels.caption}
                    for row in split.rows()
                ),
            }
            with export.file(f"annotations/captions_{split.name}.json") as scratch:
                write_lists(scratch, head, captions)


def _image_entry(labels: Labels) -> dict[str, Any]:
    name = f"{labels.id:012d}{PurePath(labels.name).suffix}"
    entry = {"id": labels.id, "file_name": name, "width": labels.width, "height": labels.height}
    return entry | ({} if labels.scene is None else {"scene": labels.scene, "view": labels.view, "twin": labels.twin})


def _write_image(row: Row, split: str, export: Export) -> dict[str, Any]:
    entry = _image_entry(row.labels)
    export.add(f"images/{split}/{entry['file_name']}", row.image)
    return entry


def _numbered(split: Split) -> Iterator[tuple[Row, int]]:
    """Each row with the id of its first annotation. COCO's scorer takes id 0 for "no match"."""
    first = 1
    for row in split.rows():
        yield row, first
        first += len(row.labels.objects)


def _instances(row: Row, first: int, category_ids: dict[str, int]) -> Iterator[dict[str, Any]]:
    mask = decode(row.mask) if row.mask else None
    for index, thing in enumerate(row.labels.objects):
        assert thing.box and thing.shape
        x0, y0, x1, y1 = thing.box
        yield {
            "id": first + index,
            "image_id": row.labels.id,
            "category_id": category_ids[thing.shape],
            "bbox": [x0, y0, x1 - x0, y1 - y0],
            "area": thing.pixels or (x1 - x0) * (y1 - y0),
            "iscrowd": 0,
            "segmentation": [] if mask is None else _run_lengths(mask == index + 1),
            "attributes": {"size": thing.size, "color": thing.color, "material": thing.material},
            **({"amodal_segmentation": _run_lengths(decode(row.amodal[index]) > 0)} if row.amodal else {}),
        }


def _run_lengths(shown: np.ndarray) -> dict[str, Any]:
    """COCO's uncompressed RLE of a boolean mask: runs down the columns, starting with the background."""
    changes = np.flatnonzero(np.diff(shown.T.ravel(), prepend=False))
    return {"size": list(shown.shape), "counts": np.diff([0, *changes, shown.size]).tolist()}
