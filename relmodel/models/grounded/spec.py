"""The grounded model's declaration."""

import torch

from datagen.core.vocabulary import Vocabulary
from relmodel.models.grounded.captions.learner import CaptionLearner
from relmodel.models.grounded.learner import GroundedLearner
from relmodel.models.grounded.model import GroundedModel
from relmodel.models.grounded.settings import GroundedSettings
from relmodel.training.learner import Learner
from relmodel.training.spec import ModelSpec


def _learner(settings: GroundedSettings, vocabulary: Vocabulary, device: torch.device) -> Learner:
    return (CaptionLearner if settings.supervision == "captions" else GroundedLearner)(settings, vocabulary, device)


GROUNDED = ModelSpec(
    settings=GroundedSettings,
    learner=_learner,
    model=GroundedModel,
    can=("generate", "edit", "retrieve"),
    fitted=GroundedSettings.fitted,
    presets="grounded",
    sampler_keys=(
        "planner.levels",
        "planner.langevin_steps",
        "planner.relation_weight",
        "planner.hiding_penalty",
        "planner.stacking_penalty",
        "planner.chains",
        "planner.retries",
        "planner.tilt",
        "planner.editing_chains",
        "planner.spare_objects",
        "painter.steps",
    ),
    costly="painter.images, perception.images or image_size",
)
