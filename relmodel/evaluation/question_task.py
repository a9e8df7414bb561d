"""The task of answering questions about a picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from datagen.core.questions import Question
from datagen.core.vocabulary import tidy
from datagen.language.questioning import generate_questions
from relmodel.evaluation.cases import Case
from relmodel.evaluation.contestant import Contestant
from relmodel.evaluation.rates import Figure, ratio
from relmodel.evaluation.trial import Scores, Trial
from relmodel.models.vctree.answering.model import AnsweringParser
from relmodel.training.places import has_positions

_POSED = 10  # For a scene without questions of its own.


def is_askable(case: Case) -> bool:
    scene = case.scene
    return has_positions(scene) if scene.questions is None else bool(scene.questions)


def ask_questions(who: Contestant, case: Case) -> dict[str, list[str]]:
    return who.remembered(["ask", case.id], lambda: _answers(who.model, case, _questions_of(case)))


def questions(trial: Trial) -> Scores:
    asked = list(map(_questions_of, trial.cases))
    given = [ask_questions(trial.contestant, case) for case in trial.each_case()]
    figures = {metric: accuracy(asked, [each[metric] for each in given]) for metric in given[0]}
    for kind in sorted({question.kind for own in asked for question in own if question.kind}):
        figures[f"accuracy_{kind}"] = accuracy(asked, [each["accuracy"] for each in given], kind)
    return Scores(figures)


def accuracy(asked: Sequence[Sequence[Question]], answers: Sequence[Sequence[str]], kind: str | None = None) -> Figure:
    """Both are by scene. n counts questions."""
    credits = [
        [question.credit(answer) for question, answer in zip(*scene, strict=True) if kind in (None, question.kind)]
        for scene in zip(asked, answers, strict=True)
    ]
    return ratio(np.array(list(map(sum, credits))), np.array(list(map(len, credits))))


def _questions_of(case: Case) -> Sequence[Question]:
    scene, vocabulary = case.scene, case.truth.manifest.vocabulary
    return scene.questions or [
        each.question for each in generate_questions(scene.objects, scene.relations, vocabulary, _POSED, scene.id)
    ]


def _answers(model: Any, case: Case, asked: Sequence[Question]) -> dict[str, list[str]]:
    """By metric."""
    texts, pixels = [question.text for question in asked], case.picture()
    if not isinstance(model, AnsweringParser):
        return {"accuracy": [tidy(str(model.ask(pixels, text))) for text in texts]}
    answers = {"accuracy": model.answers(pixels, texts), "question_only": model.blind_answers(texts)}
    reads_labels = model.parser and has_positions(case.scene)
    return answers | ({"from_true_scene": model.answers_from_labels(case.scene, texts)} if reads_labels else {})
