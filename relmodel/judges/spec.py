"""The declarations of the two judges."""

from relmodel.judges.classifier import Classifier
from relmodel.judges.classifier_learner import ClassifierLearner
from relmodel.judges.detector import Detector
from relmodel.judges.detector_learner import DetectorLearner
from relmodel.judges.settings import ClassifierSettings, JudgeSettings
from relmodel.training.spec import ModelSpec

JUDGES = DETECTOR, CLASSIFIER = "judge", "classifier"  # The names that --model takes.

DETECTOR_SPEC = ModelSpec(
    settings=JudgeSettings, learner=DetectorLearner, model=Detector, can=("judge",), presets=DETECTOR
)
CLASSIFIER_SPEC = ModelSpec(
    settings=ClassifierSettings, learner=ClassifierLearner, model=Classifier, can=("judge",), presets=CLASSIFIER
)
