"""Frozen dataclasses from TOML or JSON, with every key and type checked."""

import dataclasses
import functools
import json
import math
import tomllib
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from datagen.core.errors import RelcError, require, require_choice, suggest
from datagen.core.files import require_size

MAX_CONFIG_BYTES = 10_000_000
T = TypeVar("T")
_KIND_NAMES = {int: "a whole number", float: "a number", str: "text in quotes", bool: "true or false"}
_field_types = functools.cache(get_type_hints)


def read_toml(path: Path) -> dict[str, Any]:
    require(path.is_file(), f"The config {path} does not exist.")
    require_size(path, MAX_CONFIG_BYTES)
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise RelcError(f"{path} is not TOML in UTF-8: {error}.") from error


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables merge key by key, and `false` in place of a table or list drops it. Other values replace."""
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            merged[key] = merge(base[key], value)
        elif value is False and key in base and not isinstance(base[key], bool):
            del merged[key]
        else:
            merged[key] = value
    return merged


def to_plain(settings: Any) -> dict[str, Any]:
    """A dataclass as it reads back from JSON."""
    return json.loads(json.dumps(dataclasses.asdict(settings)))


def from_plain(kind: type[T], value: Any, key: str = "") -> T:
    """`value` as a `kind`, checked. Errors call it `key`."""
    return _convert(kind, value, key)


def _convert(kind: Any, value: Any, key: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if hasattr(value, "tolist"):  # A NumPy scalar or array, from a caller of the API.
        value = value.tolist()
    if origin in (types.UnionType, Union):  # Only `X | None` occurs.
        return None if value is None else _convert(arguments[0], value, key)
    if origin is Literal:
        choice = str(value).lower()
        require_choice(key, choice, arguments)
        return choice
    if origin is tuple:
        require(isinstance(value, list | tuple), f"{key} must be a list, not {value!r}.")
        kinds = [arguments[0]] * len(value) if arguments[-1] is Ellipsis else arguments
        require(len(kinds) == len(value), f"{key} must have {len(kinds)} values, not {len(value)}.")
        return tuple(_convert(kinds[i], item, f"{key}[{i}]") for i, item in enumerate(value))
    if origin is dict or dataclasses.is_dataclass(kind):
        require(isinstance(value, Mapping), f"{key} must be a table, not {value!r}.")
        if origin is dict:
            return {name: _convert(arguments[1], item, f"{key}.{name}") for name, item in value.items()}
        return _convert_dataclass(kind, value, f"{key}." if key else "")
    require(type(value) is not int or value.bit_length() <= 64, f"{key} is too large a number.")
    if kind is float and type(value) is int:
        value = float(value)
    fits = type(value) is kind and (kind is not float or math.isfinite(value))
    require(fits, f"{key} must be {_KIND_NAMES[kind]}, not {value!r}.")
    return value


def _convert_dataclass(kind: Any, table: Mapping[str, Any], prefix: str) -> Any:
    kinds = _field_types(kind)
    for name in table:
        if name not in kinds:
            raise RelcError(f"Unknown key '{prefix}{name}'. {suggest(name, kinds)}")
    for field in dataclasses.fields(kind):
        optional = field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING
        require(optional or field.name in table, f"The key '{prefix}{field.name}' is missing.")
    values = {name: _convert(kinds[name], value, prefix + name) for name, value in table.items()}
    try:
        return kind(**values)
    except RelcError as error:
        raise RelcError(f"{prefix}{error}") from None


def require_same(folder: Path, stored: Mapping[str, Any], asked: Mapping[str, Any]) -> None:
    """Refuses to continue the work in `folder` under other settings."""
    changes = list(_differences(stored, asked, ""))
    more = f", and {len(changes) - 3} more" if len(changes) > 3 else ""
    require(
        not changes,
        f"{folder} was made with other settings: {'; '.join(changes[:3])}{more}. "
        "Repeat the first settings, or choose another --out.",
    )


def _differences(stored: Any, asked: Any, key: str) -> Iterator[str]:
    if isinstance(stored, Mapping) and isinstance(asked, Mapping):
        for name in {**stored, **asked}:
            yield from _differences(stored.get(name), asked.get(name), f"{key}.{name}" if key else name)
    elif stored != asked:
        yield f"{key} is {json.dumps(stored)} there and {json.dumps(asked)} now"
