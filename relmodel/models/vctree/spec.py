"""The declarations of VCTree, its two baselines and its question answerer."""

from dataclasses import replace
from functools import partial

from relmodel.models.vctree.answering.fitting import fitted as fitted_answerer
from relmodel.models.vctree.answering.learner import AnswerLearner
from relmodel.models.vctree.answering.model import AnsweringParser
from relmodel.models.vctree.answering.settings import AnswererSettings
from relmodel.models.vctree.fitting import fitted
from relmodel.models.vctree.learner import ParserLearner
from relmodel.models.vctree.model import Parser
from relmodel.models.vctree.settings import ParserSettings, TreeSettings
from relmodel.training.spec import ModelSpec

VCTREE = ModelSpec(
    settings=TreeSettings, learner=ParserLearner, model=Parser, can=("parse",), fitted=fitted, presets="vctree"
)
MOTIFS = replace(VCTREE, settings=ParserSettings)
FREQ = replace(MOTIFS, learner=partial(ParserLearner, context=False), model=partial(Parser, context=False))
VCTREE_VQA = ModelSpec(
    settings=AnswererSettings,
    learner=AnswerLearner,
    model=AnsweringParser,
    # One that learned from photographs has no parser in it.
    can=lambda settings: ("ask",) if settings.sees == "photographs" else ("ask", "parse"),
    learns_from=("objects", "questions"),
    fitted=fitted_answerer,
    presets="vctree-vqa",
    costly="batch_size or parser.batch_size",
)
