"""A user's own pictures with descriptions. What those state becomes objects and relations."""

import functools
import logging
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from datagen.core.errors import RelcError, require, require_choice
from datagen.core.files import inside, is_file
from datagen.core.scene import SceneObject
from datagen.core.vocabulary import ATTRIBUTES, CLEVR_WORDS, PREDICATES, SPLITS, Vocabulary, tidy
from datagen.formats.caption_files import SUFFIXES, Line, read_lines
from datagen.formats.importing import COMMON_ATTRIBUTES, Record, Skip, Source, picture_file
from datagen.language.description import Description
from datagen.language.open_words import with_nouns
from datagen.language.parser import parse, require_text
from datagen.store.shards import checksum

_SPLIT_NAMES = {name: name for name in SPLITS} | {"": "train", "training": "train", "valid": "val", "validation": "val"}
_COMMON_WORDS = Vocabulary(
    CLEVR_WORDS.shapes,
    **{
        f"{name}s": tuple(dict.fromkeys((*CLEVR_WORDS.values(name), *words)))
        for name, words in COMMON_ATTRIBUTES.items()
    },
    predicates=(*PREDICATES, "near", "next to", "beside", "in", "inside"),
)
_log = logging.getLogger("relc")


def read(source: Path) -> Source:
    file = _list_file(source)
    by_picture: defaultdict[str, list[Line]] = defaultdict(list)
    for line in read_lines(file):
        by_picture[line.image.replace("\\", "/").removeprefix("./")].append(line)
    meanings, vocabulary = _understood(list(by_picture.values()), file)
    records = [
        Record(
            split=_split(lines, file),
            name=name,
            objects=tuple(SceneObject(**phrase._asdict()) for phrase in meaning.phrases) if meaning else (),
            relations=tuple(sorted(set(meaning.relations))) if meaning else (),
            picture=functools.partial(_picture, _find(file.parent, name, lines[0], file), lines[0], file),
            caption="\n".join(" ".join(line.description.split()) for line in lines),
        )
        for (name, lines), meaning in zip(by_picture.items(), meanings, strict=True)
    ]
    return Source(
        world="captions",
        vocabulary=vocabulary,
        settings={"format": "captions", "source": {file.name: checksum(file)}},
        records=records,
        has_test=any(record.split == "test" for record in records),
        total=len(records),
    )


def _list_file(source: Path) -> Path:
    files = [
        path for path in (sorted(source.iterdir()) if source.is_dir() else [source]) if path.suffix.lower() in SUFFIXES
    ]
    require(
        files, f"{source} is no list of descriptions, and holds none. Give a file that ends in {', '.join(SUFFIXES)}."
    )
    require(len(files) == 1, f"{source} holds {' and '.join(path.name for path in files[:3])}. Give the file to read.")
    return files[0]


def _understood(pictures: Sequence[list[Line]], file: Path) -> tuple[Sequence[Description | None], Vocabulary]:
    """Of each picture; or of none, if any description is free text."""
    lines = [line for own in pictures for line in own]
    for line in lines:
        try:
            require_text(line.description)
        except RelcError as error:
            raise RelcError(f"{file}, row {line.number}: {error}") from None
    meanings = []
    for own in pictures:
        try:
            meanings.append(
                parse(text := "\n".join(line.description for line in own), with_nouns(_COMMON_WORDS, [text]))
            )
        except RelcError as error:
            _log.info(
                "%s, row %d is free text (%s). So all descriptions are kept as text, for --encoder clip-sentence.",
                *(file, own[0].number, str(error).rstrip(".")),
            )
            return [None] * len(pictures), Vocabulary((), predicates=())
    phrases = [phrase for meaning in meanings for phrase in meaning.phrases]
    used = {
        f"{name}s": tuple(sorted({word for each in phrases if (word := getattr(each, name))})) for name in ATTRIBUTES
    }
    stated = {relation.predicate for meaning in meanings for relation in meaning.relations}
    return meanings, replace(
        _COMMON_WORDS, **used, predicates=tuple(filter(stated.__contains__, _COMMON_WORDS.predicates))
    )


def _split(lines: Sequence[Line], file: Path) -> str:
    for line in lines:
        require_choice(f"split in {file}, row {line.number}:", tidy(line.split) or "train", filter(None, _SPLIT_NAMES))
    splits = {_SPLIT_NAMES[tidy(line.split)] for line in lines}
    require(
        len(splits) == 1, f"{file}, rows {lines[0].number} to {lines[-1].number} put {lines[0].image} in two splits."
    )
    return splits.pop()


def _find(folder: Path, name: str, line: Line, file: Path) -> Path:
    """Beside the list, or in images/. Files from a Mac may spell an accent in another way than the list."""
    spellings = (name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")))
    try:
        paths = (inside(base, spelling) for base in (folder / "images", folder) for spelling in spellings)
        return next(filter(is_file, paths), folder / name)
    except (RelcError, OSError, ValueError):
        raise RelcError(
            f"{file}, row {line.number}: give the path of {name[:200]!r} within {folder.resolve()}."
        ) from None


def _picture(path: Path, line: Line, file: Path) -> tuple[bytes, np.ndarray]:
    try:
        return picture_file(path)
    except Skip:
        fault = "cannot be read" if is_file(path) else "is missing"
        _log.info("%s, row %d: the image %s %s, so the row is skipped.", file, line.number, line.image, fault)
        raise
