"""Reads layouts files, which docs/layouts.md describes."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, require
from datagen.core.files import require_size
from datagen.core.scene import Vector
from datagen.core.settings import from_plain
from datagen.worlds.config import MAX_OBJECTS, View

MAX_LAYOUTS, _MAX_BYTES = 100_000, 200_000_000
_MAX_COORDINATE = 1000
_BOX_OVERHANG = 0.5  # A box may reach this far beyond the picture. One that reaches further is in pixels.
_OTHER_SPELLINGS = {"colour": "color", "bbox": "box"}
_BETWEEN_LAYOUTS = re.compile(r"(?:\s|,|```[a-zA-Z]*)*")  # Chat models put JSON between code fences.
_log = logging.getLogger("relc")

Box = tuple[float, float, float, float]  # x0, y0, x1, y1, as shares of the picture.
LayoutSource = str | Path | Mapping[str, Any] | Sequence[Mapping[str, Any]]
"""A layouts file, or one or several of its lines as dicts."""


@dataclass(frozen=True, kw_only=True)
class LayoutObject:
    phrase: str | None = None
    size: str | None = None
    color: str | None = None
    material: str | None = None
    shape: str | None = None
    box: Box | None = None
    position: Vector | None = None
    pinned: bool = False  # Where objects have to move, the others give way.
    turn: float | None = None  # Degrees about the vertical.
    extent: Vector | None = None
    design: str | None = None
    design_crc32: int | None = None  # A model knows a design only by this checksum of its name.

    def __post_init__(self) -> None:
        require(self.box or self.position, "box or position has to be given.")
        if self.box:
            x0, y0, x1, y1 = self.box
            require(
                min(self.box) >= -_BOX_OVERHANG and max(self.box) <= 1 + _BOX_OVERHANG,
                f"box runs from 0 to 1, not to {max(self.box, key=abs):g}. Divide pixels by the picture's sides.",
            )
            require(x0 < x1 and y0 < y1, f"box is x0, y0, x1, y1 with x0 < x1 and y0 < y1, not {list(self.box)}.")
            require(max(x0, y0) < 1 and min(x1, y1) > 0, "box lies outside the picture, which runs from 0 to 1.")
        for key in ("position", "extent"):
            largest = max(map(abs, getattr(self, key) or [0]))
            require(largest <= _MAX_COORDINATE, f"{key} takes numbers up to {_MAX_COORDINATE:,}.")
        require(not self.extent or min(self.extent) >= 1e-3, "extent has to be at least 0.001 along each axis.")


@dataclass(frozen=True, kw_only=True)
class SceneLayout:
    description: str | None = None
    objects: tuple[LayoutObject, ...]
    camera: View | None = None
    light: Vector | None = None  # Where the world's first light stands.
    world: str | None = None
    data: str | None = None  # A data set that holds the world, if that is not a shipped one.
    picture_size: tuple[int, int] | None = None  # Only its shape counts.
    place: str = ""  # In the file, for messages.

    def __post_init__(self) -> None:
        require(0 < len(self.objects) <= MAX_OBJECTS, f"objects has to list between 1 and {MAX_OBJECTS} objects.")
        require(min(self.picture_size or [1]) > 0, "picture_size has to be positive.")


def read_layouts(source: LayoutSource) -> list[SceneLayout]:
    if isinstance(source, str | Path):
        entries = list(_entries(Path(source)))
    else:
        given = [source] if isinstance(source, Mapping) else source
        entries = [(f"Layout {number}", each) for number, each in enumerate(given)]
    require(entries, "There is no layout to render. Write some with 'relc generate --layouts FILE'.")
    require(len(entries) <= MAX_LAYOUTS, f"A layouts file may have {MAX_LAYOUTS:,} layouts at most. Split it.")
    layouts, ignored = [], set[str]()
    for place, entry in entries:
        try:
            layouts.append(replace(_layout(entry, ignored), place=place))
        except RelcError as error:
            raise RelcError(f"{place}: {error}") from None
    if ignored:
        _log.warning("These keys of the layouts mean nothing here, and are ignored: %s.", ", ".join(sorted(ignored)))
    return layouts


def _entries(path: Path) -> Iterator[tuple[str, Any]]:
    """Each JSON object of the file with its place. They may take several lines each, or stand in a list."""
    require(path.is_file(), f"The layouts file {path} does not exist. Write one with 'relc generate --layouts FILE'.")
    require_size(path, _MAX_BYTES, "Split it.")
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeError:
        raise RelcError(f"{path} is not text in UTF-8. Save it in that encoding.") from None
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while (gap := _BETWEEN_LAYOUTS.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise RelcError(f"{path}, line {line}: this layout is not JSON ({error}).") from None
        if isinstance(value, list):
            yield from ((f"{path}, layout {number}", each) for number, each in enumerate(value))
        else:
            yield f"{path}, line {line}", value


def _layout(entry: Any, ignored: set[str]) -> SceneLayout:
    require(isinstance(entry, Mapping), 'A layout is a JSON object: {"description": ..., "objects": [...]}.')
    table = _known_keys(entry, SceneLayout, ignored)
    if isinstance(table.get("objects"), list | tuple):
        table["objects"] = [
            _known_keys(each, LayoutObject, ignored) if isinstance(each, Mapping) else each for each in table["objects"]
        ]
        for thing in table["objects"]:
            position = thing.get("position") if isinstance(thing, dict) else None
            if isinstance(position, list | tuple) and len(position) == 2:
                thing["position"] = [*position, 0]
    return from_plain(SceneLayout, table)


def _known_keys(table: Mapping[str, Any], kind: type, ignored: set[str]) -> dict[str, Any]:
    """The entries that `kind` has a field for, in any letter case. The other keys are added to `ignored`."""
    names = {each.name for each in fields(kind)} - {"place"}
    lowered = {str(key).strip().lower(): value for key, value in table.items()}
    spelled = {_OTHER_SPELLINGS.get(key, key): value for key, value in lowered.items()}
    ignored |= spelled.keys() - names
    return {key: value for key, value in spelled.items() if key in names}
