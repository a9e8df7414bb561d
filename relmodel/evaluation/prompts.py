"""Scoring any system through files: descriptions go out as JSON Lines, and pictures come back in a folder."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from datagen.core.errors import RelcError, require
from datagen.core.files import MAX_WHOLE_BYTES, require_size, write_bytes
from datagen.core.pictures import read_picture
from datagen.store.dataset import open_dataset
from relmodel.evaluation.cases import Case
from relmodel.evaluation.contestant import Contestant
from relmodel.evaluation.plan import Plan

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_NAMES_SHOWN = 8


def prompt_cases(data: Path, plan: Plan) -> list[Case]:
    cells = replace(plan, tasks=["generation"]).cells(open_dataset(data))
    return [case for cell in cells if cell.task == "generation" for case in cell.cases]


def write_prompts(path: Path, cases: Sequence[Case]) -> None:
    lines = (json.dumps({"id": c.id, "description": str(c.description), "relations": len(c.relations)}) for c in cases)
    write_bytes(path, "".join(f"{line}\n" for line in lines).encode())


def require_same_prompts(path: Path, cases: Sequence[Case]) -> None:
    require(path.is_file(), f"{path} does not exist. Write it with --prompts alone, without --images.")
    require_size(path, MAX_WHOLE_BYTES)
    try:
        lines = filter(str.strip, path.read_text(encoding="utf-8-sig").splitlines())
        listed = {row["id"]: row["description"] for row in map(json.loads, lines)}
    except (ValueError, KeyError, TypeError, RecursionError):
        raise RelcError(f"{path} is not JSON Lines in UTF-8 with an id and a description on each line.") from None
    require(
        listed == {case.id: str(case.description) for case in cases},
        f"{path} holds other descriptions than these options give. Repeat its --data, --split, --relations and --n.",
    )


class ImageFolder(Contestant):
    """Pictures that are already made: one for each case, and no other."""

    def __init__(self, folder: Path, cases: Sequence[Case]) -> None:
        super().__init__(str(folder), None)
        require(folder.is_dir(), f"The folder {folder} does not exist.")
        found: defaultdict[str, list[Path]] = defaultdict(list)
        for path in sorted(folder.iterdir()):
            if path.suffix.lower() in _SUFFIXES and not path.name.startswith("."):
                found[path.stem].append(path)
        wanted = dict.fromkeys(case.id for case in cases)
        self._files = {name: paths[0] for name, paths in found.items() if name in wanted}
        sizes = {path.name: _size(path) for path in self._files.values()}
        usual = max(counts := Counter(filter(None, sizes.values())), key=counts.__getitem__, default=None)
        faults = {
            "missing": [f"{name}.png" for name in wanted if name not in found],
            "extra": [path.name for name, paths in found.items() for path in paths[name in wanted :]],
            "unreadable": [name for name, size in sizes.items() if not size],
            f"not {usual} like the rest": [
                f"{name} ({size})" for name, size in sizes.items() if size and size != usual
            ],
        }
        listed = [f"{len(names):,} {fault}: {_some(names)}" for fault, names in faults.items() if names]
        require(
            not listed,
            f"{folder} was not scored. Of its pictures, {'; '.join(listed)}. "
            "It needs one for each prompt, under the --data, --split, --relations and --n that wrote the prompts.",
        )

    def can(self, ability: str) -> bool:
        return ability == "generate"

    def generated(self, case: Case, variant: int = 0) -> np.ndarray:
        return read_picture(self._files[case.id])

    def seconds_to_sample(self, case: Case) -> float:
        return 0.0


def _size(path: Path) -> str | None:
    try:
        height, width, _ = read_picture(path).shape
    except RelcError:
        return None
    return f"{width} x {height}"


def _some(names: Iterable[str]) -> str:
    every = list(names)
    return ", ".join(every[:_NAMES_SHOWN]) + f" and {len(every) - _NAMES_SHOWN:,} more" * (len(every) > _NAMES_SHOWN)
