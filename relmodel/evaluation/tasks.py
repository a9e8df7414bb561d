"""The tasks, and running them on any model."""

import itertools
import logging
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, require, require_choice, require_range
from datagen.core.pictures import read_picture
from datagen.core.progress import Progress, unwatched
from datagen.core.vocabulary import Vocabulary
from datagen.store.dataset import Dataset, open_dataset
from relmodel.evaluation.rates import rate
from relmodel.evaluation.retrieval import Question, Ranking
from relmodel.model import Model

ZERO_SHOT_TASK, ZERO_SHOT_WORLD = "zero-shot", "zeroshot"
TASKS = {
    "retrieval": Ranking("top1", relations=3),
    "flipped": Ranking("accuracy", relations=1, flipped_only=True),
    ZERO_SHOT_TASK: Ranking("top1", relations=3, attributes=("color",), objects=3),
}
MAX_DESCRIPTIONS, MAX_RELATIONS, MAX_CANDIDATES = 100_000, 20, 10_000
_log = logging.getLogger("relc")


def evaluate(
    model: Model,
    data: str | Path | Dataset,
    tasks: Sequence[str] | None = None,
    *,
    n: int = 500,
    split: str = "test",
    relations: Sequence[int] | None = None,
    progress: Progress = unwatched,
) -> list[dict[str, Any]]:
    """The rows that `relc eval --json` prints. Without `tasks`, it runs all that the model and the data allow."""
    dataset = open_dataset(data)
    dataset.split(split)
    tasks = [tasks] if isinstance(tasks, str) else tasks
    check_options(tasks or (), n, relations or ())
    usual = [name for name in TASKS if (name == ZERO_SHOT_TASK) == (dataset.manifest.world == ZERO_SHOT_WORLD)]

    cells, refusals = {}, []
    for name in tasks or usual:
        for count in relations or [TASKS[name].relations]:
            if refusal := _refusal(model, name, dataset, count):
                refusals.append(f"The task {name} cannot run: {refusal}")
            elif questions := list(itertools.islice(TASKS[name].questions(dataset, split, count), n)):
                cells[name, count] = questions
            else:
                wanted = f"{count} clear relation{'s' * (count > 1)} on different pairs"
                refusals.append(f"The task {name} cannot run: no {split} scene of {dataset.path} has {wanted}.")
    if refusals and (tasks or not cells):
        raise RelcError(refusals[0])
    for refusal in refusals:
        _log.info("%s", refusal)

    results: list[dict[str, Any]] = []
    done, total = itertools.count(1), sum(map(len, cells.values()))
    for (name, count), questions in cells.items():
        if len(questions) < n:
            _log.info("The scenes run out: %s has %d descriptions, not %d.", name, len(questions), n)
        hits = []
        for question in questions:
            hits.append(question.is_answered_by(model, read_picture(question.row.image)))
            progress(next(done), total)
        results.append(_row(name, count, questions, hits) | {"split": split})
    return results


def check_options(tasks: Sequence[str], n: int, relations: Sequence[int]) -> None:
    require_range("--n", n, 1, MAX_DESCRIPTIONS)
    for count in relations:
        require_range("--relations", count, 1, MAX_RELATIONS)
    for name in tasks:
        require_choice("task", name, TASKS)
    require(ZERO_SHOT_TASK not in tasks or max(relations, default=0) <= 3, "zero-shot has 3 relations at most.")


def missing_words(model: Model, name: str, vocabulary: Vocabulary) -> str | None:
    """Why the model cannot read the task's descriptions, if it cannot."""
    if model.vocabulary is None:
        return None
    pairs = [
        (vocabulary.values(kind), model.vocabulary.values(kind)) for kind in (*TASKS[name].attributes, "predicate")
    ]
    unknown = [word for needed, known in pairs for word in needed if word not in known]
    if not unknown:
        return None
    return f"the model does not know {', '.join(map(repr, unknown[:5]))}. Use a run that was trained on these words."


def _refusal(model: Model, name: str, data: Dataset, count: int) -> str | None:
    if name == ZERO_SHOT_TASK and data.manifest.world != ZERO_SHOT_WORLD:
        return f"it needs scenes of the {ZERO_SHOT_WORLD} world, and {data.path} holds {data.manifest.world}."
    if not TASKS[name].flipped_only and len(data.vocabulary.predicates) ** count > MAX_CANDIDATES:
        return f"{count} relations make more than {MAX_CANDIDATES:,} candidates. Lower --relations."
    return missing_words(model, name, data.vocabulary)


def _row(name: str, count: int, questions: list[Question], hits: list[bool]) -> dict[str, Any]:
    chance = statistics.fmean(question.chance for question in questions)
    return {"task": name, "metric": TASKS[name].metric, "relations": count, **rate(hits), "chance": chance}
