"""The kinds of model, by the name that --model takes. Each has its presets in relc_assets/presets/<name>.toml."""

from functools import partial

from datagen.core.errors import require_choice
from relmodel.core.kinds import (
    ANSWERER,
    CLASSIFIER,
    DETECTOR,
    EBM,
    FREQ,
    GRAPH_GAN,
    GROUNDED,
    MOTIFS,
    SENTENCE_GANS,
    STYLEGAN,
    VCTREE,
)
from relmodel.judges.classifier import Classifier, ClassifierSettings
from relmodel.judges.classifier_learner import ClassifierLearner
from relmodel.judges.detector import Detector
from relmodel.judges.detector_learner import DetectorLearner
from relmodel.judges.training import JudgeSettings
from relmodel.models.ebm.learner import EnergyLearner
from relmodel.models.ebm.model import EnergyModel
from relmodel.models.ebm.settings import EnergySettings
from relmodel.models.gan.learner import GanLearner
from relmodel.models.gan.model import GanModel
from relmodel.models.gan.settings import GraphSettings, GuidedSettings, MultiSettings, SentenceSettings
from relmodel.models.grounded.learner import GroundedLearner
from relmodel.models.grounded.model import GroundedModel
from relmodel.models.grounded.settings import GroundedSettings
from relmodel.models.vctree.answering.fitting import fitted as fitted_answerer
from relmodel.models.vctree.answering.learner import AnswerLearner
from relmodel.models.vctree.answering.model import AnsweringParser
from relmodel.models.vctree.answering.settings import AnswererSettings
from relmodel.models.vctree.fitting import fitted
from relmodel.models.vctree.learner import ParserLearner
from relmodel.models.vctree.model import Parser
from relmodel.models.vctree.settings import ParserSettings, TreeSettings
from relmodel.training.learner import Family

_FAMILIES = {
    GROUNDED: Family(
        GroundedSettings,
        GroundedLearner,
        GroundedModel,
        GroundedSettings.fitted,
        costly="painter.images, perception.images or image_size",
    ),
    EBM: Family(
        EnergySettings,
        EnergyLearner,
        EnergyModel,
        costly="batch_size and chains.count, chains.replay_size or image_size",
    ),
    **{
        name: Family(settings, GanLearner, GanModel, presets=STYLEGAN, in_float32=True)
        for name, settings in zip(
            (STYLEGAN, *SENTENCE_GANS, GRAPH_GAN),
            (GuidedSettings, SentenceSettings, MultiSettings, GraphSettings),
            strict=True,
        )
    },
    VCTREE: Family(TreeSettings, ParserLearner, Parser, fitted),
    MOTIFS: Family(ParserSettings, ParserLearner, Parser, fitted, VCTREE),
    FREQ: Family(ParserSettings, partial(ParserLearner, context=False), partial(Parser, context=False), fitted, VCTREE),
    ANSWERER: Family(
        AnswererSettings, AnswerLearner, AnsweringParser, fitted_answerer, costly="batch_size or parser.batch_size"
    ),
    DETECTOR: Family(JudgeSettings, DetectorLearner, Detector),
    CLASSIFIER: Family(ClassifierSettings, ClassifierLearner, Classifier),
}


def family(name: str) -> Family:
    require_choice("model", name, _FAMILIES)
    return _FAMILIES[name]
