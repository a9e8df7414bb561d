"""Finds each prompt's pictures in a folder, by the names that the benchmarks and their users give them."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from datagen.core.errors import first_few, require
from datagen.core.pictures import PICTURE_SUFFIXES
from relmodel.evaluation.protocols.prompt_files import read_prompts
from relmodel.evaluation.protocols.protocol import Prompt, Protocol

_Key = tuple[str | int, ...]
_SAMPLE_WORDS = {"sample", "seed", "image", "img", "s"}
_SAMPLES_FOLDER, _METADATA_NAME, _CONTACT_SHEET = "samples", "metadata.jsonl", "grid"  # GenEval's names.
_log = logging.getLogger("relc")


class _Listing(NamedTuple):
    pictures: dict[int, list[Path]]  # By the prompt's place in the list.
    stray: list[Path]


def find_pictures(folder: Path, prompts: Sequence[Prompt], protocol: Protocol) -> dict[int, list[Path]]:
    """The files of each prompt that has any, by its place in the list. It warns of pictures that belong to none.

    A picture is NAME.png, NAME_0.png, NAME/0.png or NAME/samples/0.png, where NAME is a prompt's id or its text.
    """
    require(folder.is_dir(), f"The folder {folder} does not exist.")
    listing = _list(folder, prompts, protocol)
    if not listing.pictures:
        inner = {each.name: _list(each, prompts, protocol) for each in _visible(folder) if each.is_dir()}
        filled = [name for name in inner if inner[name].pictures]
        if len(filled) > 1:
            require(False, f"{folder} has pictures in {first_few(filled)}. Give --images one of those folders.")
        listing = inner[filled[0]] if filled else listing
    stray = [path.relative_to(folder).as_posix() for path in listing.stray]
    first = next(index for index, prompt in enumerate(prompts) if prompt.demand)
    name = prompts[first].id or f"{first:05d}"
    require(
        listing.pictures,
        f"No picture in {folder} is named after a prompt{f': it has {first_few(stray, most=3)}' if stray else ''}. "
        f"Those of '{prompts[first].text}' would be {name}_0.png and so on, or {name}/samples/0000.png.",
    )
    if stray:
        _log.warning("%s has pictures of no prompt, or repeats, which are left out: %s.", folder, first_few(stray))
    return dict(sorted(listing.pictures.items()))


def _list(folder: Path, prompts: Sequence[Prompt], protocol: Protocol) -> _Listing:
    entries = [entry for entry in _visible(folder) if entry.is_dir() or _is_picture(entry)]
    names = _Names(prompts, _first_number(folder, entries, prompts))
    listing, stems = _Listing({}, []), set()
    for entry in entries:
        index = names.prompt_of(entry.name if entry.is_dir() else entry.stem)
        if entry.is_dir() and index is not None:
            index = _by_metadata(entry, index, prompts, protocol)
        elif entry.is_dir() and (entry / _METADATA_NAME).is_file():
            index = _by_metadata(entry, None, prompts, protocol)
        for path in _samples(entry) if entry.is_dir() else [entry]:
            if index is None or path.with_suffix("") in stems:
                listing.stray.append(path)
            else:
                listing.pictures.setdefault(index, []).append(path)
            stems.add(path.with_suffix(""))
    return listing


class _Names:
    """Letter case, separators and leading zeros make no difference to a name."""

    def __init__(self, prompts: Sequence[Prompt], first_number: int) -> None:
        self._texts = [_key(prompt.text) for prompt in prompts]
        self._indices: dict[_Key, int] = {}
        for index, prompt in enumerate(prompts):
            name = str(first_number + index) if prompt.id is None else prompt.id
            require(_key(name) not in self._indices, f"Two prompts have the id {name!r}. Give each its own.")
            self._indices[_key(name)] = index
        for index, text in enumerate(self._texts):
            self._indices.setdefault(text, index)

    def prompt_of(self, name: str) -> int | None:
        """The prompt whose id or text the name starts with, if the rest only tells its samples apart."""
        key = _key(name)
        for length in range(len(key), 0, -1):
            if (index := self._indices.get(key[:length])) is not None:
                rest = {part for part in key[length:] if isinstance(part, str)}
                return index if rest <= _SAMPLE_WORDS or rest - _SAMPLE_WORDS == set(self._texts[index]) else None
        return None


def _first_number(folder: Path, entries: Sequence[Path], prompts: Sequence[Prompt]) -> int:
    """Prompts without ids count from 0, unless the pictures plainly count from 1."""
    numbers = {key[0] for entry in entries if (key := _key(entry.name)) and isinstance(key[0], int)}
    has_metadata = any((entry / _METADATA_NAME).is_file() for entry in entries)
    if has_metadata or any(each.id for each in prompts) or 0 in numbers or max(numbers, default=0) != len(prompts):
        return 0
    _log.warning(
        "The pictures in %s end at number %d, so the first prompt is taken to be 1, not 0.", folder, len(prompts)
    )
    return 1


def _by_metadata(folder: Path, numbered: int | None, prompts: Sequence[Prompt], protocol: Protocol) -> int | None:
    """GenEval's scripts store the prompt beside its pictures. That wins over the number, which a subset changes."""
    stored = None
    with suppress(ValueError):
        stored = read_prompts(folder / _METADATA_NAME, protocol)[0].demand
    if stored is None or (numbered is not None and prompts[numbered].demand == stored):
        return numbered
    return next((index for index, prompt in enumerate(prompts) if prompt.demand == stored), None)


def _samples(folder: Path) -> Iterator[Path]:
    folder = folder / _SAMPLES_FOLDER if (folder / _SAMPLES_FOLDER).is_dir() else folder
    return (path for path in _visible(folder) if _is_picture(path) and path.stem.lower() != _CONTACT_SHEET)


def _visible(folder: Path) -> list[Path]:
    """In the order of their numbers, and without what an operating system hides there."""
    shown = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(shown, key=lambda path: ([str(part).zfill(20) for part in _key(path.stem)], path.name))


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.is_dir()


def _key(name: str) -> _Key:
    return tuple(int(part) if part.isdecimal() else part for part in re.findall(r"\d{1,99}|[^\W\d_]+", name.casefold()))
