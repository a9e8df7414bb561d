"""`manifest.json`: what a data set is, and which files belong to it."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, require
from datagen.core.files import inside, read_versioned_json, write_json
from datagen.core.geometry import RelationRules
from datagen.core.settings import from_plain, to_plain
from datagen.core.vocabulary import SPLITS, Vocabulary
from datagen.store.shards import checksum

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.json"
_LOOK_KEYS = ("shapes", "sizes", "colors", "materials", "finish", "camera", "lights", "props", "sky", "predicates")


@dataclass(frozen=True)
class Shard:
    split: str
    path: str  # Relative to the data set.
    start: int  # The id of its first row.
    rows: int
    sha256: str
    devices: tuple[str, ...] = ()  # What rendered it.
    rejected: dict[str, int] = field(default_factory=dict)  # Layouts that were thrown away, by reason.

    def fault(self, folder: Path) -> str | None:
        path = inside(folder, self.path)
        if not path.is_file():
            return f"The shard {path} is missing."
        return None if checksum(path) == self.sha256 else f"The shard {path} is damaged: its checksum differs."


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format_version: int = FORMAT_VERSION
    world: str
    finished: bool = False
    seed: int | None = None  # None for imported data.
    vocabulary: Vocabulary
    rules: RelationRules | None = None  # Set where relations follow from positions, and so are all listed.
    config: dict[str, Any]
    versions: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)  # Records that an import left out, by reason.
    shards: tuple[Shard, ...] = ()

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        remedy = "Make one with 'relc datagen' or 'relc data import'."
        require(folder.exists(), f"The data set {folder} does not exist. {remedy}")
        require((folder / MANIFEST_NAME).is_file(), f"{folder} is not a data set: it has no {MANIFEST_NAME}. {remedy}")
        content = read_versioned_json(folder / MANIFEST_NAME, FORMAT_VERSION)
        try:
            manifest = from_plain(cls, content)
            manifest._require_whole()
        except RelcError as error:
            raise RelcError(f"{folder / MANIFEST_NAME} is damaged: {error} Restore it from a copy.") from None
        return manifest

    def _require_whole(self) -> None:
        try:
            _ = self.look
        except (LookupError, TypeError, ArithmeticError):
            raise RelcError("Its config lacks a part of the world.") from None

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST_NAME, to_plain(self))

    def shards_of(self, split: str) -> list[Shard]:
        return sorted((shard for shard in self.shards if shard.split == split), key=lambda shard: shard.start)

    @property
    def counts(self) -> dict[str, int]:
        return {split: rows for split in SPLITS if (rows := sum(shard.rows for shard in self.shards_of(split)))}

    @property
    def remedy(self) -> str:
        """What mends a missing or damaged shard."""
        return f"Repeat the 'relc {'data import' if self.seed is None else 'datagen'}' command that made the data set."

    @property
    def look(self) -> str | None:
        """Equal for rendered sets that show the same things in the same way, however many and wherever placed."""
        if not (world := self.config.get("world")) or self.seed is None:
            return None
        facts = [[world[key] for key in _LOOK_KEYS], self.config["meshes"], world["size"][0] / world["size"][1]]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]

    def fingerprint(self, *splits: str) -> str:
        digests = "".join(shard.sha256 for split in splits for shard in self.shards_of(split))
        return hashlib.sha256(digests.encode()).hexdigest()[:16]
