"""One small command, whose result has to be the same however it is run."""

from pathlib import Path

from datagen.store.manifest import Manifest
from datagen.store.shards import checksum

OPTIONS = ("datagen", "clevr", "--n", 400, "--size", 24, "--device", "cpu", "--out", "set")


def checksums(folder):
    return {str(path.relative_to(folder)): checksum(path) for path in Path(folder).glob("*/*")}


def first_shard():
    """Its path, once the manifest lists it."""
    shards = Manifest.read(Path("set")).shards if Path("set/manifest.json").exists() else ()
    return Path("set") / shards[0].path if shards else None
