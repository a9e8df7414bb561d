"""CLEVR v1.0's layout. There, `relationships[predicate][i]` lists each j that is `predicate` of i."""

import functools
import math
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from datagen.core.errors import RelcError, require
from datagen.core.files import inside, write_bytes
from datagen.core.geometry import RelationRules
from datagen.core.pictures import encode, read_picture
from datagen.core.progress import Progress
from datagen.core.scene import Directions, Relation, SceneObject, as_vector
from datagen.core.settings import from_plain, to_plain
from datagen.core.vocabulary import ATTRIBUTES, CLEVR_WORDS, PREDICATES, SPLITS, Vocabulary, tidy
from datagen.formats.clevr_questions import picture_name, questions_file, read_questions, write_questions
from datagen.formats.exporting import Tally, export_folder
from datagen.formats.importing import MALFORMED, Record, Source, picture_file
from datagen.formats.json_streams import read_items, write_lists
from datagen.formats.question_table import QuestionTable
from datagen.store.dataset import Dataset, Split
from datagen.store.rows import Labels, Row
from datagen.store.shards import checksum

_PNG_START = b"\x89PNG"


def read(source: Path, with_questions: bool = True) -> Source:
    root = source / "CLEVR_v1.0" if (source / "CLEVR_v1.0").is_dir() else source
    files = {split: path for split in SPLITS if (path := _scenes_file(root, split)).is_file()}
    require(files, f"{source} has no scenes/CLEVR_<split>_scenes.json. Give the folder that holds scenes/ and images/.")
    info = next(read_items(next(iter(files.values())), "info"), None)
    ours = info.get("relc") if isinstance(info, dict) else None
    # CLEVR's own test split has no labels, so its val split is the one to test on.
    renamed = {} if ours or "test" in files else {"val": "test"}

    def records(skipped: Counter[str], asked: QuestionTable | None = None) -> Iterator[Record]:
        for split, path in files.items():
            for scene in read_items(path, "scenes.item"):
                try:
                    record = _record(scene, renamed.get(split, split), root / "images" / split)
                except MALFORMED:
                    skipped["scenes with missing or malformed fields"] += 1
                else:
                    yield replace(record, questions=asked.of(split, record.name)) if asked else record
        if asked:
            asked.close()

    # A first pass finds the words, and any damage before anything is written.
    words: dict[str, set[str]] = {kind: set() for kind in (*ATTRIBUTES, "predicate")}
    total = 0
    for record in records(Counter()):
        total += 1
        words["predicate"].update(relation.predicate for relation in record.relations)
        for attribute in ATTRIBUTES:
            words[attribute].update(filter(None, (getattr(thing, attribute) for thing in record.objects)))
    world, vocabulary, rules = _described(ours, root) if ours else ("clevr", *_inferred(words))
    skipped: Counter[str] = Counter()
    settings: dict[str, Any] = {"format": "clevr", "source": {path.name: checksum(path) for path in files.values()}}
    question_files = {
        split: path for split in files if with_questions and (path := questions_file(root, split)).is_file()
    }
    if question_files:
        settings["questions"] = {path.name: checksum(path) for path in question_files.values()}
    return Source(
        world=world,
        vocabulary=vocabulary,
        rules=rules,
        settings=settings,
        records=records(skipped, read_questions(question_files, skipped) if question_files else None),
        has_test="test" in {renamed.get(split, split) for split in files},
        total=total,
        skipped=skipped,
    )


def _scenes_file(root: Path, split: str) -> Path:
    return root / "scenes" / f"CLEVR_{split}_scenes.json"


def _described(ours: Any, root: Path) -> tuple[str, Vocabulary, RelationRules]:
    try:
        return str(ours["world"]), from_plain(Vocabulary, ours["vocabulary"]), from_plain(RelationRules, ours["rules"])
    except MALFORMED as error:
        raise RelcError(f"The entry info.relc of the scenes in {root} is damaged. Export them again.") from error


def _inferred(words: dict[str, set[str]]) -> tuple[Vocabulary, RelationRules]:
    """CLEVR's own words wherever the scenes use no others, so that a few scenes give the vocabulary of all."""
    usual = {attribute: CLEVR_WORDS.values(attribute) for attribute in ATTRIBUTES} | {"predicate": PREDICATES[:4]}
    values = {
        f"{kind}s": usual[kind] if found <= set(usual[kind]) else tuple(sorted(found)) for kind, found in words.items()
    }
    return Vocabulary(**values), RelationRules() if "above" in words["predicate"] else RelationRules(stack_radius=0.0)


def _record(scene: dict[str, Any], split: str, pictures: Path) -> Record:
    name, objects = scene["image_filename"], tuple(map(_read_object, scene["objects"]))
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


def _read_object(thing: dict[str, Any]) -> SceneObject:
    half_turn = math.radians(float(thing.get("rotation", 0))) / 2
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
    tally = Tally(splits, progress)
    with export_folder(out, "clevr", data):
        for split in splits:
            scenes = (_write_scene(row, split.name, out) for row in tally.rows(split))
            info = {"split": split.name, "version": "1.0", "relc": ours}
            write_lists(_scenes_file(out, split.name), {"info": info}, {"scenes": scenes})
            if split[0].questions is not None:
                write_questions(split, out)


def _write_scene(row: Row, split: str, out: Path) -> dict[str, Any]:
    labels = row.labels
    picture = out / "images" / split / picture_name(split, labels.id)
    if not picture.exists():
        write_bytes(picture, row.image if row.image.startswith(_PNG_START) else encode(read_picture(row.image)))
    relationships: dict[str, list[list[int]]] = {name: [[] for _ in labels.objects] for name in PREDICATES}
    for subject, predicate, other in sorted(labels.relations):
        relationships.setdefault(predicate, [[] for _ in labels.objects])[other].append(subject)
    return {
        "split": split,
        "image_index": labels.id,
        "image_filename": picture.name,
        "objects": [_plain_object(thing) for thing in labels.objects],
        "relationships": relationships,
        "directions": _six_directions(labels),
    }


def _plain_object(thing: SceneObject) -> dict[str, Any]:
    assert thing.rotation and thing.center
    x, y, z, w = thing.rotation
    return {
        **{attribute: getattr(thing, attribute) for attribute in ATTRIBUTES},
        "rotation": math.degrees(math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))) % 360,
        "3d_coords": thing.position,
        "pixel_coords": [round(thing.center[0]), round(thing.center[1]), thing.center[2]],
    }


def _six_directions(labels: Labels) -> dict[str, list[float]]:
    assert labels.directions
    right, behind, above = np.array([labels.directions.right, labels.directions.behind, (0, 0, 1)])
    return dict(zip(PREDICATES, np.array([-right, right, -behind, behind, above, -above]).tolist(), strict=True))
