"""The large files of a world: textured meshes, HDRIs and floor pictures. They stay on disk until a scene needs them."""

import hashlib
import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from datagen.core.errors import RelcError
from datagen.core.files import inside, replacing, write_bytes

ASSETS_NAME = "assets"  # The folder in a data set.
Arrays = dict[str, np.ndarray]
Kind = Literal["mesh", "hdri", "floor"]


@dataclass(frozen=True)
class Assets:
    """Each is an .npz file in `folder`, named by the digest of its arrays."""

    folder: Path = Path()
    digests: dict[str, str] = field(default_factory=dict)  # By "kind:name in the config".

    @classmethod
    def temporary(cls) -> "Assets":
        """Empty, in a folder that is removed with this object."""
        assets = cls(Path(tempfile.mkdtemp(prefix="relc-assets-")))
        weakref.finalize(assets, shutil.rmtree, assets.folder, ignore_errors=True)
        return assets

    def has(self, kind: Kind, name: str | None) -> bool:
        return f"{kind}:{name}" in self.digests

    def read(self, kind: Kind, name: str, *wanted: str) -> Arrays:
        """The `wanted` arrays of an asset, or all."""
        return self._read(f"{kind}:{name}", *wanted)

    def add(self, kind: Kind, name: str, arrays: Arrays) -> None:
        self.digests[f"{kind}:{name}"] = digest = _digest(arrays)
        with replacing(self.path_of(digest)) as partial, partial.open("wb") as file:
            np.savez_compressed(file, **arrays)

    def path_of(self, digest: str) -> Path:
        return inside(self.folder, f"{digest}.npz")

    def copied_to(self, folder: Path) -> "Assets":
        """The same assets in `folder`, where those that are missing or damaged are written."""
        copy = Assets(folder.absolute(), self.digests)
        for key, digest in self.digests.items():
            if copy._fault(key):
                self._read(key)
                write_bytes(copy.path_of(digest), self.path_of(digest).read_bytes())
        return copy

    def faults(self) -> Iterator[str]:
        return filter(None, map(self._fault, self.digests))

    def _read(self, key: str, *wanted: str) -> Arrays:
        if (arrays := self._load(key, *wanted)) is None:
            raise RelcError(f"{self._fault(key)} Repeat the 'relc datagen' command that made the data set.")
        return arrays

    def _fault(self, key: str) -> str | None:
        arrays, digest = self._load(key), self.digests[key]
        if arrays is not None and _digest(arrays) == digest:
            return None
        return f"{self.path_of(digest)}, the copy of {key.partition(':')[2]}, is missing or damaged."

    def _load(self, key: str, *wanted: str) -> Arrays | None:
        try:
            with np.load(self.path_of(self.digests[key])) as file:
                return {name: file[name] for name in wanted or file}
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile, zlib.error):
            return None


def _digest(arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()[:32]
