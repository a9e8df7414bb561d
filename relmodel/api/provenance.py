"""Which scenes a run has trained on, whether two runs share any, and which weights a judge has."""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from datagen.core.errors import RelcError
from datagen.store.dataset import Dataset, open_dataset
from datagen.store.shards import checksum
from relmodel.core.run_folder import PRETRAINED, WEIGHTS_NAME, RunConfig, locate
from relmodel.training.places import has_positions

_MAX_SCENES_COMPARED = 20_000  # Of each split, from its start.


@dataclass(frozen=True)
class SceneSource:
    """One split of one data set."""

    name: str
    split: str
    fingerprint: str
    world: str | None = None
    seed: int | None = None
    look: str | None = None
    data: Dataset | None = None  # None if it is no longer on disk.

    @classmethod
    def of(cls, data: Dataset, split: str) -> "SceneSource":
        manifest = data.manifest
        return cls(
            str(data.path), split, manifest.fingerprint(split), manifest.world, manifest.seed, manifest.look, data
        )

    def overlaps(self, other: "SceneSource") -> bool:
        if self.fingerprint == other.fingerprint:
            return True
        if self.seed is not None and other.seed is not None:
            # A scene is drawn from the seed, the split and its index, whatever the set's size and number of scenes.
            if (self.seed, self.split) != (other.seed, other.split):
                return False
            if self.world == other.world or self.look == other.look:
                return True
        if self.data is None or other.data is None:
            return False
        if self.data.path.resolve() == other.data.path.resolve():
            return self.split == other.split
        return bool(self._scene_digests & other._scene_digests)

    @cached_property
    def _scene_digests(self) -> set[bytes]:
        """Of each picture's file, and of each layout, which stays the same at another size and in an export."""
        assert self.data
        digests = set()
        for row in itertools.islice(self.data[self.split].rows(), _MAX_SCENES_COMPARED):
            digests.add(hashlib.sha256(row.image).digest())
            if len(row.labels.objects) > 1 and has_positions(row.labels):
                layout = [
                    (thing.shape, thing.color, [round(each, 3) for each in thing.position or ()])
                    for thing in row.labels.objects
                ]
                digests.add(hashlib.sha256(repr(layout).encode()).digest())
        return digests


def training_sources(run: str | Path, config: RunConfig) -> list[SceneSource]:
    """One for each data set that the run trained on."""
    card, is_shipped = config.data, str(run).startswith(PRETRAINED)
    first, *fingerprints = card.fingerprint.split("+")
    data = None if is_shipped else _still_holding(config.find_data(locate(run)), card.split, first)
    sources = [SceneSource(card.path, card.split, first, card.world, card.seed, card.look, data)]
    for path, fingerprint in zip(card.others, fingerprints, strict=False):
        # A run stores only the path of a further set, relative to the folder that it was trained from.
        places = [] if is_shipped else [Path(path), *(each / path for each in _homes(run, config))]
        found = next(filter(None, (_still_holding(place, card.split, fingerprint) for place in places)), None)
        sources.append(SceneSource.of(found, card.split) if found else SceneSource(path, card.split, fingerprint))
    return sources


def judge_version(run: str | Path) -> str:
    """The start of the SHA-256 of its weights' file."""
    return checksum(locate(run) / WEIGHTS_NAME)[:8]


def first_overlap(some: Sequence[SceneSource], others: Sequence[SceneSource]) -> SceneSource | None:
    """The first of `others` that shares a scene with any of `some`."""
    return next((other for other in others if any(each.overlaps(other) for each in some)), None)


def _homes(run: str | Path, config: RunConfig) -> list[Path]:
    return [*locate(run).resolve().parents, *Path(config.data.absolute_path or "").parents]


def _still_holding(path: Path, split: str, fingerprint: str) -> Dataset | None:
    """The data set at `path`, if it has the scenes with this fingerprint, perhaps among later ones."""
    try:
        data = open_dataset(path)
    except RelcError:
        return None
    return data if data.manifest.rows_with_fingerprint(split, fingerprint) else None
