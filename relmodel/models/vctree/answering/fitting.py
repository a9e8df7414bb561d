"""Fills in an answerer's settings from the data: what it sees with, and its words and answers."""

import itertools
from collections import Counter
from dataclasses import replace

from datagen.core.errors import require
from datagen.core.questions import normalize_answer, question_words
from datagen.core.settings import from_plain
from datagen.language.questioning import generate_questions
from relmodel.core.run_folder import PRETRAINED
from relmodel.models.vctree import fitting
from relmodel.models.vctree.answering.settings import AnswererSettings
from relmodel.models.vctree.answering.tokenizer import question_type
from relmodel.models.vctree.names import ANSWERER, VCTREE
from relmodel.models.vctree.settings import TreeSettings
from relmodel.models.vctree.source_run import SourceRun
from relmodel.training.corpus import Corpus
from relmodel.training.places import has_boxes, has_positions

_QUESTION_TYPES = 64
_SAMPLED_QUESTIONS, _SAMPLED_SCENES = 4000, 200  # Of a data set without questions of its own.


def fitted(settings: AnswererSettings, corpus: Corpus) -> AnswererSettings:
    return _with_language(_with_perception(settings, corpus), corpus)


def _with_perception(settings: AnswererSettings, corpus: Corpus) -> AnswererSettings:
    scenes = corpus.first_scenes
    if not (corpus.is_complete and all(map(has_positions, scenes))):
        require(
            all(scene.questions for scene in scenes),
            "This data has no questions, and making them needs positions and all relations. Use VQA or renders.",
        )
        require(not settings.parser_run, "parser_run does not apply to photographs, which a pretrained detector reads.")
        parser = replace(settings.parser, detector=replace(settings.parser.detector, kind="pretrained"))
        return replace(settings, sees="photographs", parser=fitting.with_detector(parser, corpus))
    if not settings.parser_run and all(map(has_boxes, scenes)):
        require(
            not settings.parser.detector.is_open_vocabulary,
            "An answerer trains no open-vocabulary parser. Train --model vctree, and name that run as parser_run.",
        )
        return replace(settings, sees="labels", seen=corpus.vocabulary, parser=fitting.fitted(settings.parser, corpus))
    source = SourceRun.of(settings.parser_run or f"{PRETRAINED}parser")
    require(source.model in (VCTREE, ANSWERER), f"parser_run has to be a run of {VCTREE}, and {source.run} is not.")
    unknown = source.vocabulary.lacks(corpus.vocabulary)
    require(not unknown, f"The parser {source.run} does not know {unknown}. Name one that does as parser_run.")
    parser = from_plain(TreeSettings, source.settings)
    return replace(settings, sees="labels", seen=source.vocabulary, parser_run=source.run, parser=parser)


def _with_language(settings: AnswererSettings, corpus: Corpus) -> AnswererSettings:
    words, openers, answers = Counter[str](), Counter[str](), Counter[str]()
    for data, first in zip(corpus.sets, corpus.first_scenes, strict=True):
        scenes = (row.labels for row in data[corpus.split].rows())
        questions = (question for scene in scenes for question in scene.questions or ())
        if first.questions is None:
            some = list(itertools.islice(scenes, _SAMPLED_SCENES))
            count = _SAMPLED_QUESTIONS // len(some)
            questions = (
                p.question
                for s in some
                for p in generate_questions(s.objects, s.relations, data.vocabulary, count, s.id)
            )
            answers.update(map(str, range(max(len(scene.objects) for scene in some) + 1)))
        for question in questions:
            words.update(own := question_words(question.text))
            openers[question_type(own)] += 1
            answers.update(question.answers)
    return replace(
        settings,
        words=tuple(sorted(words)),
        openers=tuple(sorted(word for word, _ in openers.most_common(_QUESTION_TYPES))),
        answers=tuple(sorted(_most_common_answers(answers, settings.most_answers))),
    )


def _most_common_answers(answers: Counter[str], most: int) -> list[str]:
    """Answers that are equal after VQA's normalisation count as one, which gets its most common spelling."""
    totals, spellings = Counter[str](), dict[str, str]()
    for answer, count in answers.most_common():
        totals[normalize_answer(answer)] += count
        spellings.setdefault(normalize_answer(answer), answer)
    return [spellings[answer] for answer, _ in totals.most_common(most)]
