"""JSON files too large to hold in memory."""

import codecs
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import ijson

from datagen.core.errors import RelcError
from datagen.core.files import require_size

MAX_BYTES = 20 * 10**9


def read_items(path: Path, prefix: str) -> Iterator[Any]:
    """The values at an ijson prefix, such as "scenes.item"."""
    require_size(path, MAX_BYTES, "Split it.")
    try:
        with path.open("rb") as file:
            file.seek(3 * (file.read(3) == codecs.BOM_UTF8))  # ijson takes no byte order mark.
            yield from ijson.items(file, prefix, use_float=True)
    except (ijson.JSONError, UnicodeError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise RelcError(f"{path} is not whole JSON in UTF-8 ({cause}). Get the file again.") from error


def write_lists(path: Path, head: Mapping[str, Any], lists: Mapping[str, Iterable[Any]]) -> None:
    """Writes one object: the entries of `head`, which is not empty, and then the lists."""
    with path.open("w", encoding="utf-8") as file:
        file.write(json.dumps(head).removesuffix("}"))
        for name, items in lists.items():
            file.write(f", {json.dumps(name)}: [")
            for index, item in enumerate(items):
                file.write(f", {json.dumps(item)}" if index else json.dumps(item))
            file.write("]")
        file.write("}\n")
