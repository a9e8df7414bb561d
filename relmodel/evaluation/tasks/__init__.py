"""The table of tasks: what each runs, and what it needs of a model and of a scene."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from datagen.core.predicates import Predicate
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Description
from datagen.language.parser import known_words, split_words
from datagen.store.dataset import Dataset
from relmodel.core.judging import stated_predicates
from relmodel.evaluation.cases import Case
from relmodel.evaluation.evaluated_model import EvaluatedModel
from relmodel.evaluation.ground_truth import GroundTruth
from relmodel.evaluation.tasks import parsing, pictures, probes, questions, ranking
from relmodel.evaluation.tasks.context import TaskContext, TaskResult

CONTROLS, ZERO_SHOT_TASK, ZERO_SHOT_WORLD = "judge", "zero-shot", "zeroshot"
PROBES = "probes"


@dataclass(frozen=True)
class Task:
    run: Callable[[TaskContext], TaskResult]
    query: Callable[[EvaluatedModel, Case], object] | None  # All that `run` asks of a model about one case.
    metric: str  # The one that sums it up.
    ability: str | None  # What `EvaluatedModel.can` has to allow. None: it needs no model.
    relations: tuple[int, ...] = (1, 2, 3)  # Unless --relations says otherwise. Empty: it takes whole scenes.
    judged: bool = False
    flips: int | None = 0  # How many of a case's relations the model is given flipped. None: all.
    attributes: Sequence[str] = ATTRIBUTES
    states: Callable[[Predicate], bool] = bool  # Whether its descriptions may have this predicate.
    accepts: Callable[[Case], bool] = bool
    text_only: "Task | None" = None  # A control that runs beside it, without a model.

    @property
    def makes_pictures(self) -> bool:
        return self.ability in ("generate", "edit")

    def cases(self, data: Dataset, split: str, count: int | None, most: int) -> list[Case]:
        """One for each scene that can supply `count` relations, in the order of the scenes, and `most` at most."""
        predicates = {each.name for each in data.vocabulary.records if self.states(each)}
        cases: list[Case] = []
        for row in data.split(split).rows():
            if row.labels.view or row.labels.twin:  # They are no independent samples, as the intervals assume.
                continue
            truth = GroundTruth(row.labels, data.manifest)
            relations = truth.pick(count, self.attributes, predicates) if count else []
            if relations is None:
                continue
            if self.accepts(case := Case(len(cases), truth, row.image, relations, self.attributes)):
                cases.append(case)
            if len(cases) == most:
                break
        return cases

    def words_used(self, cases: Sequence[Case], vocabulary: Vocabulary) -> Vocabulary:
        """The part of the data's vocabulary that the model meets. A data set may list words that no scene has."""
        if not self.relations:
            return vocabulary
        shown = [case.description for case in cases]
        if self.flips != 0:
            shown += [case.flipped(self.flips) for case in cases]
        return _words_in(shown, vocabulary, all_predicates=self.run is ranking.retrieval)

    def unreadable(self, known: Vocabulary | None, needed: Vocabulary) -> str | None:
        """Why a model with the vocabulary `known` cannot do the task on data with `needed`, if it cannot."""
        if known is None:
            return None
        if self.relations:  # Descriptions are text, so the model may file a word in its own way.
            needed = _unreadable_part(needed, known_words(known))
        if unknown := known.lacks(needed, self.attributes):
            return f"the model does not know {unknown}. Use a run that was trained on these words."
        return None


class ProbesTask(Task):
    """It takes whole scenes, with all their views and twins, and gives the model descriptions of them."""

    def cases(self, data: Dataset, split: str, count: int | None, most: int) -> list[Case]:
        return probes.probe_cases(data, split, most)

    def words_used(self, cases: Sequence[Case], vocabulary: Vocabulary) -> Vocabulary:
        return _words_in(
            [each for case in cases for probe in probes.probes_of(case) for each in probe.captions], vocabulary
        )

    def unreadable(self, known: Vocabulary | None, needed: Vocabulary) -> str | None:
        return super().unreadable(known, _unreadable_part(needed, known_words(known))) if known else None


def _words_in(shown: Sequence[Description], vocabulary: Vocabulary, all_predicates: bool = False) -> Vocabulary:
    predicates = {name for each in shown for name in stated_predicates(each)}
    words = {word for each in shown for phrase in each.phrases for word in phrase}
    return _subset(vocabulary, words.__contains__, lambda each: all_predicates or each.name in predicates)


def _unreadable_part(vocabulary: Vocabulary, words: set[str]) -> Vocabulary:
    """The attribute values and predicates that are printed with any word outside `words`."""

    def is_unreadable(text: str) -> bool:
        return not set(split_words(text)) <= words

    return _subset(vocabulary, is_unreadable, lambda each: is_unreadable(each.text))


def _subset(
    vocabulary: Vocabulary, keeps_value: Callable[[str], bool], keeps_predicate: Callable[[Predicate], bool]
) -> Vocabulary:
    values = {f"{name}s": tuple(filter(keeps_value, vocabulary.values(name))) for name in ATTRIBUTES}
    predicates = tuple(each.name for each in vocabulary.records if keeps_predicate(each))
    return replace(vocabulary, **values, predicates=predicates)  # type: ignore[arg-type]


def _changes_by_moving(predicate: Predicate) -> bool:
    """An edit keeps each object's shape and size, so it cannot flip a relation that follows from those."""
    return not predicate.rule or "position" in predicate.rule.needs


TASKS = {
    "generation": Task(pictures.generation, pictures.query_samples, "accuracy", "generate", judged=True),
    "editing": Task(
        pictures.editing,
        pictures.query_edit,
        "accuracy",
        "edit",
        judged=True,
        flips=None,
        states=_changes_by_moving,
        accepts=pictures.is_editable,
    ),
    "retrieval": Task(
        ranking.retrieval, ranking.query_replacements, "top1", "rank", (3,), accepts=ranking.has_false_description
    ),
    "flipped": Task(
        ranking.flipped, ranking.query_flipped, "accuracy", "rank", (1,), flips=1, accepts=ranking.is_flippable
    ),
    "equivalence": Task(
        ranking.equivalence, ranking.query_converse, "accuracy", "rank", (1,), flips=1, accepts=ranking.has_converse
    ),
    ZERO_SHOT_TASK: Task(
        ranking.retrieval,
        ranking.query_replacements,
        "top1",
        "rank",
        (3,),
        attributes=("color",),
        accepts=lambda case: len(case.scene.objects) == 3 and ranking.has_false_description(case),
    ),
    "similarity": Task(pictures.similarity, pictures.query_picture, "rsim", "generate", judged=True),
    "quality": Task(pictures.quality, pictures.query_picture, "fd_dinov2", "generate"),
    "parsing": Task(parsing.parsing, parsing.query_graph, "relation_recall", "parse", (), accepts=parsing.is_parsable),
    "questions": Task(
        questions.questions, questions.query_answers, "accuracy", "ask", (), accepts=questions.has_questions
    ),
    PROBES: ProbesTask(
        probes.probes,
        probes.query_responses,
        "accuracy",
        "choose",
        (),
        text_only=Task(probes.text_only, None, "text_only", None, ()),
    ),
    CONTROLS: Task(pictures.controls, None, "ceiling", None, judged=True),
}
