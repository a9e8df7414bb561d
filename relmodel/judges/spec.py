"""The declarations of the two judges."""

import torch

from datagen.core.vocabulary import Vocabulary
from relmodel.judges.any_camera_learner import AnyCameraLearner
from relmodel.judges.classifier import Classifier
from relmodel.judges.classifier_learner import ClassifierLearner
from relmodel.judges.detector import Detector
from relmodel.judges.detector_learner import DetectorLearner
from relmodel.judges.settings import ClassifierSettings, DetectorSettings
from relmodel.training.spec import ModelSpec

JUDGES = DETECTOR, CLASSIFIER = "judge", "classifier"  # The names that --model takes.


def _detector_learner(settings: DetectorSettings, words: Vocabulary, device: torch.device) -> DetectorLearner:
    return (AnyCameraLearner if settings.any_camera else DetectorLearner)(settings, words, device)


DETECTOR_SPEC = ModelSpec(
    settings=DetectorSettings, learner=_detector_learner, model=Detector, can=("judge",), presets=DETECTOR
)
CLASSIFIER_SPEC = ModelSpec(
    settings=ClassifierSettings, learner=ClassifierLearner, model=Classifier, can=("judge",), presets=CLASSIFIER
)
