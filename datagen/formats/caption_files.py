"""Lists of pictures and captions, as the common tools write them."""

import ast
import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from datagen.core.errors import RelcError, require
from datagen.core.files import MAX_WHOLE_BYTES, require_size
from datagen.core.vocabulary import tidy
from datagen.language.noun_guessing import can_be_noun

# The names of each column, in groups. A file's column from an earlier group wins over one from a later group.
_COLUMNS = {
    "image": (
        ("image",),
        ("file", "filename", "file name", "path", "image path", "picture", "photo"),
        ("image name", "image file", "image filename", "img", "img path", "filepath", "file path"),
        ("image id", "name"),
    ),
    "description": (
        ("description",),
        ("caption", "text"),
        ("captions", "descriptions", "texts", "sentence", "sentences", "comment", "prompt", "raw"),
        ("title",),
    ),
    "split": (("split",),),
}
_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 20
_SURROGATE = re.compile("[\ud800-\udfff]")
_FLICKR_TOKEN = re.compile(r"([^\t]+)#\d+ *\t(.*)")


class Line(NamedTuple):
    """One caption. Its image or its description may be empty."""

    place: str  # For messages: "list.csv, row 3", as an editor or a spreadsheet counts.
    image: str
    description: str
    split: str = ""


def read_lines(path: Path) -> list[Line]:
    lines = list(_READERS[path.suffix.lower()](path))
    require(lines, f"{path} lists no picture.")
    return lines


def read_text(path: Path) -> str:
    require_size(path, MAX_WHOLE_BYTES, "Split it.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        text = "\0"
    require("\0" not in text, f"{path} is not text in UTF-8. Save it in that encoding ('CSV UTF-8' in Excel).")
    return text


def split_captions(text: str) -> list[str]:
    """Each caption on one line. A line break within a sentence is only a space."""
    captions: list[list[str]] = []
    for words in filter(None, map(str.split, text.replace("\0", " ").splitlines())):
        starts_sentence = words[0][0].isupper() or words[0] in ("a", "an", "the", "there")
        if captions and not (starts_sentence and _can_end_sentence(captions[-1][-1])):
            captions[-1] += words
        else:
            captions.append(words)
    return [" ".join(words) for words in captions]


def _can_end_sentence(word: str) -> bool:
    return word.endswith(".") or (word not in ("of", "and", "with") and can_be_noun([word], is_counted=False))


def _find_columns(names: Iterable[Any]) -> dict[str, list[list[int]]]:
    """For each of our columns, the places that could hold it: one list, or one each for caption_1, caption_2, ..."""
    tidied = [tidy(re.sub("[_-]", " ", str(name))) for name in names]
    columns = {}
    for ours, groups in _COLUMNS.items():
        matches = ([place for place, name in enumerate(tidied) if name in group] for group in groups)
        columns[ours] = list(itertools.islice(filter(None, matches), 1))
    numbered = re.compile(r"(caption|description|text|sentence) ?\d+")
    columns["description"] += [[place] for place, name in enumerate(tidied) if numbered.fullmatch(name)]
    return columns


def _row(cells: Sequence[Any], columns: Mapping[str, list[list[int]]], place: str) -> Iterator[Line]:
    values: dict[str, list[str]] = {ours: [] for ours in columns}
    for ours, groups in columns.items():
        for at, *others in groups:
            require(
                not others, f"{place}: {len(others) + 1} columns could be the {ours}. Keep one, and name it '{ours}'."
            )
            values[ours] += _texts(cells[at] if at < len(cells) else None, ours, place)
    image, split = ("".join(values[ours]).strip() for ours in ("image", "split"))
    captions = [caption for text in values["description"] for caption in split_captions(text)]
    return (Line(place, image, caption, split) for caption in captions or [""])


def _texts(cell: Any, column: str, place: str) -> list[str]:
    """A description may be a list of texts, also as pandas prints one, or of Karpathy's records with "raw"."""
    items = [cell]
    if column == "description":
        if isinstance(cell, str) and re.fullmatch(r"""\[(["']).*["']\]""", cell.strip(), re.DOTALL):
            cell = _literal(cell)
        items = (
            [each.get("raw", each) if isinstance(each, dict) else each for each in cell]
            if type(cell) is list
            else [cell]
        )
    for item in items:
        require(isinstance(item, str | None), f"{place}: the {column} must be text, not {item!r:.40}.")
        require(not _SURROGATE.search(item or ""), f"{place}: the {column} holds half of a \\u escape pair. Mend it.")
    return list(filter(None, items))


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return text


def _record(record: Any, place: str) -> Iterator[Line]:
    example = '{"image": "a.jpg", "description": "..."}'
    require(isinstance(record, dict), f"{place} is not one JSON object such as {example}.")
    return _row(list(record.values()), _find_columns(record), place)


def _json_lines(path: Path) -> Iterator[Line]:
    for number, content in enumerate(read_text(path).split("\n"), 1):
        if content.strip():
            try:
                record = json.loads(content)
            except (ValueError, RecursionError):
                record = None
            is_array = content.lstrip().startswith("[")
            require(not is_array, f"{path}, row {number} is not one JSON object. Name a JSON array .json.")
            yield from _record(record, f"{path}, row {number}")


def _json(path: Path) -> Iterator[Line]:
    text = read_text(path)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RelcError(f"{path} is not one JSON value ({error}). If each line is one, name it .jsonl.") from None
    try:
        records = list(_json_records(content))
    except (KeyError, TypeError, AttributeError):
        raise RelcError(f"{path} is neither a list of pictures with captions, nor a captions file of COCO.") from None
    for number, record in enumerate(records, 1):
        yield from _record(record, f"{path}, entry {number}")


def _json_records(content: Any) -> Iterable[Any]:
    """From a list, from COCO's two lists, from a list under a key, or from captions by file name."""
    if isinstance(content, list):
        return content
    if "images" in content and "annotations" in content:
        names = {image["id"]: image.get("file_name") for image in content["images"]}
        if not any("caption" in each for each in content["annotations"]):
            raise KeyError("caption")  # Such as instances_val2017.json.
        return (
            {"image": names.get(each.get("image_id")), "caption": each.get("caption")}
            for each in content["annotations"]
        )
    for key in ("annotations", "images", "data"):
        if key in content:
            return content[key]
    return ({"image": name} | (own if isinstance(own, dict) else {"caption": own}) for name, own in content.items())


def _parquet(path: Path) -> Iterator[Line]:
    require_size(path, MAX_WHOLE_BYTES, "Split it.")
    try:
        records = pq.ParquetFile(path).read().to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise RelcError(f"{path} is damaged, or is no Parquet file.") from error
    for number, record in enumerate(records, 1):
        yield from _record(record, f"{path}, row {number}")


def _table(path: Path) -> Iterator[Line]:
    lines = io.StringIO(read_text(path)).readlines()
    try:
        header, rows = _below_header(lines, path)
        columns = _find_columns(header)
        for number, cells in rows:
            place = f"{path}, row {number}"
            require(
                not "".join(cells[len(header) :]).strip(),
                f"{place} has more cells than the header. Put a description that holds the separator in quotes.",
            )
            if "".join(cells).strip():
                yield from _row(cells, columns, place)
    except csv.Error as error:
        raise RelcError(
            f"{path} is not whole CSV ({error}). Look for a quote that is not closed or not doubled."
        ) from None


def _below_header(lines: Sequence[str], path: Path) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header is the first row that names both columns, and so it tells the separator."""
    if _FLICKR_TOKEN.match(next(filter(str.strip, lines), "")):  # "a.jpg#0", a tab and the caption, with no header.
        cells = (found.groups() if (found := _FLICKR_TOKEN.match(line)) else (line,) for line in lines)
        return ["image", "description"], enumerate(map(list, cells), 1)
    for (start, line), separator in itertools.product(enumerate(lines[:_MOST_TITLE_ROWS]), _SEPARATORS):
        header = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        if (columns := _find_columns(header))["image"] and columns["description"]:
            while not header[-1].strip():
                header.pop()
            is_flickr30k = separator == "|" and "comment_number" in header  # It does not escape its quotes.
            quote = None if is_flickr30k else '"'
            rows = csv.reader(
                lines[start + 1 :], delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
            )
            return header, enumerate(rows, start + 2)
    raise RelcError(f"{path} has no header with the columns 'image' and 'description'. Name them so in its first row.")


_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".token"), _table),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".json": _json,
    ".parquet": _parquet,
}
SUFFIXES = tuple(_READERS)
