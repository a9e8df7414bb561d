"""The energy-based model's declaration. Its settings choose between denoising and contrastive divergence."""

import logging

import torch

from datagen.core.vocabulary import Vocabulary
from relmodel.models.ebm.base import PixelEnergyModel
from relmodel.models.ebm.denoising.learner import DenoisingLearner
from relmodel.models.ebm.denoising.model import DenoisingModel
from relmodel.models.ebm.learner import EnergyLearner
from relmodel.models.ebm.model import EnergyModel
from relmodel.models.ebm.settings import EnergySettings
from relmodel.training.learner import Learner
from relmodel.training.spec import ModelSpec


def _new_learner(settings: EnergySettings, vocabulary: Vocabulary, device: torch.device) -> Learner:
    return (DenoisingLearner if settings.denoising else EnergyLearner)(settings, vocabulary, device)


def _new_model(
    settings: EnergySettings, vocabulary: Vocabulary, picture_size: tuple[int, int], device: torch.device
) -> PixelEnergyModel:
    if settings.idle_keys:
        method = (
            "by denoising, with the settings under denoising and diffusion. --preset paper is contrastive"
            if settings.denoising
            else "by contrastive divergence, and its sampler's settings are under sampling"
        )
        logging.getLogger("relc").warning(
            "These settings have no effect: %s. This run trains %s.", ", ".join(settings.idle_keys), method
        )
    return (DenoisingModel if settings.denoising else EnergyModel)(settings, vocabulary, picture_size, device)


EBM = ModelSpec(
    settings=EnergySettings,
    learner=_new_learner,
    model=_new_model,
    can=("generate", "edit", "retrieve"),
    learns_from=lambda settings: ("objects", "text") if settings.encoder == "clip-sentence" else ("objects",),
    presets="ebm",
    sampler_keys=("sampling", "diffusion"),
    costly="batch_size and chains.count, chains.replay_size or image_size",
)
