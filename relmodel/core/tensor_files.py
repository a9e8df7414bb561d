"""Safetensors files that are written whole and notice damage."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from datagen.core.errors import RelcError, require
from datagen.core.files import write_bytes

_LENGTH_BYTES = 8  # A file starts with the length of its JSON header.


def write_tensors(path: Path, tensors: Mapping[str, Tensor], facts: Mapping[str, float]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    text = json.dumps(facts)
    write_bytes(path, save(plain, {"facts": text, "crc32": checksum(plain, text)}))


def read_tensors(path: Path, remedy: str) -> tuple[dict[str, Tensor], dict[str, float]]:
    require(path.is_file(), f"The checkpoint {path} is missing. {remedy}")
    damaged = f"The checkpoint {path} is damaged. {remedy}"
    content = path.read_bytes()  # safe_open opens the path twice, and training may replace the file in between.
    try:
        tensors = load(content)
    except SafetensorError as error:
        raise RelcError(damaged) from error
    header_end = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
    metadata = json.loads(content[_LENGTH_BYTES:header_end]).get("__metadata__") or {}
    require(metadata.get("crc32") == checksum(tensors, metadata.get("facts", "")), damaged)
    return tensors, json.loads(metadata["facts"])


def checksum(tensors: Mapping[str, Tensor], facts: str = "") -> str:
    value = zlib.crc32(facts.encode())
    for name in sorted(tensors):
        content = tensors[name].cpu().contiguous().flatten().view(torch.uint8).numpy().data
        value = zlib.crc32(content, zlib.crc32(name.encode(), value))
    return f"{value:08x}"
