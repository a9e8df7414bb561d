"""The tasks: what each asks of a model and of a scene."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.store.dataset import Dataset
from relmodel.evaluation import parsing_task, picture_tasks, question_task, ranking_tasks
from relmodel.evaluation.cases import Case
from relmodel.evaluation.contestant import Contestant
from relmodel.evaluation.statements import Truth
from relmodel.evaluation.trial import Scores, Trial

CONTROLS, ZERO_SHOT_TASK, ZERO_SHOT_WORLD = "judge", "zero-shot", "zeroshot"


@dataclass(frozen=True)
class Task:
    run: Callable[[Trial], Scores]
    ask: Callable[[Contestant, Case], object] | None  # All that `run` asks of a model about one case.
    metric: str  # Its headline.
    ability: str | None  # What `Contestant.can` has to allow. None: it needs no model.
    relations: tuple[int, ...] = (1, 2, 3)  # Unless --relations says otherwise. Empty: it takes whole scenes.
    judged: bool = False
    attributes: Sequence[str] = ATTRIBUTES
    accepts: Callable[[Case], bool] = bool

    @property
    def samples(self) -> bool:
        return self.ability in ("generate", "edit")

    def cases(self, data: Dataset, split: str, count: int | None, most: int) -> list[Case]:
        """One for each scene that can supply `count` relations, in the order of the scenes."""
        cases: list[Case] = []
        for row in data.split(split).rows():
            truth = Truth(row.labels, data.manifest)
            relations = truth.pick(count, self.attributes) if count else None
            if relations or not count:
                case = Case(len(cases), truth, row.image, relations or [], self.attributes)
                cases += [case] * self.accepts(case)
            if len(cases) == most:
                break
        return cases

    def unreadable(self, known: Vocabulary | None, needed: Vocabulary) -> str | None:
        """Why a model that knows these words cannot read the task's descriptions, if it cannot."""
        if known and (unknown := known.lacks(needed, self.attributes)):
            return f"the model does not know {unknown}. Use a run that was trained on these words."
        return None


TASKS = {
    "generation": Task(picture_tasks.generation, picture_tasks.ask_variants, "accuracy", "generate", judged=True),
    "editing": Task(picture_tasks.editing, picture_tasks.ask_edit, "accuracy", "edit", judged=True),
    "retrieval": Task(
        ranking_tasks.retrieval,
        ranking_tasks.ask_replacements,
        "top1",
        "rank",
        (3,),
        accepts=ranking_tasks.has_false_description,
    ),
    "flipped": Task(
        ranking_tasks.flipped, ranking_tasks.ask_flipped, "accuracy", "rank", (1,), accepts=ranking_tasks.has_inverses
    ),
    "equivalence": Task(
        ranking_tasks.equivalence,
        ranking_tasks.ask_converse,
        "accuracy",
        "rank",
        (1,),
        accepts=ranking_tasks.has_inverses,
    ),
    ZERO_SHOT_TASK: Task(
        ranking_tasks.retrieval,
        ranking_tasks.ask_replacements,
        "top1",
        "rank",
        (3,),
        attributes=("color",),
        accepts=lambda case: len(case.scene.objects) == 3 and ranking_tasks.has_false_description(case),
    ),
    "similarity": Task(picture_tasks.similarity, picture_tasks.ask_picture, "rsim", "generate", judged=True),
    "quality": Task(picture_tasks.quality, picture_tasks.ask_picture, "fd_dinov2", "generate"),
    "parsing": Task(
        parsing_task.parsing, parsing_task.ask_graph, "relation_recall", "parse", (), accepts=parsing_task.is_parsable
    ),
    "questions": Task(
        question_task.questions, question_task.ask_questions, "accuracy", "ask", (), accepts=question_task.is_askable
    ),
    CONTROLS: Task(picture_tasks.controls, None, "ceiling", None, judged=True),
}
