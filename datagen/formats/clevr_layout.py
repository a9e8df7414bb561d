"""Where the files lie in CLEVR v1.0, in CoGenT, and in the output of their generator."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from datagen.core.errors import require
from datagen.formats.importing import split_named_in
from datagen.formats.json_streams import read_items

_ROOTS = ("CLEVR_v1.0", "CLEVR_CoGenT_v1.0", "output")
# The parts of each release, with our split for each. CoGenT tests on the combinations of its condition B.
_RELEASES = ({"train": "train", "val": "val", "test": "test"}, {"trainA": "train", "valA": "val", "valB": "test"})
_MANY_SCENES = re.compile(r"(?:.*_([^_]+)_|.*)scenes\.json")
_ONE_SCENE = re.compile(r".+_([^_]+)_\d{6}\.json")


@dataclass(frozen=True)
class Part:
    """The scenes that the source calls by one name, such as "val", "trainA" or "new"."""

    root: Path
    name: str
    split: str
    files: Sequence[Path]  # One list of scenes, or a file for each scene.

    def scenes(self) -> Iterator[Any]:
        for path in self.files:
            yield from read_items(path, "" if _ONE_SCENE.fullmatch(path.name) else "scenes.item")

    @property
    def pictures(self) -> Path:
        own = self.root / "images" / self.name
        return own if own.is_dir() else self.root / "images"

    @property
    def questions(self) -> Path | None:
        names = [f"{folder}CLEVR_{self.name}_questions.json" for folder in ("questions/", "")]
        if self.name not in (*_RELEASES[0], *_RELEASES[1]) or self.files[0].parent == self.root:
            names.append("CLEVR_questions.json")
        return next((self.root / name for name in names if (self.root / name).is_file()), None)


def find_parts(source: Path) -> list[Part]:
    """The parts in a folder, or the one in a scenes file."""
    if source.is_file():
        folder = source.resolve().parent
        return [_generated(folder.parent if folder.name == "scenes" else folder, folder / source.name)]
    root = next((source / name for name in _ROOTS if (source / name).is_dir() and _parts_in(source / name)), source)
    parts = _parts_in(root)
    require(parts, f"{source} has no scenes/CLEVR_<split>_scenes.json. Give the folder that holds scenes/ and images/.")
    return parts


def with_test_split(parts: Sequence[Part]) -> list[Part]:
    """CLEVR's own test split has no labels, so its val split is the one to test on."""
    has_test = any(part.split == "test" for part in parts)
    return [replace(part, split="test") if part.split == "val" and not has_test else part for part in parts]


def _parts_in(root: Path) -> list[Part]:
    for splits in _RELEASES:
        files = {name: root / "scenes" / f"CLEVR_{name}_scenes.json" for name in splits}
        if parts := [Part(root, name, splits[name], [path]) for name, path in files.items() if path.is_file()]:
            return parts
    if lists := sorted([*root.glob("[!.]*scenes.json"), *root.glob("scenes/[!.]*scenes.json")]):
        return [_generated(root, path) for path in lists]
    single: defaultdict[str, list[Path]] = defaultdict(list)
    for path in sorted(root.glob("scenes/[!.]*.json")):
        if found := _ONE_SCENE.fullmatch(path.name):
            single[found[1]].append(path)
    return [Part(root, name, _split_of(name), paths) for name, paths in single.items()]


def _generated(root: Path, path: Path) -> Part:
    """The generator's CLEVR_scenes.json states its part's name only inside."""
    found = _MANY_SCENES.fullmatch(path.name)
    name = found[1] if found and found[1] else next(read_items(path, "scenes.item.split"), "")
    name = name if isinstance(name, str) and name.isalnum() else ""
    return Part(root, name, _split_of(name), [path])


def _split_of(name: str) -> str:
    return _RELEASES[1].get(name) or split_named_in(name) or "train"
