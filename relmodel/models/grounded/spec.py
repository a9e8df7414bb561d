"""The grounded model's declaration."""

from relmodel.models.grounded.learner import GroundedLearner
from relmodel.models.grounded.model import GroundedModel
from relmodel.models.grounded.settings import GroundedSettings
from relmodel.training.spec import ModelSpec

GROUNDED = ModelSpec(
    settings=GroundedSettings,
    learner=GroundedLearner,
    model=GroundedModel,
    can=("generate", "edit", "retrieve"),
    fitted=GroundedSettings.fitted,
    presets="grounded",
    sampler_keys=(
        "planner.levels",
        "planner.langevin_steps",
        "planner.relation_weight",
        "planner.chains",
        "planner.editing_chains",
        "planner.spare_objects",
        "painter.steps",
    ),
    costly="painter.images, perception.images or image_size",
)
