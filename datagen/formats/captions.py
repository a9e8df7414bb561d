"""Pictures with captions. What the captions state becomes objects and relations."""

import csv
import functools
import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from datagen.core.errors import RelcError, require, require_choice
from datagen.core.pictures import suffix_of
from datagen.core.progress import Progress
from datagen.core.settings import from_plain, to_plain
from datagen.core.vocabulary import SPLITS, Vocabulary, tidy
from datagen.formats.caption_files import Line, read_text
from datagen.formats.caption_folders import VOCABULARY_NAME, Listing, find_listings, find_picture
from datagen.formats.caption_meanings import Reading, certain_labels, read_captions, read_captions_with
from datagen.formats.exporting import Tally, export_folder
from datagen.formats.importing import SPLIT_NAMES, Record, Source, note_skipped, picture_file
from datagen.language.parser import require_text
from datagen.store.dataset import Dataset, Split
from datagen.store.manifest import Manifest

_LIST_NAME = "captions.csv"
_log = logging.getLogger("relc")


@dataclass
class _Picture:
    name: str
    path: Path
    lines: list[Line] = field(default_factory=list)


def read(source: Path, begun: Manifest | None = None, images: Path | None = None) -> Source:
    listings = find_listings(source, images)
    skipped: Counter[str] = Counter()
    pictures = _pictures(listings, images, skipped)
    splits = [_split(picture.lines) for picture in pictures]
    reading = _reading(pictures, listings[0].folder / VOCABULARY_NAME, begun)
    _report_free_text(pictures, reading)

    def records() -> Iterator[Record]:
        for picture, split, meaning in zip(pictures, splits, reading.meanings, strict=True):
            objects, relations = certain_labels(meaning)
            if reading.vocabulary.shapes and not objects:
                note = f"{picture.lines[0].place} names no certain object, so it is skipped."
                note_skipped(skipped, "scenes whose captions name no certain object", note)
                continue
            yield Record(
                split=split,
                name=picture.name,
                objects=objects,
                relations=relations,
                picture=functools.partial(picture_file, picture.path),
                caption="\n".join(line.description for line in picture.lines),
                place=picture.lines[0].place,
            )

    return Source(
        world="captions",
        vocabulary=reading.vocabulary,
        settings={"format": "captions", "source": {k: v for each in listings for k, v in each.checksums.items()}},
        records=records(),
        has_test="test" in splits,
        total=len(pictures),
        skipped=skipped,
    )


def _pictures(listings: Sequence[Listing], images: Path | None, skipped: Counter[str]) -> list[_Picture]:
    pictures: dict[Path, _Picture] = {}
    for listing in listings:
        found: dict[str, tuple[str, Path]] = {}
        for line in listing.lines:
            if not line.image or not line.description:
                lacking = "description" if line.image else "image"
                note_skipped(skipped, f"rows with no {lacking}", f"{line.place} has no {lacking}, so it is skipped.")
                continue
            try:
                require_text(line.description)
            except RelcError as error:
                raise RelcError(f"{line.place}: {error}") from None
            if line.image not in found:
                found[line.image] = find_picture(line, listing, images)
            name, path = found[line.image]
            pictures.setdefault(path, _Picture(name, path)).lines.append(line)
    return list(pictures.values())


def _split(lines: Sequence[Line]) -> str:
    """A picture's split. It is enough that one of its rows gives it."""
    places = {}
    for line in lines:
        if name := tidy(line.split).rstrip("."):
            require_choice(f"split in {line.place}:", name, SPLIT_NAMES)
            places[SPLIT_NAMES[name]] = line.place
    require(len(places) < 2, f"{' and '.join(places.values())} put {lines[0].image} in two splits.")
    return next(iter(places), "train")


def _reading(pictures: Sequence[_Picture], vocabulary_file: Path, begun: Manifest | None) -> Reading:
    """With the vocabulary of the set that is continued, else with that beside the list, else with the captions' own."""
    captions = [[line.description for line in picture.lines] for picture in pictures]
    if begun:
        reading = read_captions_with(captions, begun.vocabulary)
        return reading if begun.vocabulary.shapes else reading._replace(free_text={})
    if vocabulary := _given_vocabulary(vocabulary_file):
        reading = read_captions_with(captions, vocabulary)
        if not reading.free_text:
            return reading
        (picture, line), cause = next(iter(reading.free_text.items()))
        place = pictures[picture].lines[line].place
        _log.warning(f"{vocabulary_file} is not used, since {place} does not parse with it: {cause}")
    return read_captions(captions)


def _given_vocabulary(path: Path) -> Vocabulary | None:
    if not path.is_file():
        return None
    try:
        return from_plain(Vocabulary, json.loads(read_text(path)), "vocabulary")
    except (ValueError, RecursionError) as error:
        _log.warning(f"{path} is not used, since it is no vocabulary of relc: {error}")
        return None


def _report_free_text(pictures: Sequence[_Picture], reading: Reading) -> None:
    places = [pictures[picture].lines[line].place for picture, line in reading.free_text]
    if not places:
        return
    cause = next(iter(reading.free_text.values())).rstrip(".")
    others = f" So is {'; '.join(places[1:4])}{', among others' if len(places) > 4 else ''}." if places[1:] else ""
    told = f"{places[0]} is free text ({cause}).{others}"
    if reading.vocabulary.shapes:
        _log.warning(f"{told} Such captions give no labels, and a picture with no other is skipped.")
    else:
        _log.info(f"{told} So all descriptions are kept as text, for --encoder clip-sentence.")


def write(data: Dataset, splits: Sequence[Split], out: Path, progress: Progress) -> None:
    """captions.csv with a row for each caption, the pictures' files as they are stored, and the vocabulary."""
    require(splits[0][0].caption, f"{data.path} has no captions. Export another format.")
    tally = Tally(splits, progress)
    layout = {"": r"captions\.csv|vocabulary\.json"} | {f"images/{name}": r"\d{6,11}\.\w+" for name in SPLITS}
    with export_folder(out, layout, data) as export:
        with export.file(_LIST_NAME) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(["image", "description", "split"])
            for split in splits:
                for row in tally.rows(split):
                    name = f"images/{split.name}/{row.labels.id:06d}{suffix_of(row.image)}"
                    export.add(name, row.image)
                    table.writerows([name, caption, split.name] for caption in row.labels.caption.splitlines())
        if data.vocabulary.shapes:
            export.add(VOCABULARY_NAME, json.dumps(to_plain(data.vocabulary), indent=1).encode())
