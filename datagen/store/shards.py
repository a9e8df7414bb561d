"""Rows to a Parquet file and back."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from datagen.core.files import replacing
from datagen.core.questions import Question
from datagen.core.scene import Camera, Directions, Light, Relation, SceneObject, Surroundings
from datagen.store.rows import Labels, Row

ROWS_PER_SHARD = 250
ROWS_PER_GROUP = 25  # Reading one scene reads its group.

_PICTURES = ("image", "mask", "depth")
_PICTURE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
_NUMBERS = pa.list_(pa.float64())
_OBJECT = pa.struct(
    {
        **dict.fromkeys(("shape", "size", "color", "material"), pa.string()),
        "position": _NUMBERS,
        "box": pa.list_(pa.int32()),
        "pixels": pa.int32(),
        **dict.fromkeys(("center", "rotation", "extent"), _NUMBERS),
        "design": pa.string(),
    }
)
_SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        **dict.fromkeys(_PICTURES, _PICTURE),
        "objects": pa.list_(_OBJECT),
        "relations": pa.list_(pa.struct({"subject": pa.int32(), "predicate": pa.string(), "object": pa.int32()})),
        "caption": pa.string(),
        "width": pa.int32(),
        "height": pa.int32(),
        "camera": pa.struct({**dict.fromkeys(("position", "right", "up", "forward"), _NUMBERS), "focal": pa.float64()}),
        "directions": pa.struct(dict.fromkeys(("right", "behind"), _NUMBERS)),
        "lights": pa.list_(pa.struct({"name": pa.string(), "position": _NUMBERS})),
    }
)
_OPTIONAL_COLUMNS = {
    "questions": pa.list_(pa.struct({"text": pa.string(), "answers": pa.list_(pa.string()), "kind": pa.string()})),
    "scene": pa.int64(),
    "view": pa.int32(),
    "twin": pa.bool_(),
    "surroundings": pa.struct(
        {"hdri": pa.string(), "turn": pa.float64(), "strength": pa.float64(), "floor": pa.string()}
    ),
    "amodal": pa.list_(_PICTURE),
}


def write_shard(path: Path, rows: Sequence[Row]) -> None:
    records = [_to_record(row) for row in rows]
    table = pa.Table.from_pylist(records, _schema(records[0]))
    with replacing(path) as partial, partial.open("wb") as file:
        pq.write_table(table, file, row_group_size=ROWS_PER_GROUP, compression="zstd", write_statistics=["id"])


def read_rows(path: Path, group: int | None = None) -> list[Row]:
    with pq.ParquetFile(path) as file:
        table = file.read(use_threads=False) if group is None else file.read_row_group(group, use_threads=False)
    return [_from_record(record) for record in table.to_pylist()]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _schema(record: dict[str, Any]) -> pa.Schema:
    optional = [pa.field(name, kind) for name, kind in _OPTIONAL_COLUMNS.items() if name in record]
    # Makes Hugging Face `datasets` decode these columns as pictures.
    features: dict[str, Any] = {name: {"_type": "Image"} for name in _PICTURES}
    if "amodal" in record:
        features["amodal"] = [{"_type": "Image"}]
    return pa.schema([*_SCHEMA, *optional], metadata={"huggingface": json.dumps({"info": {"features": features}})})


def _to_record(row: Row) -> dict[str, Any]:
    stem = row.labels.name.rpartition(".")[0]
    names = {"image": row.labels.name, "mask": f"{stem}_mask.png", "depth": f"{stem}_depth.tiff"}
    pictures = {key: {"bytes": getattr(row, key), "path": names[key]} for key in _PICTURES if getattr(row, key)}
    amodal = [{"bytes": each, "path": f"{stem}_amodal_{index}.png"} for index, each in enumerate(row.amodal or ())]
    return row.labels.plain() | pictures | ({"amodal": amodal} if amodal else {})


def _from_record(record: dict[str, Any]) -> Row:
    labels = Labels(
        **{key: record[key] for key in ("id", "width", "height", "caption")},
        name=record["image"]["path"],
        objects=tuple(SceneObject(**_frozen(thing)) for thing in record["objects"]),
        relations=tuple(Relation(**relation) for relation in record["relations"]),
        camera=record["camera"] and Camera(**_frozen(record["camera"])),
        directions=record["directions"] and Directions(**_frozen(record["directions"])),
        lights=tuple(Light(**_frozen(light)) for light in record["lights"]),
        questions=tuple(Question(**_frozen(each)) for each in record["questions"]) if "questions" in record else None,
        scene=record.get("scene"),
        view=record.get("view"),
        twin=record.get("twin"),
        surroundings=Surroundings(**record["surroundings"]) if record.get("surroundings") else None,
    )
    image, mask, depth = (record[key] and record[key]["bytes"] for key in _PICTURES)
    return Row(labels, image, mask, depth, tuple(each["bytes"] for each in record.get("amodal") or ()) or None)


def _frozen(struct: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if type(value) is list else value for key, value in struct.items()}
