"""The energy of one relation in a noised image, with the places of its two ends summed out:

    E(x, sigma | a r b) = -log sum_ij presence(i) ratio(a | i) * ratio(r | i, j) * presence(j) ratio(b | j)

`presence` is a softmax over the cells. ratio(a | i) estimates p(a | cell i) / p(a), and ratio(r | i, j) the same for
the predicate, from the cells' offset and their latent types. So E estimates -log p(relation | x) + log p(relation), and
lowering it on true relations is maximum likelihood: it takes no positions and no false examples.

That holds only while each part of the relation enters one ratio. If a phrase's ratio also saw the predicate, cells at
the image's borders could lower E without looking at the image, and samples would have their objects there.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from relmodel.core.layers import Readout, mlp
from relmodel.models.ebm.denoising.features import TermFeatures
from relmodel.models.ebm.denoising.settings import DenoisingSettings

_REFERENCE_TERMS = 64
_OFFSET_WIDTH = 8
_SAME_OBJECT = 3 / 16  # As a share of the side: two ends much closer than this are probably one object.
_LEAST_RATIO = 1e-3  # Of a predicate. It stays far above the rounding of the FFT.


class RelationOutput(NamedTuple):
    energies: Tensor  # (terms,)
    attention: Tensor  # (terms, 2, cells, cells): each end's posterior over the cells; zeros for a missing object.
    phrase_attention: Tensor  # The same, by each end alone, whether or not the predicate holds.
    log_presence: Tensor  # (images,): the logarithm of the denominator of `presence`.


class RelationEnergy(nn.Module):
    # Terms from training, over which p(a) and p(r) are averaged in use.
    reference_phrases: Tensor
    reference_predicates: Tensor

    def __init__(self, settings: DenoisingSettings, phrase_width: int, predicate_width: int) -> None:
        super().__init__()
        width, self._types = settings.widths[1], settings.cell_types
        self._cell_parts = [1, self._types, settings.key_width]
        self.cell_outputs = nn.Sequential(mlp(width, width), Readout(width, sum(self._cell_parts)))
        readout = Readout(32, self._types**2 * _OFFSET_WIDTH)
        self.offset_keys = nn.Sequential(mlp(2, 32, 32), readout)
        nn.init.normal_(readout.weight, std=0.05)  # At zero, the types would stay alike for ever.
        self.phrase_queries = nn.Parameter(0.4 * torch.randn(phrase_width, settings.key_width))
        self.predicate_queries = nn.Parameter(0.5 * torch.randn(predicate_width, _OFFSET_WIDTH))
        self.register_buffer("reference_phrases", torch.zeros(_REFERENCE_TERMS, 2, phrase_width))
        self.register_buffer("reference_predicates", torch.zeros(_REFERENCE_TERMS, predicate_width))

    def forward(self, cells: Tensor, terms: TermFeatures, reference: TermFeatures | None = None) -> RelationOutput:
        """`cells` is (images, width, cells, cells). The images take the terms in equal shares.

        Training gives terms of its own batch as the `reference`.
        """
        phrases, predicates = reference[:2] if reference else (self.reference_phrases, self.reference_predicates)
        grid, outputs = cells.shape[2:], self.cell_outputs(cells.flatten(2).mT).float().mT
        with torch.autocast(cells.device.type, enabled=False):
            presence, type_logits, keys = outputs.split(self._cell_parts, 1)
            queries = (terms.phrases @ self.phrase_queries).view(len(cells), -1, keys.shape[1])
            ratios = _log_ratios(queries @ keys, phrases.flatten(0, 1) @ self.phrase_queries @ keys)
            logits = (presence.log_softmax(-1) + ratios).view(-1, 2, grid.numel())
            alone = logits.softmax(-1).unflatten(-1, grid)

            types = type_logits.softmax(1).unflatten(-1, grid).repeat_interleave(len(alone) // len(cells), 0)
            typed = alone[:, :, None] * types[:, None]
            support = pair_support(typed, self._predicate_ratios(terms.predicates, predicates, grid[0]))
            joint = torch.where(terms.has_object[:, None, None, None], (typed * support).sum(2), alone)
            totals = joint.sum((2, 3), keepdim=True)

            is_named = torch.stack([torch.ones_like(terms.has_object), terms.has_object], 1)
            energies = -(logits.logsumexp(-1) * is_named).sum(1) - totals[:, 0, 0, 0].log()
            is_named = is_named[..., None, None]
            return RelationOutput(energies, joint / totals * is_named, alone * is_named, presence.logsumexp(-1)[:, 0])

    def _predicate_ratios(self, predicates: Tensor, reference: Tensor, across: int) -> Tensor:
        """(terms, subject's type, object's type, 2 * across, 2 * across): by their offset, in the FFT's order."""
        steps = 2 * torch.fft.fftfreq(2 * across, device=predicates.device)
        offsets = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)
        keys = self.predicate_queries @ self.offset_keys(4 * offsets).movedim(-1, 0).reshape(_OFFSET_WIDTH, -1)
        ratios = _log_ratios(predicates @ keys, reference @ keys).exp()
        apart = 1 - (-offsets.square().sum(-1) / _SAME_OBJECT**2).exp()
        return ratios.view(-1, self._types, self._types, *apart.shape) * apart + _LEAST_RATIO


def pair_support(places: Tensor, ratios: Tensor) -> Tensor:
    """For each type and cell of each end, the sum over the other end's of its probability times the pair's ratio.

    `places` and the result are (terms, 2, types, cells, cells). As a convolution by FFT, it never forms the pairs.
    """
    across, spectrum = places.shape[-1], torch.fft.rfft2(ratios)
    subjects, objects = torch.fft.rfft2(places, ratios.shape[-2:]).unbind(1)
    sums = torch.stack([(spectrum * objects[:, None]).sum(2), (spectrum.conj() * subjects[:, :, None]).sum(1)], 1)
    return torch.fft.irfft2(sums)[..., :across, :across].clamp(min=_LEAST_RATIO / 10)


def _log_ratios(logits: Tensor, reference: Tensor) -> Tensor:
    """InfoNCE's estimate: each row of `logits` against the mean of itself and all rows of `reference`."""
    total = torch.logaddexp(reference.logsumexp(-2, keepdim=True), logits)
    return logits - total + math.log(reference.shape[-2] + 1)
