"""Test descriptions as JSON Lines, for a system that makes its pictures outside relc."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from datagen.core.errors import RelcError, require
from datagen.core.files import MAX_WHOLE_BYTES, require_size
from datagen.core.outputs import write_output
from datagen.store.dataset import Dataset
from relmodel.evaluation.cases import Case
from relmodel.evaluation.plan import Plan

ANY_PROMPTS = "For prompts that relc did not write, add --protocol visor, or --protocol geneval for that benchmark's."


def prompt_cases(data: Dataset, plan: Plan) -> list[Case]:
    """The generation task's cases, for every number of relations."""
    cells = replace(plan, tasks=["generation"]).cells(data)
    return [case for cell in cells if cell.task == "generation" for case in cell.cases]


def write_prompt_file(path: Path, cases: Sequence[Case]) -> None:
    lines = (json.dumps({"id": c.id, "description": str(c.description), "relations": len(c.relations)}) for c in cases)
    write_output(path, "".join(f"{line}\n" for line in lines).encode())


def require_same_prompts(path: Path, cases: Sequence[Case]) -> None:
    require(path.is_file(), f"{path} does not exist. Write it with --prompts alone, without --images.")
    require_size(path, MAX_WHOLE_BYTES)
    try:
        lines = filter(str.strip, path.read_text(encoding="utf-8-sig").splitlines())
        listed = {row["id"]: row["description"] for row in map(json.loads, lines)}
    except (ValueError, KeyError, TypeError, RecursionError):
        fault = f"{path} is not JSON Lines in UTF-8 with an id and a description on each line."
        raise RelcError(f"{fault} {ANY_PROMPTS}") from None
    require(
        listed == {case.id: str(case.description) for case in cases},
        f"{path} holds other descriptions than these options give. Repeat its --data, --split, --relations and --n. "
        + ANY_PROMPTS,
    )
