"""The scenes that a run trains on: one split of each of one or more data sets."""

import logging
from collections.abc import Iterator, Sequence

from datagen.core.predicates import Predicate
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.store.dataset import Dataset
from datagen.store.manifest import Shard
from datagen.store.rows import Row

_log = logging.getLogger("relc")


class Corpus:
    """It offers what `Batches` needs of a `Split`: `shards`, `read`, `rows` and a length."""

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
        """The words of all, in the order in which they first come. A predicate keeps its first record with a rule."""
        vocabularies = [each.vocabulary for each in self.sets]
        words = {
            f"{kind}s": tuple(dict.fromkeys(word for each in vocabularies for word in each.values(kind)))
            for kind in (*ATTRIBUTES, "predicate")
        }
        records: dict[str, Predicate] = {}
        for record in (record for each in vocabularies for record in each.records):
            kept = records.setdefault(record.name, record)
            if record.rule and not kept.rule:
                records[record.name] = record
            elif record.rule and record.rule != kept.rule:
                _log.warning("The data sets have different rules for '%s', and the model learns a blend.", record.name)
        return Vocabulary(**words, records=tuple(records.values()))

    @property
    def fingerprint(self) -> str:
        return "+".join(each.manifest.fingerprint(self.split) for each in self.sets)

    def as_of(self, fingerprint: str) -> "Corpus":
        """The scenes that had this fingerprint before the sets were extended. If there are none, the corpus itself."""
        parts = fingerprint.split("+")
        if fingerprint == self.fingerprint or len(parts) != len(self.sets):
            return self
        earlier = [
            Dataset(each.path, each.manifest.as_of(self.split, part) or each.manifest)
            for each, part in zip(self.sets, parts, strict=True)
        ]
        return Corpus(earlier, self.split)

    @property
    def is_complete(self) -> bool:
        """Whether every attribute and every true relation is listed."""
        return all(each.manifest.rules for each in self.sets)

    @property
    def has_photographs(self) -> bool:
        return any(each.manifest.seed is None and not each.manifest.rules for each in self.sets)
