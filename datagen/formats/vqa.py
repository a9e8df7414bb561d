"""VQA 2.0: questions about COCO's photographs, each with the answers of ten people. It labels no objects."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from datagen.core.errors import require
from datagen.core.files import is_file
from datagen.core.vocabulary import Vocabulary
from datagen.formats.importing import MALFORMED, Record, Source, picture_file
from datagen.formats.json_streams import read_items
from datagen.formats.question_table import QuestionTable
from datagen.store.shards import checksum

_SPLITS = {"train2014": "train", "val2014": "test"}  # Its own test split has no answers.
_FILE_NAMES = ("v2_OpenEnded_mscoco_{}_questions.json", "v2_mscoco_{}_annotations.json")
_PICTURE_FOLDERS = ("", "Images/mscoco", "Images", "images", "coco", "coco/images")
_COCO_2017 = ("train2017", "val2017")  # The same pictures, named by id alone and split another way.


def read(source: Path) -> Source:
    parts = {part: files for part in _SPLITS if (files := _files(source, part))}
    wanted = " and ".join(name.format("train2014") for name in _FILE_NAMES)
    require(parts, f"{source} has no files of VQA 2.0. Give the folder that holds {wanted}, unpacked.")
    folders = {part: _picture_folders(source, part) for part in parts}
    table, skipped = QuestionTable(), Counter[str]()
    for part, (questions, annotations) in parts.items():
        _join(table, part, questions, annotations, skipped)

    def records() -> Iterator[Record]:
        with closing(table):
            for part, name in table.pictures():
                path = _picture(name, folders[part])
                yield Record(
                    split=_SPLITS[part],
                    name=path.name,
                    objects=(),
                    relations=(),
                    picture=functools.partial(picture_file, path),
                    questions=table.of(part, name),
                )

    return Source(
        world="vqa",
        vocabulary=Vocabulary((), predicates=()),
        settings={"format": "vqa", "source": {path.name: checksum(path) for files in parts.values() for path in files}},
        records=records(),
        has_test="val2014" in parts,
        total=sum(1 for _ in table.pictures()),
        skipped=skipped,
    )


def _files(source: Path, part: str) -> list[Path]:
    """Both or none, from the folder itself or from one below it, where unpacking may have put them."""
    names = [name.format(part) for name in _FILE_NAMES]
    found = [path for name in names for path in [*source.glob(name), *sorted(source.glob(f"*/{name}"))][:1]]
    if len(found) == 1:
        require(False, f"{source} has {found[0].name}, but not {({*names} - {found[0].name}).pop()}. Add it.")
    return found


def _picture_folders(source: Path, part: str) -> list[Path]:
    folders = [source / parent / name for name in (part, *_COCO_2017) for parent in _PICTURE_FOLDERS]
    found = [folder for folder in folders if folder.is_dir()]
    require(found, f"Found no pictures: put COCO's folder {part}, or {' and '.join(_COCO_2017)}, in {source}.")
    return found


def _picture(name: str, folders: Sequence[Path]) -> Path:
    """The file with the name of 2014, "COCO_val2014_000000000042.jpg", or with that of 2017, "000000000042.jpg"."""
    paths = (folder / spelling for folder in folders for spelling in (name, name.rpartition("_")[2]))
    return next(filter(is_file, paths), folders[0] / name)


def _join(table: QuestionTable, part: str, questions: Path, annotations: Path, skipped: Counter[str]) -> None:
    texts: dict[int, str] = {}
    for entry in read_items(questions, "questions.item"):
        try:
            texts[int(entry["question_id"])] = entry["question"]
        except MALFORMED:
            skipped["questions with missing or malformed fields"] += 1
    for entry in read_items(annotations, "annotations.item"):
        try:
            picture, answers = f"COCO_{part}_{int(entry['image_id']):012d}.jpg", [a["answer"] for a in entry["answers"]]
            table.add(part, picture, texts.pop(int(entry["question_id"])), answers, entry.get("answer_type"))
        except MALFORMED:
            skipped["annotations that are malformed or fit no question"] += 1
    skipped["questions without answers"] += len(texts)
