"""CLEVR v1.0's question files."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from datagen.formats.exporting import Export
from datagen.formats.importing import MALFORMED
from datagen.formats.json_streams import read_items, write_lists
from datagen.formats.question_table import QuestionTable
from datagen.store.dataset import Split

_KINDS = {"exist": "exist", "count": "count", "query": "query"} | dict.fromkeys(("equal", "less", "greater"), "compare")


def picture_name(split: str, scene: int) -> str:
    return f"CLEVR_{split}_{scene:06d}.png"


def read_questions(files: Mapping[str, Path], skipped: Counter[str]) -> QuestionTable:
    table = QuestionTable()
    for split, path in files.items():
        for entry in read_items(path, "questions.item"):
            try:
                table.add(split, entry["image_filename"], entry["question"], [entry["answer"]], _kind(entry))
            except MALFORMED:
                skipped["questions with missing or malformed fields"] += 1
    return table


def _kind(entry: dict[str, Any]) -> str | None:
    """A question's kind, from its program's last step, which the release calls "function" and its generator "type"."""
    if not entry.get("program"):
        return entry.get("kind")
    last = entry["program"][-1]
    return _KINDS.get(last.get("function", last.get("type", "")).partition("_")[0])


def write_questions(split: Split, export: Export) -> None:
    asked = ((row.labels.id, question) for row in split.rows() for question in row.labels.questions or ())
    entries = (
        {
            "split": split.name,
            "image_index": scene,
            "image_filename": picture_name(split.name, scene),
            "question_index": index,
            "question": question.text,
            "answer": question.answers[0],
            "kind": question.kind,
        }
        for index, (scene, question) in enumerate(asked)
    )
    info = {"split": split.name, "version": "1.0"}
    with export.file(f"questions/CLEVR_{split.name}_questions.json") as scratch:
        write_lists(scratch, {"info": info}, {"questions": entries})
