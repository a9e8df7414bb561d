"""What all importers share: numbering scenes, holding some out, counting what is skipped, and resuming."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from datagen.core.errors import RelcError, require
from datagen.core.files import is_file
from datagen.core.geometry import RelationRules
from datagen.core.machine import versions
from datagen.core.pictures import read_picture
from datagen.core.progress import Progress
from datagen.core.questions import Question
from datagen.core.scene import Directions, Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import caption
from datagen.store.dataset import Dataset, open_dataset
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels, Row
from datagen.store.shards import ROWS_PER_SHARD, read_rows
from datagen.store.writer import writing

MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError)
"""What reading a record of the wrong shape raises."""
# Where attributes are free text, these have a place among ours.
COMMON_ATTRIBUTES = {
    "size": ("small", "large"),
    "color": ("black", "white", "gray", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown"),
    "material": ("metal", "wood", "plastic", "glass", "brick", "stone", "leather"),
}


class Skip(Exception):
    """A record cannot be used. The argument says why, as a plural: "scenes without a picture"."""


@dataclass(frozen=True, kw_only=True)
class Record:
    split: str
    name: str
    objects: tuple[SceneObject, ...]
    relations: tuple[Relation, ...]
    picture: Callable[[], tuple[bytes, np.ndarray]]  # Encoded and decoded. Not called for a scene already stored.
    directions: Directions | None = None
    caption_choice: int = 0
    caption: str | None = None  # The source's own words, in place of a statement from the labels.
    questions: tuple[Question, ...] | None = None  # None for every record of a source, or for none.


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


def picture_file(path: Path | None) -> tuple[bytes, np.ndarray]:
    if path is None or not is_file(path):
        raise Skip("scenes without a picture")
    content = path.read_bytes()
    try:
        return content, read_picture(content)
    except RelcError:
        raise Skip("scenes with an unreadable picture") from None


def store(source: Source, folder: Path, progress: Progress) -> Dataset:
    asked = Manifest(
        world=source.world,
        vocabulary=source.vocabulary,
        rules=source.rules,
        config=source.settings,
        versions=versions("relc", "pillow", "pyarrow"),
    )
    changed = f"{folder} was imported when the source had other pictures. Choose another --out."
    with writing(folder, asked) as writer:
        stored = {
            (shard.split, row.labels.name): row.labels.id
            for shard in writer.sound.values()
            for row in read_rows(folder / shard.path)
        }
        counts: Counter[str] = Counter()
        pending: defaultdict[str, list[Row]] = defaultdict(list)
        seen: set[tuple[str, str]] = set()
        usable_train = 0
        for done, record in enumerate(source.records):
            progress(done + 1, source.total)
            # The second of every ten, so that even a handful of scenes has a test split.
            held_out = record.split == "train" and not source.has_test and usable_train % 10 == 1
            split = "test" if held_out else record.split
            index = counts[split]
            try:
                if (record.split, record.name) in seen:
                    raise Skip("scenes that are listed twice")
                if (split, record.name) not in stored:
                    pending[split].append(_row(record, index))
            except Skip as skip:
                source.skipped[str(skip)] += 1
                continue
            is_stored = (split, index - index % ROWS_PER_SHARD) in writer.sound
            require(stored.get((split, record.name)) == (index if is_stored else None), changed)
            seen.add((record.split, record.name))
            counts[split] += 1
            usable_train += record.split == "train"
            if len(pending[split]) == ROWS_PER_SHARD:
                writer.add(split, pending.pop(split))
        for split, rows in pending.items():
            if rows:
                writer.add(split, rows)
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in source.skipped.most_common(3))
        require(+counts, f"The source has no scene that can be used{f': it has {reasons}' * bool(reasons)}.")
        require(+counts == Counter(writer.manifest.counts), changed)
        writer.finish(source.skipped)
    return open_dataset(folder)


def _row(record: Record, index: int) -> Row:
    content, pixels = record.picture()
    labels = Labels(
        id=index,
        name=record.name,
        width=pixels.shape[1],
        height=pixels.shape[0],
        objects=record.objects,
        relations=record.relations,
        caption=record.caption or caption(record.objects, record.relations, record.caption_choice),
        directions=record.directions,
        questions=record.questions,
    )
    return Row(labels, content)
