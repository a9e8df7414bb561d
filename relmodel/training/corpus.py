"""The scenes that a run trains on: one split of each of one or more data sets."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

from datagen.core.vocabulary import Vocabulary
from datagen.store.dataset import Dataset
from datagen.store.manifest import Shard
from datagen.store.rows import Row


class Corpus:
    def __init__(self, sets: Sequence[Dataset], split: str) -> None:
        self.sets, self.split, self._splits = sets, split, [each.split(split) for each in sets]
        for each in self._splits:
            each.require_sound(*each.shards)
        # Smaller sets come round more often, so that each gets about the same share of the steps.
        most = max(map(len, self._splits))
        self.shards = [shard for each in self._splits for shard in each.shards * round(most / len(each))]
        self._length = sum(shard.rows for shard in self.shards)
        self._owners = {shard.sha256: each for each in self._splits for shard in each.shards}
        self.first_scenes = [each[0] for each in self._splits]

    def __len__(self) -> int:
        return self._length

    def read(self, shard: Shard) -> list[Row]:
        return self._owners[shard.sha256].read(shard)

    def rows(self) -> Iterator[Row]:
        return (row for each in self._splits for row in each.rows())

    @property
    def vocabulary(self) -> Vocabulary:
        """The words of all, in the order in which they first come."""
        merged: dict[str, Any] = {
            field.name: tuple(
                dict.fromkeys(word for each in self.sets for word in getattr(each.vocabulary, field.name))
            )
            for field in fields(Vocabulary)
        }
        return Vocabulary(**merged)

    @property
    def fingerprint(self) -> str:
        return "+".join(each.manifest.fingerprint(self.split) for each in self.sets)

    @property
    def is_complete(self) -> bool:
        """Whether every attribute and every true relation is listed."""
        return all(each.manifest.rules for each in self.sets)

    @property
    def has_photographs(self) -> bool:
        return any(each.manifest.seed is None and not each.manifest.rules for each in self.sets)
