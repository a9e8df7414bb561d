"""The files and folders that a config names, and the shapes that a folder of meshes stands for."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from datagen.core.errors import require
from datagen.core.vocabulary import tidy

# An object's folder often has it in several formats. The first of these that it has is taken.
_PREFERRED_SUFFIXES = (".glb", ".gltf", ".obj", ".ply")
_HELPER_MESH = re.compile(r"collision|collider|vhacd|coacd|convex|nontextured", re.IGNORECASE)


@dataclass(frozen=True)
class ConfigFiles:
    """Names are as a config writes them."""

    home: Path  # The config's folder.
    kept: Collection[str] = ()  # The files that the data set being continued has a copy of. They may be gone.

    def path(self, name: str) -> Path:
        return self.home / Path(name.replace("\\", "/")).expanduser()

    def is_only_kept(self, name: str) -> bool:
        return name in self.kept and not self.path(name).exists()

    def with_folders_listed(self, names: Sequence[str], shipped: Sequence[str], suffixes: Sequence[str]) -> list[str]:
        """`names`, with each folder replaced by its files."""
        listed = []
        for name in names:
            files = [] if name in shipped or not name else self._files_in(name, suffixes)
            listed += [str(_posix(name) / path) for path in files] or [name]
        return listed

    def designs_by_shape(self, folder: str, suffixes: Sequence[str]) -> dict[str, list[str]]:
        """A shape for each mesh file in `folder`, and for each subfolder that has any."""
        groups = defaultdict(list)
        for path in self._files_in(folder, suffixes):
            if not _HELPER_MESH.search("/".join(path.parts[1:])):
                groups[path.parts[0] if len(path.parts) > 1 else path.stem].append(path)
        require(groups, f"meshes.folder: {self.path(folder)} is not a folder of meshes.")
        shapes: dict[str, list[str]] = defaultdict(list)
        for name, paths in groups.items():
            best = min((path.suffix.lower() for path in paths), key=[*_PREFERRED_SUFFIXES, *suffixes].index)
            shapes[_shape_name(name)] += [str(_posix(folder) / path) for path in paths if path.suffix.lower() == best]
        return dict(shapes)

    def _files_in(self, folder: str, suffixes: Sequence[str]) -> list[PurePosixPath]:
        """Its files of these kinds at any depth, relative to it. Hidden ones, as archivers leave, do not count."""
        root = self.path(folder)
        if not root.is_dir():
            kept = (path for path in map(_posix, self.kept) if path.suffix.lower() in suffixes)
            return sorted(path.relative_to(_posix(folder)) for path in kept if _posix(folder) in path.parents)
        # A subfolder that is a link is entered only by a search that starts at it.
        found = (path for entry in root.iterdir() for path in (entry, *entry.rglob("*")))
        inner = (path.relative_to(root).parts for path in found if path.suffix.lower() in suffixes and path.is_file())
        files = sorted(PurePosixPath(*parts) for parts in inner if not any(part[0] == "." for part in parts))
        require(files, f"The folder {root} has no file that ends in {', '.join(suffixes)}.")
        return files


def _shape_name(file_name: str) -> str:
    """The noun in a name such as "006_mustard_bottle" or "CoffeeMug"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", file_name)
    words = tidy(re.sub(r"[\W_]+", " ", tidy(spaced)))
    return re.sub(r"^\d+ (?=\D)", "", words)


def _posix(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))
