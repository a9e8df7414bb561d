"""Reads prompts from a JSON list, from JSON Lines, or from text with one on each line."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, require
from datagen.core.files import MAX_WHOLE_BYTES, require_size
from relmodel.evaluation.protocols.protocol import Prompt, Protocol

_TEXT_KEYS = ("description", "prompt", "text", "caption")
_ID_KEYS = ("unique_id", "id")


def read_prompts(path: Path, protocol: Protocol) -> list[Prompt]:
    prompts = []
    for place, entry in _entries(path).items():
        try:
            require(isinstance(entry, str | dict), "It is neither a text nor a JSON object.")
            prompts.append(protocol.read({"description": entry} if isinstance(entry, str) else entry))
        except RelcError as error:
            raise RelcError(f"{path}, {place}: {error}") from None
    require(any(each.demand for each in prompts), f"{path} has no prompt that {protocol.name} scores.")
    return prompts


def text_of(entry: Mapping[str, Any]) -> str | None:
    return next((entry[key] for key in _TEXT_KEYS if isinstance(entry.get(key), str)), None)


def id_of(entry: Mapping[str, Any]) -> str | None:
    return next((str(entry[key]) for key in _ID_KEYS if entry.get(key) is not None), None)


def _entries(path: Path) -> dict[str, Any]:
    """By their place in the file, for messages."""
    require(path.is_file(), f"The prompts file {path} does not exist.")
    require_size(path, MAX_WHOLE_BYTES)
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))  # UTF-8, 16 or 32, with or without a byte order mark
    except UnicodeError:
        raise RelcError(f"{path} is not text in UTF-8. Save it in that encoding.") from None
    if text.lstrip().startswith("["):
        return {f"entry {number}": entry for number, entry in enumerate(_json(text, str(path)), 1)}
    lines = {f"line {number}": line.strip() for number, line in enumerate(text.splitlines(), 1) if line.strip()}
    if text.lstrip().startswith("{"):
        return {place: _json(line, f"{path}, {place},") for place, line in lines.items()}
    return lines


def _json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RelcError(f"{name} is not JSON: {error}. Give a list, or one object on each line.") from None
