"""The kinds of model, by the name that --model takes. Each has its presets in relc_assets/presets/<name>.toml."""

from datagen.core.errors import require_choice
from relmodel.energy.learner import EnergyLearner
from relmodel.energy.model import EnergyModel
from relmodel.energy.settings import EnergySettings
from relmodel.evaluation.judges.classifier import Classifier, ClassifierSettings
from relmodel.evaluation.judges.classifier_learner import ClassifierLearner
from relmodel.evaluation.judges.detector import Detector
from relmodel.evaluation.judges.detector_learner import DetectorLearner
from relmodel.evaluation.judges.training import JudgeSettings
from relmodel.grounded.learner import GroundedLearner
from relmodel.grounded.model import GroundedModel
from relmodel.grounded.settings import GroundedSettings
from relmodel.training.learner import Family

GROUNDED, EBM = "grounded", "ebm"
JUDGES = DETECTOR, CLASSIFIER = "judge", "classifier"
_FAMILIES = {
    GROUNDED: Family(GroundedSettings, GroundedLearner, GroundedModel, GroundedSettings.fitted),
    EBM: Family(EnergySettings, EnergyLearner, EnergyModel),
    DETECTOR: Family(JudgeSettings, DetectorLearner, Detector),
    CLASSIFIER: Family(ClassifierSettings, ClassifierLearner, Classifier),
}


def family(name: str) -> Family:
    require_choice("model", name, _FAMILIES)
    return _FAMILIES[name]
