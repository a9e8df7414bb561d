"""The paper's .npz files: `ims` and `labels`. Pictures are streamed, and nothing is unpickled."""

import functools
import logging
import math
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from datagen.core.errors import RelcError, require, require_choice
from datagen.core.outputs import output_file
from datagen.core.pictures import MAX_PIXELS, encode, read_picture
from datagen.core.progress import Progress
from datagen.core.vocabulary import SPLITS, Vocabulary
from datagen.formats.exporting import Tally, export_folder
from datagen.formats.importing import Record, Source
from datagen.formats.npz_codes import CODES, CodedStatement, Codes, scene_of
from datagen.language.description import caption
from datagen.store.dataset import Dataset, Split
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels
from datagen.store.shards import checksum

MAX_LABEL_BYTES, MAX_PICTURE_BYTES = 10**9, 500 * 10**9  # Unpacked.
_EVALUATION_FILE = re.compile(r"(?!.*train).*(?<![a-z])(generation|editing|retrieval|eval|evaluation)(?![a-z])", re.I)
_log = logging.getLogger("relc")


@dataclass(frozen=True)
class _File:
    path: Path
    split: str
    labels: np.ndarray  # (N, K, width)
    picture_shape: tuple[int, ...]
    world: str | None  # Our own exports say.


def read(source: Path, begun: Manifest | None = None, world: str | None = None) -> Source:
    paths = sorted(source.glob("*.npz")) if source.is_dir() else [source]
    require(paths, f"{source} holds no .npz file.")
    files = [_inspect(path) for path in paths]
    for_evaluation = [
        file.path.name for file in files if file.split == "train" and _EVALUATION_FILE.match(file.path.stem)
    ]
    if for_evaluation and begun and "test_files" not in begun.config:
        _log.warning(f"This set was begun with {for_evaluation[0]} as training data. Import it to a new --out instead.")
        for_evaluation = []
    files = [replace(file, split="test") if file.path.name in for_evaluation else file for file in files]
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
            **({"test_files": for_evaluation} if for_evaluation else {}),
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
    fitting = [name for name in possible if len(possible) == 1 or CODES[name].decodes_fully(rows)]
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
                objects, relations = scene_of([codes.decode(row) for row in rows.tolist()], codes.vocabulary)
            except ValueError:
                skipped["scenes with unknown codes"] += 1
                continue
            name, picture = f"{file.path.stem}_{index:06d}.png", functools.partial(encode, pixels)
            yield Record(split=file.split, name=name, objects=objects, relations=relations, picture=picture)


def write(data: Dataset, splits: Sequence[Split], out: Path, progress: Progress) -> None:
    """Writes a file for each split to the folder `out`, or one split to the file `out`."""
    vocabulary = data.vocabulary
    fitting = [name for name, codes in CODES.items() if codes.covers_objects(vocabulary)]
    require(fitting, f"The .npz format has codes only for the words of {', '.join(CODES)}. Export another format.")
    is_one_file = out.suffix.lower() == ".npz"
    require(
        len(splits) == 1 or not is_one_file,
        f"One .npz file holds one split. Add --split, or give a folder in place of {out}.",
    )
    world = min(fitting, key=lambda name: len(CODES[name].predicates_without_code(vocabulary)))
    if left_out := CODES[world].predicates_without_code(vocabulary):
        _log.warning(
            f"The .npz format has no code for {', '.join(map(repr, left_out))}, so these relations are left out. "
            "A scene whose caption states one gets another relation, or one object."
        )
    tally = Tally(splits, progress)
    if is_one_file:
        with output_file(out) as scratch:
            _write_split(scratch, data, splits[0], world, tally)
        return
    with export_folder(out, {"": rf"({'|'.join(SPLITS)})\.npz"}, data) as export:
        for split in splits:
            with export.file(f"{split.name}.npz") as scratch:
                _write_split(scratch, data, split, world, tally)


def _write_split(path: Path, data: Dataset, split: Split, world: str, tally: Tally) -> None:
    shape, count, codes = split[0].image.shape, data.manifest.config.get("relations", 1), CODES[world]
    labels = np.zeros((len(split), count, codes.width), np.int64)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("ims.npy", "w", force_zip64=True) as member:
            npy.write_array_header_1_0(member, {"descr": "|u1", "fortran_order": False, "shape": (len(split), *shape)})
            for index, row in enumerate(tally.rows(split)):
                pixels = read_picture(row.image)
                require(pixels.shape == shape, f"The pictures of {data.path} differ in size, which .npz cannot hold.")
                member.write(pixels.tobytes())
                statements = _statements(row.labels, count, data.vocabulary, codes.vocabulary)
                labels[index] = [codes.encode(*each) for each in statements]
        for name, array in (("labels", labels[:, 0] if count == 1 else labels), ("world", np.array(world))):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def _statements(scene: Labels, count: int, vocabulary: Vocabulary, coded: Vocabulary) -> list[CodedStatement]:
    """`count` statements that have codes: the caption's, if it has, and those that follow it."""
    objects, relations = scene.objects, [each for each in scene.relations if each.predicate in coded.predicates]
    options: list[CodedStatement] = [(objects[a], predicate, objects[b]) for a, predicate, b in relations]
    options = options or [(thing, None, None) for thing in objects]
    captioned = (
        index for index in range(len(options)) if caption(objects, relations, index, vocabulary) == scene.caption
    )
    first = next(captioned, 0)
    return [options[(first + offset) % len(options)] for offset in range(count)]
