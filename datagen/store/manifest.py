"""`manifest.json`: what a data set is, and which files belong to it."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, require
from datagen.core.files import inside, read_versioned_json, write_json
from datagen.core.geometry import RelationRules
from datagen.core.settings import from_plain, to_plain
from datagen.core.vocabulary import SPLITS, Vocabulary
from datagen.store.shards import checksum

FORMAT_VERSION = 2  # Format 1 has no predicate records. `Vocabulary` gives it the built-in ones.
MANIFEST_NAME = "manifest.json"
JOURNAL_NAME = ".manifest-journal"  # Shards that an unfinished set has gained since its manifest was written.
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
    earlier: tuple[tuple[int, str], ...] = ()  # The rows and sha256 of each shorter shard that it has grown from.

    @staticmethod
    def path_for(split: str, start: int, rows: int) -> str:
        return f"{split}/{start:08d}-{start + rows - 1:08d}.parquet"

    @property
    def versions(self) -> list["Shard"]:
        """The shard as it was before each extension, and then as it is."""
        before = [
            replace(self, path=self.path_for(self.split, self.start, rows), rows=rows, sha256=digest, earlier=())
            for rows, digest in self.earlier
        ]
        return [*before, self]

    def fault(self, folder: Path) -> str | None:
        path = inside(folder, self.path)
        with suppress(FileNotFoundError):  # An extension may remove it at any moment.
            if path.is_file():
                is_sound = checksum(path) == self.sha256
                return None if is_sound else f"The shard {path} is damaged: its checksum differs."
        return f"The shard {path} is missing."


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format_version: int = FORMAT_VERSION
    world: str
    finished: bool = False
    extending: bool = False  # It was finished once and is growing. What it lists can be read meanwhile.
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
        # In this order, a writer that empties the journal into the manifest meanwhile hides nothing from us.
        journal = _read_journal(folder)
        content = read_versioned_json(folder / MANIFEST_NAME, FORMAT_VERSION)
        try:
            manifest = from_plain(cls, content)
            manifest._require_whole()
        except RelcError as error:
            raise RelcError(f"{folder / MANIFEST_NAME} is damaged: {error} Restore it from a copy.") from None
        return manifest.with_shards(journal) if journal and not manifest.finished else manifest

    def _require_whole(self) -> None:
        try:
            _ = self.look, self.scene_counts
        except (LookupError, TypeError, ArithmeticError, AttributeError):
            raise RelcError("Its config lacks a part of the world.") from None

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST_NAME, to_plain(self) | {"format_version": FORMAT_VERSION})
        (folder / JOURNAL_NAME).unlink(missing_ok=True)

    def with_shards(self, added: Iterable[Shard]) -> "Manifest":
        """Each added shard takes the place of any that starts at the same row."""
        shards = {(shard.split, shard.start): shard for shard in (*self.shards, *added)}
        ordered = sorted(shards.values(), key=lambda shard: (SPLITS.index(shard.split), shard.start))
        return replace(self, shards=tuple(ordered))

    def shards_of(self, split: str) -> list[Shard]:
        return sorted((shard for shard in self.shards if shard.split == split), key=lambda shard: shard.start)

    @property
    def counts(self) -> dict[str, int]:
        return {split: rows for split in SPLITS if (rows := sum(shard.rows for shard in self.shards_of(split)))}

    @property
    def output(self) -> dict[str, Any]:
        """The options of `relc datagen` that made the set. An imported set has none."""
        return self.config.get("output", {})

    @property
    def views(self) -> int:
        """How many cameras show each scene."""
        return self.output.get("views", 1)

    @property
    def has_twins(self) -> bool:
        return self.output.get("pairs", False)

    @property
    def rows_per_scene(self) -> int:
        return self.views * (2 if self.has_twins else 1)

    @property
    def scene_counts(self) -> dict[str, int]:
        """As `counts`, which counts rows, but with all views of a scene and its twin as one."""
        return {split: rows // self.rows_per_scene for split, rows in self.counts.items()}

    @property
    def remedy(self) -> str:
        """What mends a missing or damaged shard."""
        command = "data import" if self.seed is None else "render" if "layouts" in self.config else "datagen"
        return f"Repeat the 'relc {command}' command that made the data set."

    @property
    def look(self) -> str | None:
        """Equal for rendered sets that show the same things in the same way, however many and wherever placed."""
        if not (world := self.config.get("world")) or self.seed is None:
            return None
        facts = [[world[key] for key in _LOOK_KEYS], self.config["meshes"], world["size"][0] / world["size"][1]]
        facts += filter(None, (world.get("surroundings"), self.config.get("assets")))
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]

    def fingerprint(self, *splits: str) -> str:
        digests = "".join(shard.sha256 for split in splits for shard in self.shards_of(split))
        return hashlib.sha256(digests.encode()).hexdigest()[:16]

    def rows_with_fingerprint(self, split: str, fingerprint: str) -> int | None:
        """How many scenes `split` had when it had this fingerprint. They are still its first. None: it never had it."""
        earlier = self.as_of(split, fingerprint)
        return earlier.counts[split] if earlier else None

    def as_of(self, split: str, fingerprint: str) -> "Manifest | None":
        """The manifest with `split` cut back to when it had this fingerprint. `Dataset(path, it)` reads those scenes.

        None if it never had it, or if an extension in format 1 replaced its last shard, which left no record.
        """
        shards, digest = self.shards_of(split), hashlib.sha256()
        for count, shard in enumerate(shards):
            for version in shard.versions:
                candidate = digest.copy()
                candidate.update(version.sha256.encode())
                if candidate.hexdigest()[:16] == fingerprint:
                    others = tuple(other for other in self.shards if other.split != split)
                    return replace(self, shards=others).with_shards([*shards[:count], version])
            digest.update(shard.sha256.encode())
        return None


def append_to_journal(folder: Path, shard: Shard) -> None:
    with (folder / JOURNAL_NAME).open("ab") as file:
        file.write(json.dumps(to_plain(shard)).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def _read_journal(folder: Path) -> list[Shard]:
    shards = []
    with suppress(FileNotFoundError, ValueError):  # A kill may have cut the last line short.
        for line in (folder / JOURNAL_NAME).read_bytes().splitlines():
            shards.append(from_plain(Shard, json.loads(line)))
    return shards
