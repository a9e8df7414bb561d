"""CLEVR v1.0's layout. There, `relationships[predicate][i]` lists each j that is `predicate` of i."""

import functools
import logging
import math
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from datagen.core.errors import RelcError, require
from datagen.core.files import inside
from datagen.core.geometry import RelationRules
from datagen.core.pictures import encode, read_picture
from datagen.core.progress import Progress
from datagen.core.scene import Directions, Relation, SceneObject, as_vector
from datagen.core.settings import from_plain, to_plain
from datagen.core.vocabulary import ATTRIBUTES, CLEVR_WORDS, SPLITS, Vocabulary, tidy
from datagen.formats.clevr_layout import Part, find_parts, with_test_split
from datagen.formats.clevr_questions import picture_name, read_questions, write_questions
from datagen.formats.english import COMMON_PREDICATES
from datagen.formats.exporting import Export, Tally, export_folder
from datagen.formats.importing import MALFORMED, Record, Source, picture_file
from datagen.formats.json_streams import read_items, write_lists
from datagen.formats.question_table import QuestionTable
from datagen.store.dataset import Dataset, Split
from datagen.store.inspection import has_misread_rotations
from datagen.store.manifest import Manifest
from datagen.store.rows import Labels, Row
from datagen.store.shards import checksum

_PNG_START = b"\x89PNG"
_DIRECTIONS = ("left", "right", "front", "behind", "above", "below")  # The format's own keys.
_NO_STACKS = RelationRules(stack_radius=0.0)
_ANY_SPLIT = f"({'|'.join(SPLITS)})"
_LAYOUT = {
    "scenes": rf"CLEVR_{_ANY_SPLIT}_scenes\.json",
    "questions": rf"CLEVR_{_ANY_SPLIT}_questions\.json",
    **{f"images/{split}": rf"CLEVR_{split}_\d{{6,}}\.png" for split in SPLITS},
}
_log = logging.getLogger("relc")


def read(source: Path, begun: Manifest | None = None) -> Source:
    parts = find_parts(source)
    info = next(read_items(parts[0].files[0], "info"), None)
    ours = info.get("relc") if isinstance(info, dict) else None
    described = _described(ours, source) if ours else None
    parts = parts if ours else with_test_split(parts)
    # CLEVR's documentation says degrees, but its generator hands the number to Blender, which takes radians.
    # Our exports that state no unit hold degrees, unless they pass on CLEVR's own numbers, which have no stacks.
    in_degrees = False
    if ours and described and "rotation" not in ours:
        in_degrees = (described[0], described[2]) != ("clevr", _NO_STACKS)
    settings: dict[str, Any] = {
        "format": "clevr",
        "source": {path.name: checksum(path) for part in parts for path in part.files},
        "rotation": "degrees" if in_degrees else "radians",
    }
    if begun and "rotation" not in begun.config:
        if not in_degrees:
            _log.warning("This set was begun with `rotation` misread as degrees. A new --out gets the true rotations.")
        in_degrees = True
        del settings["rotation"]

    # A first pass finds the words, and any damage before anything is written.
    words: dict[str, set[str]] = {kind: set() for kind in (*ATTRIBUTES, "predicate")}
    total = 0
    for record in _records(parts, in_degrees, Counter()):
        total += 1
        words["predicate"].update(relation.predicate for relation in record.relations)
        for attribute in ATTRIBUTES:
            words[attribute].update(filter(None, (getattr(thing, attribute) for thing in record.objects)))
    world, vocabulary, rules = described or ("clevr", *_inferred(words))
    skipped: Counter[str] = Counter()
    question_files = {part.name: path for part in parts if (path := part.questions)}
    questions = None
    if question_files and not (begun and "questions" not in begun.config):  # One begun without goes on without.
        settings["questions"] = {path.name: checksum(path) for path in question_files.values()}
        questions = read_questions(question_files, skipped)
    return Source(
        world=world,
        vocabulary=_extended(vocabulary, words),
        rules=rules,
        settings=settings,
        records=_records(parts, in_degrees, skipped, questions),
        has_test=any(part.split == "test" for part in parts),
        total=total,
        skipped=skipped,
    )


def _records(
    parts: Sequence[Part], in_degrees: bool, skipped: Counter[str], questions: QuestionTable | None = None
) -> Iterator[Record]:
    for part in parts:
        pictures = part.pictures
        for scene in part.scenes():
            try:
                record = _record(scene, part.split, pictures, in_degrees)
            except MALFORMED:
                skipped["scenes with missing or malformed fields"] += 1
            else:
                yield replace(record, questions=questions.of(part.name, record.name)) if questions else record
    if questions:
        questions.close()


def _described(ours: Any, root: Path) -> tuple[str, Vocabulary, RelationRules]:
    """The world, vocabulary and rules that our own export states."""
    try:
        return str(ours["world"]), from_plain(Vocabulary, ours["vocabulary"]), from_plain(RelationRules, ours["rules"])
    except MALFORMED as error:
        raise RelcError(f"The entry info.relc of the scenes in {root} is damaged. Export them again.") from error


def _inferred(words: dict[str, set[str]]) -> tuple[Vocabulary, RelationRules]:
    """CLEVR's own words wherever the scenes use no others, so that a few scenes give the vocabulary of all."""
    usual: dict[str, Any] = {
        f"{name}s": CLEVR_WORDS.values(name) if words[name] <= set(CLEVR_WORDS.values(name)) else ()
        for name in ATTRIBUTES
    }
    has_stacks = not words["predicate"].isdisjoint(_DIRECTIONS[4:])
    keys = [name for name in _DIRECTIONS if name in words["predicate"]]
    predicates = _DIRECTIONS[:4] if words["predicate"] <= set(_DIRECTIONS[:4]) else tuple(keys)
    return Vocabulary(**usual, predicates=predicates), RelationRules() if has_stacks else _NO_STACKS


def _extended(vocabulary: Vocabulary, words: dict[str, set[str]]) -> Vocabulary:
    """With every further word of the scenes. A further relationship gets a record without a rule."""
    values = {
        f"{kind}s": (*vocabulary.values(kind), *sorted(found - set(vocabulary.values(kind))))
        for kind, found in words.items()
    }
    return Vocabulary(**values, records=(*COMMON_PREDICATES, *vocabulary.records))


def _record(scene: dict[str, Any], split: str, pictures: Path, in_degrees: bool) -> Record:
    name, objects = scene["image_filename"], tuple(_read_object(thing, in_degrees) for thing in scene["objects"])
    listed = scene["relationships" if "relationships" in scene else "relations"]
    relations = {
        Relation(int(subject), tidy(predicate), other)
        for predicate, lists in listed.items()
        for other, subjects in enumerate(lists)
        for subject in subjects
    }
    if not objects or any(a == b or not 0 <= a < len(objects) or b >= len(objects) for a, _, b in relations):
        raise ValueError("The relationships do not fit the objects.")
    return Record(
        split=split,
        name=name,
        objects=objects,
        relations=tuple(sorted(relations)),
        picture=functools.partial(picture_file, inside(pictures, name)),
        directions=Directions(*(as_vector(scene["directions"][way]) for way in ("right", "behind"))),
        caption_choice=zlib.crc32(name.encode()),
    )


def _read_object(thing: dict[str, Any], in_degrees: bool) -> SceneObject:
    angle = float(thing.get("rotation", 0))
    half_turn = (math.radians(angle) if in_degrees else angle) / 2
    return SceneObject(
        shape=tidy(thing["shape"]),
        **{key: tidy(thing[key]) if thing.get(key) else None for key in ("size", "color", "material")},  # type: ignore[arg-type]
        position=as_vector(thing["3d_coords"]),
        center=as_vector(thing["pixel_coords"]),
        rotation=(0.0, 0.0, math.sin(half_turn), math.cos(half_turn)),
    )


def write(data: Dataset, splits: Sequence[Split], out: Path, progress: Progress) -> None:
    manifest = data.manifest
    require(manifest.rules, f"CLEVR's layout needs object positions, and {data.path} has none. Export another format.")
    ours = {"world": manifest.world, "vocabulary": to_plain(manifest.vocabulary), "rules": to_plain(manifest.rules)}
    ours["rotation"] = "radians"
    is_misread = has_misread_rotations(manifest)  # Then CLEVR's numbers come back as they were.
    predicates = tuple(dict.fromkeys((*_DIRECTIONS, *manifest.vocabulary.predicates)))
    tally = Tally(splits, progress)
    with export_folder(out, _LAYOUT, data) as export:
        for split in splits:
            scenes = (_write_scene(row, split.name, export, predicates, is_misread) for row in tally.rows(split))
            info = {"split": split.name, "version": "1.0", "relc": ours}
            with export.file(f"scenes/CLEVR_{split.name}_scenes.json") as scratch:
                write_lists(scratch, {"info": info}, {"scenes": scenes})
            if split[0].questions is not None:
                write_questions(split, export)


def _write_scene(row: Row, split: str, export: Export, predicates: Sequence[str], is_misread: bool) -> dict[str, Any]:
    labels, name = row.labels, picture_name(split, row.labels.id)
    is_png = row.image.startswith(_PNG_START)
    export.add(f"images/{split}/{name}", row.image if is_png else encode(read_picture(row.image)))
    relationships: dict[str, list[list[int]]] = {name: [[] for _ in labels.objects] for name in predicates}
    for subject, predicate, other in sorted(labels.relations):
        relationships.setdefault(predicate, [[] for _ in labels.objects])[other].append(subject)
    return {
        "split": split,
        "image_index": labels.id,
        "image_filename": name,
        "objects": [_plain_object(thing, is_misread) for thing in labels.objects],
        "relationships": relationships,
        "directions": _six_directions(labels),
    }


def _plain_object(thing: SceneObject, is_misread: bool) -> dict[str, Any]:
    assert thing.rotation and thing.center
    x, y, z, w = thing.rotation
    yaw = math.atan2(2 * (w * z - x * y), 1 - 2 * (x * x + z * z)) % math.tau  # Of its front, which a tilt keeps.
    return {
        **{attribute: getattr(thing, attribute) for attribute in ATTRIBUTES},
        "rotation": math.degrees(yaw) if is_misread else yaw,
        "3d_coords": thing.position,
        "pixel_coords": [round(thing.center[0]), round(thing.center[1]), thing.center[2]],
    }


def _six_directions(labels: Labels) -> dict[str, list[float]]:
    assert labels.directions
    right, behind, above = np.array([labels.directions.right, labels.directions.behind, (0, 0, 1)])
    return dict(zip(_DIRECTIONS, np.array([-right, right, -behind, behind, above, -above]).tolist(), strict=True))
