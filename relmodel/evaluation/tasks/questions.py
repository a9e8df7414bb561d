"""The task of answering questions about a picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from datagen.core.questions import Question
from datagen.language.questioning import generate_questions
from relmodel.core.parsing import AnswererWithControls
from relmodel.evaluation.cases import Case
from relmodel.evaluation.evaluated_model import EvaluatedModel
from relmodel.evaluation.metrics.intervals import Estimate, ratio
from relmodel.evaluation.tasks.context import TaskContext, TaskResult
from relmodel.training.places import has_positions

_GENERATED_QUESTIONS = 10  # For a scene without questions of its own.


def questions(context: TaskContext) -> TaskResult:
    """VQA accuracy, over all questions and over each kind."""
    asked = list(map(_questions_of, context.cases))
    given = [query_answers(context.model, case) for case in context.each_case()]
    metrics = {metric: accuracy(asked, [each[metric] for each in given]) for metric in given[0]}
    for kind in sorted({question.kind for own in asked for question in own if question.kind}):
        metrics[f"accuracy_{kind}"] = accuracy(asked, [each["accuracy"] for each in given], kind)
    return TaskResult(metrics)


def accuracy(
    asked: Sequence[Sequence[Question]], answers: Sequence[Sequence[str]], kind: str | None = None
) -> Estimate:
    """The mean of `Question.credit`. Both arguments are (scenes, questions), and n counts questions."""
    credits = [
        [question.credit(answer) for question, answer in zip(*scene, strict=True) if kind in (None, question.kind)]
        for scene in zip(asked, answers, strict=True)
    ]
    return ratio(np.array(list(map(sum, credits))), np.array(list(map(len, credits))))


def query_answers(model: EvaluatedModel, case: Case) -> dict[str, list[str]]:
    """By metric: an answer to each of the scene's questions."""
    texts = [question.text for question in _questions_of(case)]
    return model.cached(case, ["ask", texts], lambda: _answers(model.model, case, texts))


def has_questions(case: Case) -> bool:
    scene = case.scene
    return has_positions(scene) if scene.questions is None else bool(scene.questions)


def _questions_of(case: Case) -> Sequence[Question]:
    scene = case.scene
    if scene.questions:
        return scene.questions
    generated = generate_questions(
        scene.objects, scene.relations, case.truth.vocabulary, _GENERATED_QUESTIONS, scene.id
    )
    return [each.question for each in generated]


def _answers(model: Any, case: Case, texts: Sequence[str]) -> dict[str, list[str]]:
    pixels = case.picture()
    if not isinstance(model, AnswererWithControls):
        return {"accuracy": [str(model.ask(pixels, text)) for text in texts]}
    answers = {"accuracy": model.answers(pixels, texts), "question_only": model.question_only_answers(texts)}
    if model.can_parse and has_positions(case.scene):
        answers["from_true_scene"] = model.answers_from_labels(case.scene, texts)
    return answers
