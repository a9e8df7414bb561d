"""The paper's .npz files: `ims` and `labels`. Pictures are streamed, and nothing is unpickled."""

import functools
import math
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from datagen.core.errors import RelcError, require, require_choice
from datagen.core.files import replacing
from datagen.core.pictures import MAX_PIXELS, encode, read_picture
from datagen.core.progress import Progress
from datagen.formats.exporting import Tally, export_folder
from datagen.formats.importing import Record, Source
from datagen.formats.npz_codes import CODES, Codes, Stated, scene_of
from datagen.language.description import caption
from datagen.store.dataset import Dataset, Split
from datagen.store.rows import Labels
from datagen.store.shards import checksum

MAX_LABEL_BYTES, MAX_PICTURE_BYTES = 10**9, 500 * 10**9  # Unpacked.


@dataclass(frozen=True)
class _File:
    path: Path
    split: str
    labels: np.ndarray  # (N, K, width)
    picture_shape: tuple[int, ...]
    world: str | None  # Our own exports say.


def read(source: Path, world: str | None = None) -> Source:
    paths = sorted(source.glob("*.npz")) if source.is_dir() else [source]
    require(paths, f"{source} holds no .npz file.")
    files = [_inspect(path) for path in paths]
    world = world or files[0].world or _infer_world(files)
    require_choice("--world", world, CODES)
    for file in files:
        width = file.labels.shape[2]
        require(width == CODES[world].width, f"{file.path} has labels of {width} numbers, which {world} does not use.")
    skipped: Counter[str] = Counter()
    return Source(
        world=world,
        vocabulary=CODES[world].vocabulary,
        settings={
            "format": "npz",
            "relations": files[0].labels.shape[1],
            "source": {file.path.name: checksum(file.path) for file in files},
        },
        records=(record for file in files for record in _records(file, CODES[world], skipped)),
        has_test=any(file.split == "test" for file in files),
        total=sum(len(file.labels) for file in files),
        skipped=skipped,
    )


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except RelcError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError) as error:
        raise RelcError(f"{path} is damaged, or is no .npz file of plain arrays.") from error


def _header(member: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    return (npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0)(member)


def _small_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        shape, _, kind = _header(member)
        require(math.prod(shape) * kind.itemsize <= MAX_LABEL_BYTES, f"{name} in {archive.filename} is over 1 GB.")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)


def _inspect(path: Path) -> _File:
    with _readable(path), zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        require({"ims", "labels"} <= set(names), f"{path} needs the arrays ims and labels, and has {names[:8]}.")
        with archive.open("ims.npy") as member:
            shape, by_column, kind = _header(member)
        labels = _small_array(archive, "labels.npy")
        world = str(_small_array(archive, "world.npy")) if "world" in names else None
    require(
        kind == np.uint8
        and len(shape) == 4
        and shape[3] == 3
        and 0 < shape[1] * shape[2] <= MAX_PIXELS
        and not by_column,
        f"ims in {path} must be uint8 of shape (N, H, W, 3) in C order, not {kind} of shape {shape}.",
    )
    require(math.prod(shape) <= MAX_PICTURE_BYTES, f"ims in {path} unpacks to over 500 GB. Split it.")
    whole = labels.dtype.kind in "iuf" and bool(np.isfinite(labels).all() and (labels == labels.round()).all())
    require(
        whole and labels.size and labels.ndim in (2, 3) and labels.shape[-1] in (3, 11) and len(labels) == shape[0],
        f"labels in {path} must be whole numbers of shape (N, 11), (N, K, 11) or (N, 3), for N = {shape[0]} pictures, "
        f"not {labels.dtype} of shape {labels.shape}.",
    )
    named = re.search(r"(?<![a-z])(test|val)(ing|idation)?(?![a-z])", path.stem.lower())
    labels = labels.astype(np.int64).reshape(len(labels), -1, labels.shape[-1])
    return _File(path, named[1] if named else "train", labels, shape[1:], world)


def _infer_world(files: list[_File]) -> str:
    width = files[0].labels.shape[2]
    rows = np.unique(files[0].labels.reshape(-1, width), axis=0)
    possible = [name for name, codes in CODES.items() if codes.width == width]
    fitting = [name for name in possible if len(possible) == 1 or CODES[name].explains(rows)]
    options = " or ".join(f"--world {name}" for name in possible)
    require(
        len(fitting) == 1, f"The labels of {files[0].path} do not tell which world's codes they use. Add {options}."
    )
    return fitting[0]


def _records(file: _File, codes: Codes, skipped: Counter[str]) -> Iterator[Record]:
    size = math.prod(file.picture_shape)
    with zipfile.ZipFile(file.path) as archive, archive.open("ims.npy") as member:
        _header(member)
        for index, rows in enumerate(file.labels):
            with _readable(file.path):
                pixels = np.frombuffer(member.read(size), np.uint8).reshape(file.picture_shape)
            try:
                objects, relations = scene_of([codes.decode(row) for row in rows.tolist()])
            except ValueError:
                skipped["scenes with unknown codes"] += 1
                continue
            name, picture = f"{file.path.stem}_{index:06d}.png", functools.partial(_encoded, pixels)
            yield Record(split=file.split, name=name, objects=objects, relations=relations, picture=picture)


def _encoded(pixels: np.ndarray) -> tuple[bytes, np.ndarray]:
    return encode(pixels), pixels


def write(data: Dataset, splits: Sequence[Split], out: Path, progress: Progress) -> None:
    """To a folder with a file for each split, or one split to the file `out`."""
    fitting = [name for name, codes in CODES.items() if codes.covers(data.vocabulary)]
    require(fitting, f"The .npz format has codes only for the words of {', '.join(CODES)}. Export another format.")
    tally = Tally(splits, progress)
    if out.suffix.lower() == ".npz":
        require(len(splits) == 1, f"One .npz file holds one split. Add --split, or give a folder in place of {out}.")
        require(not out.exists(), f"{out} exists. Remove it, or choose another --out.")
        _write_split(out, data, splits[0], fitting[0], tally)
    else:
        with export_folder(out, "npz", data):
            for split in splits:
                _write_split(out / f"{split.name}.npz", data, split, fitting[0], tally)


def _write_split(path: Path, data: Dataset, split: Split, world: str, tally: Tally) -> None:
    shape, count = split[0].image.shape, data.manifest.config.get("relations", 1)
    labels = np.zeros((len(split), count, CODES[world].width), np.int64)
    with replacing(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("ims.npy", "w", force_zip64=True) as member:
            npy.write_array_header_1_0(member, {"descr": "|u1", "fortran_order": False, "shape": (len(split), *shape)})
            for index, row in enumerate(tally.rows(split)):
                pixels = read_picture(row.image)
                require(pixels.shape == shape, f"The pictures of {data.path} differ in size, which .npz cannot hold.")
                member.write(pixels.tobytes())
                labels[index] = [CODES[world].encode(*stated) for stated in _statements(row.labels, count)]
        for name, array in (("labels", labels[:, 0] if count == 1 else labels), ("world", np.array(world))):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def _statements(scene: Labels, count: int) -> list[Stated]:
    """The caption's statement, and those that follow it."""
    objects, relations = scene.objects, scene.relations
    options: list[Stated] = [(objects[a], predicate, objects[b]) for a, predicate, b in relations]
    options = options or [(thing, None, None) for thing in objects]
    first = next((index for index in range(len(options)) if caption(objects, relations, index) == scene.caption), 0)
    return [options[(first + offset) % len(options)] for offset in range(count)]
