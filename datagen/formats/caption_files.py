"""A user's list of pictures and descriptions, as CSV or JSON Lines."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from datagen.core.errors import RelcError, require
from datagen.core.files import MAX_WHOLE_BYTES, require_size
from datagen.core.vocabulary import tidy

_LINES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", *_LINES)
_COLUMNS = {
    "image": ("image", "file", "filename", "file name", "path", "image path", "picture", "photo"),
    "description": ("description", "caption", "text"),
    "split": ("split",),
}
_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 20
_SURROGATE = re.compile("[\ud800-\udfff]")


class Line(NamedTuple):
    number: int  # As an editor or a spreadsheet counts.
    image: str
    description: str
    split: str = ""


def read_lines(path: Path) -> list[Line]:
    require_size(path, MAX_WHOLE_BYTES, "Split it.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        text = "\0"
    require("\0" not in text, f"{path} is not text in UTF-8. Save it in that encoding ('CSV UTF-8' in Excel).")
    lines = list((_json_lines if path.suffix.lower() in _LINES else _table_lines)(text, path))
    require(lines, f"{path} lists no picture.")
    for line in lines:
        for column in ("image", "description"):
            require(getattr(line, column), f"{path}, row {line.number} has no {column}. Fill it in, or delete the row.")
    return lines


def _named(names: Iterable[str]) -> dict[str, list[int]]:
    """For each of our columns, the places of those that could be it."""
    tidied = [tidy(name.replace("_", " ")) for name in names]
    found = {ours: [place for place, name in enumerate(tidied) if name in known] for ours, known in _COLUMNS.items()}
    # Our own name wins over the others.
    return {ours: [place for place in places if tidied[place] == ours] or places for ours, places in found.items()}


def _line(number: int, cells: list[Any], columns: Mapping[str, list[int]], where: str) -> Line:
    values = {}
    for ours, places in columns.items():
        require(len(places) < 2, f"{where}: {len(places)} columns could be the {ours}. Keep one, and name it '{ours}'.")
        value = cells[places[0]] if places and places[0] < len(cells) else ""
        require(isinstance(value, str | None), f"{where}: the {ours} must be text, not {json.dumps(value)[:40]}.")
        require(not _SURROGATE.search(value or ""), f"{where}: the {ours} holds half of a \\u escape pair. Mend it.")
        values[ours] = (value or "").strip()
    return Line(number, **values)


def _json_lines(text: str, path: Path) -> Iterator[Line]:
    for number, content in enumerate(text.split("\n"), 1):
        if content.strip():
            try:
                names, cells = zip(*json.loads(content).items(), strict=True)
            except (ValueError, AttributeError, RecursionError):
                example = '{"image": "a.jpg", "description": "..."}'
                raise RelcError(f"{path}, row {number} is not one JSON object such as {example}.") from None
            yield _line(number, list(cells), _named(names), f"{path}, row {number}")


def _table_lines(text: str, path: Path) -> Iterator[Line]:
    try:
        header, rows = _below_header(text, path)
        columns = _named(header)
        for number, cells in rows:
            where = f"{path}, row {number}"
            require(
                not "".join(cells[len(header) :]).strip(),
                f"{where} has more cells than the header. Put a description that holds the separator in quotes.",
            )
            if "".join(cells).strip():
                yield _line(number, cells, columns, where)
    except csv.Error as error:
        raise RelcError(
            f"{path} is not whole CSV ({error}). Look for a quote that is not closed or not doubled."
        ) from None


def _below_header(text: str, path: Path) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header is the first row that names both columns, and so it tells the separator."""
    lines = io.StringIO(text).readlines()
    for (start, line), separator in itertools.product(enumerate(lines[:_MOST_TITLE_ROWS]), _SEPARATORS):
        header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        if (found := _named(header))["image"] and found["description"]:
            while not header[-1].strip():
                header.pop()
            rows = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
            return header, enumerate(rows, start + 2)
    raise RelcError(f"{path} has no header with the columns 'image' and 'description'. Add it as the first row.")
