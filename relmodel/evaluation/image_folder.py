"""Pictures that another system has made from the prompts, in the place of a model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from datagen.core.errors import RelcError, require
from datagen.core.pictures import PICTURE_SUFFIXES, read_picture
from relmodel.evaluation.cases import Case
from relmodel.evaluation.evaluated_model import EvaluatedModel

# After a prompt's id, anything that tells its samples apart: "_0", "-seed3", " (1)" or "/0000".
_PICTURE_NAME = re.compile(r"(?P<id>\d+-\d+)(\D.*)?", re.DOTALL)
_NAMES_SHOWN = 8
T = TypeVar("T")


class ImageFolder(EvaluatedModel):
    """The folder has equally many pictures for each case, and no others."""

    def __init__(self, folder: Path, cases: Sequence[Case]) -> None:
        require(folder.is_dir(), f"The folder {folder} does not exist.")
        self._folder, self._samples = folder, {case.id: list[str]() for case in cases}
        extra = self._find_samples()
        self.samples = _most_common(len(names) for names in self._samples.values() if names) or 1
        if faults := self._faults(extra):
            raise RelcError(
                f"{folder} was not scored. Of its pictures, {'; '.join(faults)}. It needs equally many for each "
                "prompt, under the --data, --split, --relations and --n that wrote the prompts."
            )
        super().__init__(str(folder), None, facts={"samples": self.samples} if self.samples > 1 else {})

    def can(self, ability: str) -> bool:
        return ability == "generate"

    @property
    def max_samples(self) -> int:
        return self.samples

    def generate(self, case: Case, sample: int = 0) -> np.ndarray:
        return read_picture(self._folder / self._samples[case.id][sample])

    def seconds_to_sample(self, case: Case) -> float:
        return 0.0

    def _find_samples(self) -> list[str]:
        """Lists each case's files. Returns those that belong to none, or repeat another's name in another format."""
        by_stem: defaultdict[str, list[str]] = defaultdict(list)
        for path in self._pictures():
            by_stem[path.with_suffix("").as_posix()].append(path.as_posix())
        extra = []
        for stem, (first, *repeats) in by_stem.items():
            match = _PICTURE_NAME.fullmatch(stem)
            if match and match["id"] in self._samples:
                self._samples[match["id"]].append(first)
            else:
                extra.append(first)
            extra += repeats
        return extra

    def _pictures(self) -> Iterator[Path]:
        """Relative paths. Of the subfolders, only those named by a prompt's id are read."""
        for entry in sorted(self._folder.iterdir()):
            for path in sorted(entry.rglob("*")) if entry.name in self._samples else [entry]:
                relative = path.relative_to(self._folder)
                if path.suffix.lower() in PICTURE_SUFFIXES and not any(part.startswith(".") for part in relative.parts):
                    yield relative

    def _faults(self, extra: list[str]) -> list[str]:
        sizes = {name: _size(self._folder / name) for names in self._samples.values() for name in names}
        usual = _most_common(filter(None, sizes.values()))
        faults = {
            "missing": [f"{case}.png" for case, names in self._samples.items() if not names],
            "extra": extra,
            "unreadable": [name for name, size in sizes.items() if not size],
            f"not {usual} like the rest": [
                f"{name} ({size})" for name, size in sizes.items() if size not in (None, usual)
            ],
            f"of prompts that do not have {self.samples} like the rest": [
                name for names in self._samples.values() if len(names) != self.samples for name in names
            ],
        }
        return [f"{len(names):,} {fault}: {_first_few(names)}" for fault, names in faults.items() if names]


def _most_common(values: Iterable[T]) -> T | None:
    return next((value for value, _ in Counter(values).most_common(1)), None)


def _size(path: Path) -> str | None:
    try:
        height, width, _ = read_picture(path).shape
    except RelcError:
        return None
    return f"{width} x {height}"


def _first_few(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_NAMES_SHOWN])
    return f"{shown} and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else shown
