"""What all importers share: numbering scenes, holding some out, counting what is skipped, and resuming."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from datagen.core.errors import RelcError, require
from datagen.core.files import is_file
from datagen.core.geometry import RelationRules
from datagen.core.machine import versions
from datagen.core.pictures import portable, read_picture
from datagen.core.progress import Progress
from datagen.core.questions import Question
from datagen.core.scene import Directions, Relation, SceneObject
from datagen.core.vocabulary import SPLITS, Vocabulary
from datagen.language.description import caption
from datagen.store.dataset import Dataset, open_dataset
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels, Row
from datagen.store.shards import ROWS_PER_GROUP, ROWS_PER_SHARD, read_rows
from datagen.store.writer import Writer, writing

MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError)
"""What reading a record of the wrong shape raises."""
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
MAX_SHARD_BYTES = 32_000_000  # A shard ends once its pictures pass this, so that photographs need little memory.
_MOST_NOTES = 20  # For each reason to skip.
_log = logging.getLogger("relc")


class Skip(Exception):
    """A record cannot be used. The argument says why, as a plural: "scenes without a picture"."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.detail = detail  # Of its picture: "is missing".


@dataclass(frozen=True, kw_only=True)
class Record:
    split: str
    name: str
    objects: tuple[SceneObject, ...]
    relations: tuple[Relation, ...]
    picture: Callable[[], bytes]  # Encoded. It may raise `Skip`.
    size: tuple[int, int] | None = None  # The width and height that the labels assume.
    directions: Directions | None = None
    caption_choice: int = 0
    caption: str | None = None  # The source's own words, in place of a statement from the labels.
    questions: tuple[Question, ...] | None = None  # None for every record of a source, or for none.
    place: str | None = None  # Where the source lists it, if a note is to name it when it is skipped.


@dataclass(frozen=True, kw_only=True)
class Source:
    world: str
    vocabulary: Vocabulary
    settings: dict[str, Any]  # The options, and checksums of the label files.
    records: Iterable[Record]
    has_test: bool
    total: int | None = None
    rules: RelationRules | None = None
    skipped: Counter[str] = field(default_factory=Counter)  # `records` adds to it.


def split_named_in(name: str) -> str | None:
    """The split that a word of a path names: "val" for "captions_val2017.json"."""
    return next((SPLIT_NAMES[word] for word in re.findall("[a-z]+", name.lower()) if word in SPLIT_NAMES), None)


def note_skipped(skipped: Counter[str], reason: str, note: str) -> None:
    """Counts a skipped record, and names the first few of each reason."""
    skipped[reason] += 1
    if skipped[reason] <= _MOST_NOTES:
        _log.info(note)


def picture_file(path: Path) -> bytes:
    if not is_file(path):
        raise Skip("scenes without a picture", "is missing")
    try:
        return portable(path.read_bytes())
    except RelcError as error:
        raise _unreadable(error) from None


def _unreadable(error: RelcError) -> Skip:
    return Skip("scenes with an unreadable picture", f"cannot be read ({str(error).rstrip('.')})")


def store(source: Source, folder: Path, progress: Progress, whole_split: str | None = None) -> Dataset:
    """Writes the source's scenes as a data set, or continues the one in `folder`. `whole_split` takes them all."""
    asked = Manifest(
        world=source.world,
        vocabulary=source.vocabulary,
        rules=source.rules,
        config=source.settings | ({"split": whole_split} if whole_split else {}),
        versions=versions("relc", "pillow", "pyarrow"),
    )
    with writing(folder, asked) as writer:
        splits = {name: _SplitWriter(writer, name) for name in SPLITS}
        seen: set[tuple[str, str]] = set()
        usable_train = 0
        for done, record in enumerate(source.records):
            progress(done + 1, source.total)
            # The second of every ten, so that even a handful of scenes has a test split.
            held_out = record.split == "train" and not source.has_test and usable_train % 10 == 1
            try:
                if (record.split, record.name) in seen:
                    raise Skip("scenes that are listed twice", "is listed twice")
                splits[whole_split or ("test" if held_out else record.split)].add(record)
            except Skip as skip:
                if record.place:
                    note = f"{record.place}: the image {record.name} {skip.detail}, so the row is skipped."
                    note_skipped(source.skipped, str(skip), note)
                else:
                    source.skipped[str(skip)] += 1
                continue
            seen.add((record.split, record.name))
            usable_train += record.split == "train"
        for split in splits.values():
            split.close()
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in source.skipped.most_common(3))
        require(seen, f"The source has no scene that can be used{f': it has {reasons}' if reasons else ''}.")
        writer.finish(source.skipped)
    return open_dataset(folder)


class _SplitWriter:
    """Numbers a split's scenes. Those that are already stored are compared with the source, and the others written."""

    def __init__(self, writer: Writer, name: str) -> None:
        self._writer, self._name, self._vocabulary = writer, name, writer.manifest.vocabulary
        self._shards = writer.manifest.shards_of(name)
        self._ends = {shard.start + shard.rows for shard in self._shards}
        self._stored_count = max(self._ends, default=0)
        self._stored = self._stored_rows()
        self._next_stored = next(self._stored, None)
        self._pending: list[Row] = []
        self._count = 0

    def add(self, record: Record) -> None:
        content, stored = record.picture(), self._next_stored
        if stored and stored.labels.id == self._count:
            if (stored.labels.name, stored.image) != (record.name, content):
                pixels = _decoded(record, content)  # Another version of Pillow may encode the same pixels differently.
                self._require(
                    stored.labels.name == record.name, f"it had {stored.labels.name} in place of {record.name}"
                )
                self._require(np.array_equal(pixels, read_picture(stored.image)), f"{record.name} has changed since")
            self._next_stored = next(self._stored, None)
        else:
            self._pending.append(Row(self._labels(record, _decoded(record, content)), content))
        self._count += 1
        if self._count <= self._stored_count:  # A damaged shard is written again as it was.
            is_full = self._count in self._ends
        else:
            size = sum(len(row.image) for row in self._pending)
            is_full = len(self._pending) == ROWS_PER_SHARD or size >= MAX_SHARD_BYTES
        if is_full:
            self._flush()

    def close(self) -> None:
        self._require(self._count >= self._stored_count, f"it had more for the {self._name} split")
        self._flush()

    def _flush(self) -> None:
        if self._pending:
            self._writer.add(self._name, self._pending)
            self._pending = []

    def _stored_rows(self) -> Iterator[Row]:
        for shard in [each for each in self._shards if (self._name, each.start) in self._writer.sound]:
            for group, _ in enumerate(range(0, shard.rows, ROWS_PER_GROUP)):
                yield from read_rows(self._writer.folder / shard.path, group)

    def _require(self, condition: bool, change: str) -> None:
        folder = self._writer.folder
        require(condition, f"{folder} was imported when the source had other pictures: {change}. Choose another --out.")

    def _labels(self, record: Record, pixels: np.ndarray) -> Labels:
        return Labels(
            id=self._count,
            name=record.name,
            width=pixels.shape[1],
            height=pixels.shape[0],
            objects=record.objects,
            relations=record.relations,
            caption=record.caption
            or caption(record.objects, record.relations, record.caption_choice, self._vocabulary),
            directions=record.directions,
            questions=record.questions,
        )


def _decoded(record: Record, content: bytes) -> np.ndarray:
    try:
        pixels = read_picture(content)
    except RelcError as error:
        raise _unreadable(error) from None
    if record.size not in (None, (pixels.shape[1], pixels.shape[0])):
        raise Skip("scenes whose picture has another size than stated")
    return pixels
