"""Visual Genome 1.0, 1.2 and 1.4. Its files list pictures in any order, so a scratch database joins them."""

import functools
import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from PIL import ExifTags, Image

from datagen.core.errors import require, require_range
from datagen.core.files import is_file
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.formats.english import COMMON_PREDICATES
from datagen.formats.importing import MALFORMED, Record, Source, picture_file
from datagen.formats.json_streams import read_items
from datagen.formats.visual_genome_graphs import Graph
from datagen.store.shards import checksum

_KINDS = ("objects", "relationships", "attributes")
_PICTURE_FOLDERS = ("VG_100K", "VG_100K_2", "images", "images/VG_100K", "images2/VG_100K_2", "images/VG_100K_2")
# Of its free-text attributes, these have a place among ours.
_ATTRIBUTES = {
    "size": ("small", "large"),
    "color": ("black", "white", "gray", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown"),
    "material": ("metal", "wood", "plastic", "glass", "brick", "stone", "leather"),
}
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations.
_SPELLINGS = {"grey": "gray", "wooden": "wood", "big": "large", "little": "small"}


def read(source: Path, top_objects: int = 150, top_predicates: int = 50) -> Source:
    require_range("--top-objects", top_objects, 1, 1_000_000)
    require_range("--top-predicates", top_predicates, 1, 1_000_000)
    versions = " or ".join(str(path.parent) for path in sorted(source.glob("*/relationships.json")))
    require(
        (source / "relationships.json").is_file(),
        f"{source} has no relationships.json. Give {versions or 'its folder'}.",
    )
    files = {kind: path for kind in ("image_data", *_KINDS) if (path := source / f"{kind}.json").is_file()}
    folders = [base / name for base in (source, source.resolve().parent) for name in _PICTURE_FOLDERS]
    folders = [folder for folder in folders if folder.is_dir()]
    require(folders, f"Found no pictures: put VG_100K and VG_100K_2 in {source}, or beside it.")

    skipped: Counter[str] = Counter()
    database = _join(files, skipped)
    names: Counter[str] = Counter()
    predicates: Counter[str] = Counter()
    total = 0
    for _, graph in _graphs(database, folders, Counter()):
        total += 1
        names.update(name for name, _ in graph.things)
    shapes = _most_frequent(names, top_objects)
    kept = set(shapes)
    for _, graph in _graphs(database, folders, Counter()):
        predicates.update(name for a, name, b in graph.relations if {graph.things[a][0], graph.things[b][0]} <= kept)
    # A word that names an object ("orange", "glass") is no attribute, or a description would have two readings.
    attributes = {f"{kind}s": tuple(word for word in words if word not in kept) for kind, words in _ATTRIBUTES.items()}
    known = tuple(each for each in COMMON_PREDICATES if each.text == each.name)  # Its predicates are whole phrases.
    vocabulary = Vocabulary(shapes, **attributes, predicates=_most_frequent(predicates, top_predicates), records=known)

    def records() -> Iterator[Record]:
        with closing(database):
            for path, graph in _graphs(database, folders, skipped):
                if record := _record(path, graph, vocabulary, skipped):
                    yield record

    return Source(
        world="visual-genome",
        vocabulary=vocabulary,
        settings={
            "format": "visual-genome",
            "top_objects": top_objects,
            "top_predicates": top_predicates,
            "source": {path.name: checksum(path) for path in files.values()},
        },
        records=records(),
        has_test=False,
        total=total,
        skipped=skipped,
    )


def _most_frequent(counts: Counter[str], top: int) -> tuple[str, ...]:
    return tuple(sorted(counts, key=lambda word: (-counts[word], word))[:top])


def _join(files: dict[str, Path], skipped: Counter[str]) -> sqlite3.Connection:
    database = sqlite3.connect("")  # A temporary file, which goes when it is closed.
    database.execute("CREATE TABLE entries (picture INTEGER, kind TEXT, content TEXT, PRIMARY KEY (picture, kind))")
    for kind, path in files.items():
        for record in read_items(path, "item"):
            try:
                content = [int(record["width"]), int(record["height"])] if kind == "image_data" else list(record[kind])
                picture = int(record["image_id" if "image_id" in record else "id"])
                database.execute("INSERT INTO entries VALUES (?, ?, ?)", (picture, kind, json.dumps(content)))
            except sqlite3.IntegrityError:
                skipped[f"records of {path.name} that repeat a picture"] += 1
            except MALFORMED:
                skipped[f"records of {path.name} with missing or malformed fields"] += 1
    return database


def _graphs(database: sqlite3.Connection, folders: list[Path], skipped: Counter[str]) -> Iterator[tuple[Path, Graph]]:
    for (picture,) in database.execute(
        "SELECT DISTINCT picture FROM entries WHERE kind != 'image_data' ORDER BY picture"
    ):
        entries = dict(database.execute("SELECT kind, content FROM entries WHERE picture = ?", (picture,)))
        path = next((path for folder in folders if is_file(path := folder / f"{picture}.jpg")), None)
        if path is None:
            skipped["scenes without a picture"] += 1
            continue
        try:
            width, height = json.loads(entries["image_data"]) if "image_data" in entries else _size_of(path)
        except (OSError, Image.DecompressionBombError):
            skipped["scenes with an unreadable picture"] += 1
            continue
        graph = Graph((width, height))
        for kind in _KINDS:
            graph.add(kind, json.loads(entries.get(kind, "[]")))
        skipped.update(graph.skipped)
        yield path, graph


def _size_of(path: Path) -> tuple[int, int]:
    """Of the upright picture, which is the one that people drew the boxes on."""
    with Image.open(path) as picture:
        is_sideways = picture.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
        return (picture.height, picture.width) if is_sideways else picture.size


def _record(path: Path, graph: Graph, vocabulary: Vocabulary, skipped: Counter[str]) -> Record | None:
    kept = [index for index, (name, _) in enumerate(graph.things) if name in vocabulary.shapes]
    new_index = {index: new for new, index in enumerate(kept)}
    relations = [
        Relation(new_index[a], predicate, new_index[b])
        for a, predicate, b in graph.relations
        if a in new_index and b in new_index and predicate in vocabulary.predicates
    ]
    skipped["objects with a rare name"] += len(graph.things) - len(kept)
    skipped["relations with a rare predicate or end"] += len(graph.relations) - len(relations)
    if not relations:
        skipped["scenes with no relation left"] += 1
        return None
    return Record(
        split="train",
        name=path.name,
        objects=tuple(_object(graph, index, vocabulary) for index in kept),
        relations=tuple(sorted(relations)),
        picture=functools.partial(picture_file, path),
        size=graph.size,
        caption_choice=int(path.stem),
    )


def _object(graph: Graph, index: int, vocabulary: Vocabulary) -> SceneObject:
    words = [_SPELLINGS.get(word, word) for word in graph.attributes.get(index, ())]
    size, color, material = (
        next((word for word in words if word in vocabulary.values(kind)), None) for kind in _ATTRIBUTES
    )
    name, box = graph.things[index]
    return SceneObject(name, size, color, material, box=box)
