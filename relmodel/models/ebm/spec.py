"""The energy-based model's declaration."""

from relmodel.models.ebm.learner import EnergyLearner
from relmodel.models.ebm.model import EnergyModel
from relmodel.models.ebm.settings import EnergySettings
from relmodel.training.spec import ModelSpec

EBM = ModelSpec(
    settings=EnergySettings,
    learner=EnergyLearner,
    model=EnergyModel,
    can=("generate", "edit", "retrieve"),
    learns_from=lambda settings: ("objects", "text") if settings.encoder == "clip-sentence" else ("objects",),
    presets="ebm",
    sampler_keys=("sampling",),
    costly="batch_size and chains.count, chains.replay_size or image_size",
)
