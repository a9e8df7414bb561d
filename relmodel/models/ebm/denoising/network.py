"""All that a denoising run keeps: the encoder, the relation energy and the denoiser."""

import torch
from torch import Tensor, nn

from relmodel.core.layers import mlp
from relmodel.models.ebm.denoising.features import FeatureEncoder, TermFeatures, by_role
from relmodel.models.ebm.denoising.relation_energy import RelationEnergy
from relmodel.models.ebm.denoising.settings import DenoisingSettings
from relmodel.models.ebm.denoising.unet import Denoiser

_CONDITION_GAIN = 4.0  # Attention spreads over a few cells.


class DenoisingNetwork(nn.Module):
    median_image: Tensor
    contrast: Tensor  # At least 1. Images that vary more need more noise to hide their layout: this many times as much.

    def __init__(self, settings: DenoisingSettings, encoder: FeatureEncoder, image_size: int) -> None:
        super().__init__()
        width = settings.widths[1]
        self.encoder = encoder
        self.denoiser = Denoiser(settings.widths, image_size)
        self.energy = RelationEnergy(settings, encoder.phrase_width, encoder.predicate_width)
        end_width = encoder.phrase_width + 2 * encoder.predicate_width
        self.end_values = nn.Sequential(mlp(end_width, width), nn.Linear(width, width))
        self.register_buffer("median_image", torch.full((3, image_size, image_size), 0.5))
        self.register_buffer("contrast", torch.ones(()))

    def conditions(self, attention: Tensor, terms: TermFeatures) -> Tensor:
        """(terms, width, cells, cells): each end's embedding, spread over the cells by the energy's attention."""
        values = self.end_values(torch.cat([terms.phrases, by_role(terms.predicates)], -1))
        maps = _CONDITION_GAIN * attention.flatten(2).mT @ values
        return maps.unflatten(1, attention.shape[2:]).movedim(-1, 1)
