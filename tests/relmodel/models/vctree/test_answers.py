"""Answers count as VQA compares them, in training as in scoring."""

from collections import Counter

import pytest
import torch

from datagen.core.questions import Question
from datagen.core.vocabulary import CLEVR_WORDS
from datagen.language.questioning import GroundedQuestion
from relmodel.evaluation.tasks.questions import accuracy
from relmodel.models.vctree.answering.fitting import _most_common_answers
from relmodel.models.vctree.answering.learner import AnswerLearner
from relmodel.models.vctree.answering.settings import AnswererSettings


def test_spellings_of_one_answer_share_a_class():
    counts = Counter({"yes": 4, "two": 2, "2": 3, "t-shirt": 2, "t shirt": 1, "red": 1})
    assert _most_common_answers(counts, 3) == ["2", "yes", "t-shirt"]


def test_their_votes_add_up():
    learner = AnswerLearner(AnswererSettings(answers=("2", "3", "yes"), width=8), CLEVR_WORDS, torch.device("cpu"))
    question = Question("How many?", ("2", "two", "Two.", "three", *["many"] * 6))
    votes, credits = learner._targets([GroundedQuestion(question, {})])
    assert votes[0].tolist() == pytest.approx([0.3, 0.1, 0]) and credits[0].tolist() == pytest.approx([0.9, 0.3, 0])


def test_a_score_ignores_spelling():
    asked = [[Question("", ("rubber",)), Question("", ("2",)), Question("", ("3",))]]
    assert accuracy(asked, [["Rubber.", "two", "two"]])["value"] == pytest.approx(2 / 3)
